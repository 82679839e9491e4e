package ipcfile

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/memory"
	flatbuffers "github.com/google/flatbuffers/go"
)

// arrow-go allocates whatever a length says, and running out of memory cannot be recovered from. So this file checks
// the lengths in a schema, through [table.vector], before arrow-go sees them. Its callers recover from its panics.

const (
	largestBuffer = 16 << 30
	largestHeader = 1 << 30
	deepestField  = 256
)

// bounded refuses the allocations that only a damaged length asks for.
type bounded struct{ memory.Allocator }

func (b bounded) Allocate(size int) []byte {
	if size < 0 || int64(size) > largestBuffer {
		panic(fmt.Sprintf("a record batch claims %d bytes; the most is %d GiB", size, largestBuffer>>30))
	}
	return b.Allocator.Allocate(size)
}

// checkSchema also declares the dictionaries, and notes the byte order.
func (r *Reader) checkSchema(h header) {
	if h.number(messageKind, 1) != schemaKind {
		panic("it does not start with a schema")
	}
	schema := h.child(messageHeader)
	schema.vector(schemaMetadata)
	r.bigEndian = schema.number(schemaEndianness, 2) != 0
	r.checkFields(schema, schemaFields, 0, nil)
}

// checkFields checks a vector of Arrow fields. Outer is the dictionary within whose entries they lie, or nil.
func (r *Reader) checkFields(t table, vector, depth int, outer *dictionary) {
	if depth > deepestField {
		panic("its schema is nested too deeply")
	}
	start, n := t.vector(vector)
	for i := range n {
		field, within := t.at(start+flatbuffers.UOffsetT(4*i)), outer
		field.vector(fieldMetadata)
		if code := field.number(fieldTypeCode, 1); code == unionCode {
			field.child(fieldType).vector(unionTypeIDs)
		} else if code >= runEndCode && r.bigEndian {
			r.unswappable = true
		}
		if field.offset(fieldEncoding) != 0 {
			within = r.dictionaries.declare(field.child(fieldEncoding), outer)
		}
		r.checkFields(field, fieldChildren, depth+1, within)
	}
}

// check panics with an error, for [catchFailure] or [Writer.catch].
func check(err error) {
	if err != nil {
		panic(err)
	}
}
