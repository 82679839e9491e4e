// Package arrowgen makes seeded random Arrow data for tests, as awkward as Arrow allows: slices at any offset, with
// values under the nulls, unused bytes and entries, and no padding.
package arrowgen

import (
	"fmt"
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// A Generator makes arrays, which the caller releases.
type Generator struct {
	*rand.Rand
	Allocator memory.Allocator
}

// New returns a generator that uses garbage-collected memory.
func New(seed uint64) Generator {
	return Generator{rand.New(rand.NewPCG(seed, 0)), memory.NewGoAllocator()}
}

// Record returns a record whose columns are named c0, c1 and so on.
func (g Generator) Record(rows int, types ...arrow.DataType) arrow.RecordBatch {
	columns := make([]arrow.Array, len(types))
	for i, dataType := range types {
		data := g.data(dataType, rows, true)
		columns[i] = array.MakeFromData(data)
		data.Release()
		defer columns[i].Release()
	}
	metadata := arrow.NewMetadata([]string{"origin"}, []string{"generated"})
	return array.NewRecordBatch(arrow.NewSchema(fields(types...), &metadata), columns, int64(rows))
}

func fields(types ...arrow.DataType) []arrow.Field {
	all := make([]arrow.Field, len(types))
	for i, dataType := range types {
		all[i] = arrow.Field{Name: fmt.Sprint("c", i), Type: dataType, Nullable: true}
	}
	return all
}

// Pick returns one of the choices.
func Pick[T any](g Generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// A body is an array but for its validity.
type body struct {
	buffers    [][]byte
	children   []arrow.ArrayData
	dictionary arrow.ArrayData
}

func (g Generator) data(dataType arrow.DataType, rows int, nullable bool) arrow.ArrayData {
	storage := dataType
	if extension, ok := dataType.(arrow.ExtensionType); ok {
		storage = extension.StorageType()
	}
	offset := Pick(g, 0, 0, 1+g.IntN(70))
	b := g.body(storage, offset+rows)

	buffers, nulls := []*memory.Buffer{nil}, 0
	switch share := Pick(g, 0, 0, 0.1, 0.1, 0.5, 0.97); {
	case storage.ID() == arrow.NULL:
		nulls = rows
	case share > 0 && nullable && !arrow.IsUnion(storage.ID()) && storage.ID() != arrow.RUN_END_ENCODED:
		validity := g.bits(offset+rows, 1-share)
		buffers[0], nulls = g.buffer(validity), rows-bitutil.CountSetBits(validity, offset, rows)
		defer buffers[0].Release()
	}
	for _, contents := range b.buffers {
		buffer := g.buffer(contents)
		defer buffer.Release()
		buffers = append(buffers, buffer)
	}
	data := array.NewData(dataType, rows, buffers, b.children, nulls, offset)
	for _, child := range b.children {
		child.Release()
	}
	if b.dictionary != nil {
		data.SetDictionary(b.dictionary)
		b.dictionary.Release()
	}
	return data
}

func (g Generator) buffer(contents []byte) *memory.Buffer {
	b := g.Allocator.Allocate(len(contents))
	copy(b, contents)
	return memory.NewBufferWithAllocator(b, g.Allocator)
}

func (g Generator) body(dataType arrow.DataType, n int) body {
	switch t := dataType.(type) {
	case *arrow.NullType:
		return body{}
	case *arrow.BooleanType:
		return body{buffers: [][]byte{g.bits(n, 0.5)}}
	case arrow.BinaryViewDataType:
		return g.views(n, t.IsUtf8())
	case arrow.BinaryDataType:
		return g.strings(n, t.IsUtf8(), t.Layout().Buffers[1].ByteWidth)
	case *arrow.DictionaryType:
		return g.dictionary(t, n)
	case arrow.FixedWidthDataType:
		return body{buffers: [][]byte{g.values(t, n)}}
	default:
		return g.nested(t.(arrow.NestedType), n)
	}
}
