package conformance

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
)

// A maker draws a column of n rows, all of whose buffers those use.
type maker func(g arrowgen.Generator, n int) arrow.ArrayData

func dataOf(dataType arrow.DataType, n int, buffers []*memory.Buffer, children ...arrow.ArrayData) *array.Data {
	return array.NewData(dataType, n, append([]*memory.Buffer{nil}, buffers...), children, 0, 0)
}

func noise(g arrowgen.Generator, size int) *memory.Buffer {
	return bufferOf(sequence(size, func(int) uint8 { return uint8(g.Uint32() >> 25) })...)
}

// drawOffsets returns those of n rows that have the given size on average.
func drawOffsets(g arrowgen.Generator, n, size int) []int32 {
	end := int32(0)
	return append([]int32{0}, sequence(n, func(int) int32 { end += g.Int32N(int32(2*size + 1)); return end })...)
}

func values(dataType arrow.DataType) maker {
	return func(g arrowgen.Generator, n int) arrow.ArrayData {
		size := (n*dataType.(arrow.FixedWidthDataType).BitWidth() + 7) / 8
		return dataOf(dataType, n, []*memory.Buffer{noise(g, size)})
	}
}

func nulls(_ arrowgen.Generator, n int) arrow.ArrayData { return array.NewNull(n).Data() }

func texts(size int) maker {
	return func(g arrowgen.Generator, n int) arrow.ArrayData {
		offsets := drawOffsets(g, n, size)
		return dataOf(utf8, n, []*memory.Buffer{bufferOf(offsets...), noise(g, int(offsets[n]))})
	}
}

func textViews(g arrowgen.Generator, n int) arrow.ArrayData {
	b := array.NewStringViewBuilder(memory.DefaultAllocator)
	b.Reserve(n)
	for range n {
		b.Append(string(noise(g, g.IntN(15)).Bytes()))
	}
	return b.NewArray().Data()
}

func nullable(inner maker) maker {
	return func(g arrowgen.Generator, n int) arrow.ArrayData {
		d, validity := inner(g, n).(*array.Data), noise(g, (n+7)/8)
		d.Buffers()[0] = validity
		d.SetNullN(n - bitutil.CountSetBits(validity.Bytes(), 0, n))
		return d
	}
}

func lists(size int, item maker) maker {
	return func(g arrowgen.Generator, n int) arrow.ArrayData {
		offsets := drawOffsets(g, n, size)
		items := item(g, int(offsets[n]))
		return dataOf(arrow.ListOf(items.DataType()), n, []*memory.Buffer{bufferOf(offsets...)}, items)
	}
}

// listViews lie in their child backwards.
func listViews(size int, item maker) maker {
	return func(g arrowgen.Generator, n int) arrow.ArrayData {
		offsets := drawOffsets(g, n, size)
		items := item(g, int(offsets[n]))
		starts := sequence(n, func(i int) int32 { return offsets[n] - offsets[i+1] })
		sizes := sequence(n, func(i int) int32 { return offsets[i+1] - offsets[i] })
		return dataOf(arrow.ListViewOf(items.DataType()), n, []*memory.Buffer{bufferOf(starts...), bufferOf(sizes...)}, items)
	}
}

func fixedLists(size int, item maker) maker {
	return func(g arrowgen.Generator, n int) arrow.ArrayData {
		items := item(g, n*size)
		return dataOf(arrow.FixedSizeListOf(int32(size), items.DataType()), n, nil, items)
	}
}

func fieldsOf(children []arrow.ArrayData) []arrow.Field {
	return sequence(len(children), func(k int) arrow.Field {
		return arrow.Field{Name: fmt.Sprint("f", k), Type: children[k].DataType(), Nullable: true}
	})
}

func structs(fields ...maker) maker {
	return func(g arrowgen.Generator, n int) arrow.ArrayData {
		children := sequence(len(fields), func(k int) arrow.ArrayData { return fields[k](g, n) })
		return dataOf(arrow.StructOf(fieldsOf(children)...), n, nil, children...)
	}
}

func mapsOf(size int, key, value maker) maker {
	return func(g arrowgen.Generator, n int) arrow.ArrayData {
		offsets := drawOffsets(g, n, size)
		keys, items := key(g, int(offsets[n])), value(g, int(offsets[n]))
		t := arrow.MapOf(keys.DataType(), items.DataType())
		return dataOf(t, n, []*memory.Buffer{bufferOf(offsets...)}, dataOf(t.Elem(), keys.Len(), nil, keys, items))
	}
}

