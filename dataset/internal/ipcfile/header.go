package ipcfile

import (
	"encoding/binary"
	"math"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/scalar"
)

// The headers of messages are FlatBuffers tables. We read them ourselves, since arrow-go's code for them is internal
// to it. This file's functions panic on a damaged table, and their callers recover.

// The numbers of the tables' fields, and the values of their enums.
const (
	messageVersion, messageKind, messageHeader, messageBodySize, messageMetadata = 0, 1, 2, 3, 4
	footerVersion, footerSchema, footerDictionaries, footerBatches               = 0, 1, 2, 3
	schemaEndianness, schemaFields, schemaMetadata                               = 0, 1, 2
	fieldTypeCode, fieldType, fieldEncoding, fieldChildren, fieldMetadata        = 2, 3, 4, 5, 6
	encodingID, encodingIsOrdered                                                = 0, 2
	batchRows, batchNodes, batchBuffers, batchCompression, batchDataCounts       = 0, 1, 2, 3, 4
	dictionaryID, dictionaryBatch, dictionaryIsDelta                             = 0, 1, 2
	compressionCodec                                                             = 0
	unionTypeIDs                                                                 = 1

	schemaKind, dictionaryKind, batchKind = 1, 2, 3
	lz4Codec, zstdCodec                   = 0, 1
	unionCode, runEndCode                 = 14, 22 // the views come after that
	version5                              = 4
)

// A table is a FlatBuffers table.
type table struct {
	flatbuffers.Table
	room *int // how many more elements of vectors its buffer could hold
}

func rootOf(content []byte) table {
	content = content[:len(content):len(content)]
	return table{flatbuffers.Table{Bytes: content, Pos: flatbuffers.GetUOffsetT(content)}, new(len(content) / 4)}
}

// offset returns where a field lies in the table, or 0 if it is absent.
func (t table) offset(field int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(flatbuffers.VOffsetT(4 + 2*field)))
}

// bytes returns those of a number, or none if it is absent, which stands for 0.
func (t table) bytes(field, width int) []byte {
	if offset := t.offset(field); offset != 0 {
		return t.Bytes[t.Pos+offset:][:width]
	}
	return nil
}

func (t table) number(field, width int) int64 { return int64(scalar.ZeroExtend(t.bytes(field, width))) }

func (t table) at(reference flatbuffers.UOffsetT) table {
	t.Pos = t.Indirect(reference)
	return t
}

func (t table) child(field int) table {
	if t.offset(field) == 0 {
		panic("a table of a message is missing")
	}
	return t.at(t.Pos + t.offset(field))
}

// vector returns where the elements of a field start, and their number, which it checks against the buffer's size.
func (t table) vector(field int) (flatbuffers.UOffsetT, int) {
	offset := t.offset(field)
	if offset == 0 {
		return 0, 0
	}
	n := t.VectorLen(offset)
	*t.room -= n
	if n < 0 || *t.room < 0 {
		panic("a message has more elements than bytes")
	}
	return t.Vector(offset), n
}

// structs returns the elements of a field, without copying them.
func structs[T any](t table, field int) []T {
	start, n := t.vector(field)
	all := mem.View[T](t.Bytes[start:])
	return all[:n:len(all)]
}

// A header is a message without its body.
type header struct{ table }

// A node is the length of an array, and a span is some consecutive bytes or items, such as a buffer in a body.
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

// batch returns the table that describes the arrays of a record batch or of a dictionary.
func (h header) batch() table {
	if h.isDictionary() {
		return h.child(messageHeader).child(dictionaryBatch)
	}
	return h.child(messageHeader)
}

func (h header) rows() int64      { return h.batch().number(batchRows, 8) }
func (h header) compressed() bool { return h.batch().offset(batchCompression) != 0 }

// inflatedSize returns what the buffers of a body hold. If they are compressed, each starts with its size, or with -1.
func (h header) inflatedSize(body []byte) (size int64) {
	if !h.compressed() {
		return int64(len(body))
	}
	for _, s := range structs[span](h.batch(), batchBuffers) {
		if s.Size > 0 {
			size += min(max(int64(binary.LittleEndian.Uint64(body[s.At:])), s.Size), largestBuffer)
		}
	}
	return size
}

// blank makes the header describe a batch of no rows, and returns its body. A big-endian one gets a row of zeros
// instead, since arrow-go panics on swapping an empty array of decimals.
func (h header) blank(bigEndian bool) (body []byte) {
	var array node
	var buffer span
	if bigEndian {
		if h.compressed() {
			body = binary.LittleEndian.AppendUint64(nil, math.MaxUint64) // the buffer was left as it is
		}
		body = append(body, make([]byte, mem.Alignment)...)
		array.Len, buffer.Size = 1, int64(len(body))
	}
	t := h.batch()
	copy(t.bytes(batchRows, 8), binary.LittleEndian.AppendUint64(nil, uint64(array.Len)))
	nodes, spans := structs[node](t, batchNodes), structs[span](t, batchBuffers)
	copy(nodes, slices.Repeat([]node{array}, len(nodes)))
	copy(spans, slices.Repeat([]span{buffer}, len(spans)))
	return body
}
