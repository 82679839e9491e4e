package ipcfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow/memory"
	flatbuffers "github.com/google/flatbuffers/go"
)

// arrow-go allocates whatever a length says, and running out of memory cannot be recovered from. So this file checks
// the lengths in a schema before arrow-go sees them. Its callers recover from its panics.

const (
	largestBuffer = 16 << 30
	largestSchema = 64 << 20
	deepestField  = 256
)

// bounded refuses the allocations that only a damaged length asks for.
type bounded struct{ memory.Allocator }

func (b bounded) Allocate(size int) []byte {
	if int64(size) > largestBuffer {
		panic(fmt.Sprintf("a record batch claims %d bytes; the most is %d GiB", size, largestBuffer>>30))
	}
	return b.Allocator.Allocate(size)
}

// The slots of Arrow's FlatBuffers tables.
const (
	messageHeader, messageMetadata = 2, 4
	footerSchema, footerMetadata   = 1, 4
	schemaFields, schemaMetadata   = 1, 2
	fieldTypeCode, fieldType       = 2, 3
	fieldChildren, fieldMetadata   = 5, 6
	unionTypeIDs                   = 1
	unionCode                      = 14
)

func checkFirstMessage(stream io.Reader) error {
	var size uint32
	err := binary.Read(stream, binary.LittleEndian, &size)
	if err == nil && size == 0xFFFFFFFF { // a marker that the oldest writers leave out
		err = binary.Read(stream, binary.LittleEndian, &size)
	}
	if err != nil {
		return err
	}
	return checkRoot(stream, size, messageHeader, messageMetadata)
}

func checkFooter(content *io.SectionReader) error {
	const magic = "ARROW1"
	var tail [4 + len(magic)]byte
	end := content.Size() - int64(len(tail))
	if _, err := content.ReadAt(tail[:], end); err != nil || string(tail[4:]) != magic {
		return errors.New("the file has no footer; it was cut short, or is still being written")
	}
	size := binary.LittleEndian.Uint32(tail[:])
	return checkRoot(io.NewSectionReader(content, end-int64(size), int64(size)), size, footerSchema, footerMetadata)
}

// checkRoot reads a table that has a schema and metadata in the given slots.
func checkRoot(from io.Reader, size uint32, schemaSlot, metadataSlot int) error {
	content, err := io.ReadAll(io.LimitReader(from, min(int64(size), largestSchema)))
	if err != nil {
		return err
	}
	root := table{flatbuffers.Table{Bytes: content, Pos: flatbuffers.GetUOffsetT(content)}, new(len(content) / 4)}
	root.vector(metadataSlot)
	schema := root.child(schemaSlot)
	schema.vector(schemaMetadata)
	schema.checkFields(schemaFields, 0)
	return nil
}

// A table is one of FlatBuffers, with the number of elements that its buffer still has room for.
type table struct {
	flatbuffers.Table
	room *int
}

func (t table) slot(slot int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(flatbuffers.VOffsetT(4 + 2*slot)))
}

func (t table) at(reference flatbuffers.UOffsetT) table {
	t.Pos = t.Indirect(reference)
	return t
}

func (t table) child(slot int) table { return t.at(t.Pos + t.slot(slot)) }

// vector returns where the elements in a slot start, and their number.
func (t table) vector(slot int) (flatbuffers.UOffsetT, int) {
	offset := t.slot(slot)
	if offset == 0 {
		return 0, 0
	}
	n := t.VectorLen(offset)
	if *t.room -= n; n < 0 || *t.room < 0 {
		panic("its schema has more parts than bytes")
	}
	return t.Vector(offset), n
}

func (t table) checkFields(slot, depth int) {
	if depth > deepestField {
		panic("its schema is nested too deeply")
	}
	start, n := t.vector(slot)
	for i := range n {
		field := t.at(start + flatbuffers.UOffsetT(4*i))
		field.vector(fieldMetadata)
		if code := field.slot(fieldTypeCode); code != 0 && field.GetByte(field.Pos+code) == unionCode {
			field.child(fieldType).vector(unionTypeIDs)
		}
		field.checkFields(fieldChildren, depth+1)
	}
}