func denseUnions(variants ...maker) maker {
	return func(g arrowgen.Generator, n int) arrow.ArrayData {
		counts := make([]int32, len(variants))
		codes := sequence(n, func(int) int8 { return int8(g.IntN(len(variants))) })
		offsets := sequence(n, func(i int) int32 { counts[codes[i]]++; return counts[codes[i]] - 1 })
		children := sequence(len(variants), func(k int) arrow.ArrayData { return variants[k](g, int(counts[k])) })
		t := arrow.DenseUnionOf(fieldsOf(children), sequence(len(variants), func(k int) int8 { return int8(k) }))
		return dataOf(t, n, []*memory.Buffer{bufferOf(codes...), bufferOf(offsets...)}, children...)
	}
}

func runs(length int, value maker) maker {
	return func(g arrowgen.Generator, n int) arrow.ArrayData {
		ends := slices.DeleteFunc(drawOffsets(g, n/length, length), func(end int32) bool { return end == 0 || int(end) >= n })
		ends = append(slices.Compact(ends), int32(max(n, 1)))
		values := value(g, len(ends))
		endsData := dataOf(arrow.PrimitiveTypes.Int32, len(ends), []*memory.Buffer{bufferOf(ends...)})
		return dataOf(arrow.RunEndEncodedOf(endsData.DataType(), values.DataType()), n, nil, endsData, values)
	}
}

// dictionaries have entries(n) entries for n rows.
func dictionaries[Index int8 | int32](entries func(n int) int, entry maker) maker {
	return func(g arrowgen.Generator, n int) arrow.ArrayData {
		all := entry(g, entries(n))
		t := &arrow.DictionaryType{IndexType: arrow.GetDataType[Index](), ValueType: all.DataType()}
		d := dataOf(t, n, []*memory.Buffer{bufferOf(sequence(n, func(int) Index { return Index(g.IntN(all.Len())) })...)})
		d.SetDictionary(all)
		return d
	}
}

func largeDictionaries(entry maker) maker {
	return dictionaries[int32](func(n int) int { return n }, entry)
}

// A shape is a table whose size goes by its rows.
type shape struct {
	name     string
	rowBytes int // roughly, or more to have fewer rows
	columns  int
	column   maker
}

var (
	bools     = values(arrow.FixedWidthTypes.Boolean)
	smallInts = values(int8s)
	tokens    = nullable(dictionaries[int8](func(int) int { return 20 }, texts(5)))

	shapes = []shape{
		{"lists of bools", 125, 1, lists(1000, bools)},
		{"lists of nullable bools", 250, 1, nullable(lists(1000, nullable(bools)))},
		{"lists of nulls", 100, 1, lists(100, nulls)},
		{"lists of short strings", 500, 1, lists(100, nullable(texts(1)))},
		{"lists of views", 2000, 1, lists(100, nullable(textViews))},
		{"lists of lists", 500, 1, lists(10, lists(10, lists(2, bools)))},
		{"lists of structs", 500, 1, lists(100, nullable(structs(bools, nullable(bools), texts(0))))},
		{"lists of dictionaries", 300, 1, lists(300, tokens)},
		{"lists of runs", 500, 1, lists(500, runs(50, texts(40)))},
		{"lists of unions", 1300, 1, lists(100, denseUnions(values(int64s), texts(4), values(int64s), texts(4)))},
		{"fixed lists of runs", 500, 1, lists(3, fixedLists(100, runs(30, texts(40))))},
		{"fixed lists of bools", 128, 1, fixedLists(32, nullable(fixedLists(32, bools)))},
		{"fixed lists of strings", 500, 1, fixedLists(100, texts(1))},
		{"maps", 500, 1, mapsOf(100, texts(1), nullable(bools))},
		{"list views of bools", 250, 1, listViews(1000, nullable(bools))},
		{"list views of strings", 500, 1, listViews(100, texts(1))},
		{"list views of dictionaries", 300, 1, listViews(300, tokens)},
		{"list views of runs", 500, 1, listViews(500, runs(50, texts(40)))},
		{"lists of list views", 900, 1, lists(100, listViews(1, smallInts))},
		{"long strings", 4000, 1, texts(4000)},
		{"a large dictionary", 20, 1, largeDictionaries(texts(12))},
		{"a dictionary of lists", 130, 1, largeDictionaries(lists(1000, bools))},
		{"a dictionary of lists of runs", 100, 1, largeDictionaries(lists(100, runs(50, texts(40))))},
		{"one column of bools", 1, 1, bools},
		{"many columns of bools", 16, 64, nullable(bools)},
		{"many columns of short lists", 40, 8, lists(1, smallInts)},
		{"many columns of short fixed lists", 8, 8, fixedLists(8, bools)},
		{"many columns of dictionaries", 9, 8, tokens},
	}
)

// draw returns a record of roughly the given bytes.
func (s shape) draw(g arrowgen.Generator, size int) arrow.RecordBatch {
	rows := size/s.rowBytes + g.IntN(8)
	return recordOf(sequence(s.columns, func(int) arrow.ArrayData { return s.column(g, rows) })...)
}
