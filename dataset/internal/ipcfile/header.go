package ipcfile

import (
	"encoding/binary"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/cleave-go/cleave/internal/mem"
)

// arrow-go keeps its view of Arrow's FlatBuffers tables to itself. This file's functions panic on damaged ones, and
// their callers recover.

// The slots of those tables, and the values of their enums.
const (
	messageVersion, messageKind, messageHeader, messageBodySize, messageMetadata = 0, 1, 2, 3, 4
	footerVersion, footerSchema, footerDictionaries, footerBatches               = 0, 1, 2, 3
	schemaEndianness, schemaFields, schemaMetadata                               = 0, 1, 2
	fieldTypeCode, fieldType, fieldChildren, fieldMetadata                       = 2, 3, 5, 6
	batchRows, batchNodes, batchBuffers, batchCompression, batchDataCounts       = 0, 1, 2, 3, 4
	dictionaryID, dictionaryIsDelta                                              = 0, 2
	compressionCodec                                                             = 0
	unionTypeIDs                                                                 = 1

	schemaKind, dictionaryKind, batchKind = 1, 2, 3
	lz4Codec, zstdCodec                   = 0, 1
	unionCode                             = 14
	version5                              = 4
)

// A table is one of FlatBuffers, with the number of elements that its buffer still has room for.
type table struct {
	flatbuffers.Table
	room *int
}

func rootOf(content []byte) table {
	content = content[:len(content):len(content)]
	return table{flatbuffers.Table{Bytes: content, Pos: flatbuffers.GetUOffsetT(content)}, new(len(content) / 4)}
}

func (t table) slot(slot int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(flatbuffers.VOffsetT(4 + 2*slot)))
}

// field returns the bytes of a number, which are none if it is 0.
func (t table) field(slot, width int) []byte {
	if offset := t.slot(slot); offset != 0 {
		return t.Bytes[t.Pos+offset:][:width]
	}
	return nil
}

func (t table) number(slot, width int) int64 {
	var word [8]byte
	copy(word[:], t.field(slot, width))
	return int64(binary.LittleEndian.Uint64(word[:]))
}

func (t table) at(reference flatbuffers.UOffsetT) table {
	t.Pos = t.Indirect(reference)
	return t
}

func (t table) child(slot int) table {
	if t.slot(slot) == 0 {
		panic("a part of a message is missing")
	}
	return t.at(t.Pos + t.slot(slot))
}

// vector returns where the elements in a slot start, and their number.
func (t table) vector(slot int) (flatbuffers.UOffsetT, int) {
	offset := t.slot(slot)
	if offset == 0 {
		return 0, 0
	}
	n := t.VectorLen(offset)
	if *t.room -= n; n < 0 || *t.room < 0 {
		panic("a message has more parts than bytes")
	}
	return t.Vector(offset), n
}

// structs returns the elements in a slot where they lie.
func structs[T any](t table, slot int) []T {
	start, n := t.vector(slot)
	all := mem.View[T](t.Bytes[start:])
	return all[:n:len(all)]
}

// A header is a message without its body.
type header struct{ table }

// A node is the length of an array, and a span is where a buffer lies in a body.
type (
	node struct{ Len, Nulls int64 }
	span struct{ At, Size int64 }
)

// schemaMessage wraps a footer in a message that points at its schema.
func schemaMessage(footer table) header {
	b := flatbuffers.NewBuilder(len(footer.Bytes) + 64)
	start := b.CreateByteVector(footer.Bytes) - flatbuffers.SizeUOffsetT // a builder counts from the end
	b.StartObject(messageHeader + 1)
	b.PrependUOffsetTSlot(messageHeader, start-footer.child(footerSchema).Pos, 0)
	b.PrependInt16Slot(messageVersion, int16(footer.number(footerVersion, 2)), 0)
	b.PrependByteSlot(messageKind, schemaKind, 0)
	b.Finish(b.EndObject())
	return header{rootOf(b.FinishedBytes())}
}

func (h header) bodySize() int64     { return h.number(messageBodySize, 8) }
func (h header) isRecordBatch() bool { return h.number(messageKind, 1) == batchKind }
func (h header) isDictionary() bool  { return h.number(messageKind, 1) == dictionaryKind }

func (h header) dictionary() (id int64, isDelta bool) {
	d := h.child(messageHeader)
	return d.number(dictionaryID, 8), d.number(dictionaryIsDelta, 1) != 0
}

// The rest is for a record batch.

func (h header) rows() int64      { return h.child(messageHeader).number(batchRows, 8) }
func (h header) compressed() bool { return h.child(messageHeader).slot(batchCompression) != 0 }

// inflatedSize returns what the buffers of a compressed body hold, each of which starts with its size, or with -1.
func (h header) inflatedSize(body []byte) (size int64) {
	for _, s := range structs[span](h.child(messageHeader), batchBuffers) {
		if s.Size > 0 {
			size += min(max(int64(binary.LittleEndian.Uint64(body[s.At:])), s.Size), largestBuffer)
		}
	}
	return size
}
