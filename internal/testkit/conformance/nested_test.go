package conformance

import (
	"errors"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/scheme"
)

var (
	int8s = arrow.PrimitiveTypes.Int8
	utf8  = arrow.BinaryTypes.String
)

func TestEveryTypeAsPayload(t *testing.T) {
	var trials []trial
	for _, payload := range arrowgen.OtherTypes {
		for _, most := range []int{scaled(1500), 1, 4}[:max(scaled(3), 2)] {
			g := generator(t, 3000+len(trials))
			trials = append(trials, newTrial(t, g, g.IntN(most), []arrow.DataType{int8s}, []arrow.DataType{payload}, randomHash))
		}
	}
	runTrials(t, trials)
}

func TestLargeNestedBatch(t *testing.T) {
	payload := []arrow.DataType{arrow.ListOf(arrow.StructOf(arrow.Field{Name: "a", Type: int8s, Nullable: true})), arrow.FixedSizeListOf(2, int64s)}
	runTrials(t, []trial{newTrial(t, generator(t, 1), scaled(70_000), []arrow.DataType{int8s}, payload, randomHash)})
}

func TestEmptyAndNullLists(t *testing.T) {
	record := recordOf(fromJSON(t, arrow.ListOf(utf8), `[[], null]`))
	forEach(t, func(s *subject) {
		parts := must(s.tryMove(record, []uint32{0, 0}, 2))(s)
		defer parts.Release()
		first, second := parts.Record(0), parts.Record(1)
		defer first.Release()
		defer second.Release()
		if got := first.Column(0).String(); got != "[[] (null)]" || second.NumRows() != 0 {
			s.Errorf("the partitions are %s and %s", got, second.Column(0))
		}
	})
}

func TestNestingLimit(t *testing.T) {
	nested := int8s
	for range layout.MaxDepth {
		nested = arrow.StructOf(arrow.Field{Name: "a", Type: nested, Nullable: true})
	}
	g, known := arrowgen.New(1), answers{}
	deepest, tooDeep := g.Record(3, nested), g.Record(3, arrow.ListOf(nested))
	forEach(t, func(s *subject) {
		ids := []uint32{1, 0, 1}
		s.verify(known, 0, deepest, ids, must(s.tryMove(deepest, ids, 2))(s))
		if _, err := s.tryMove(tooDeep, ids, 2); !errors.Is(err, batch.ErrLimit) {
			s.Errorf("got %v", err)
		}
	})
}

// A brokenArray has three rows, one of which points outside something.
type brokenArray struct {
	data   arrow.ArrayData
	column string
	row    int
}

func brokenArrays(t *testing.T) map[string]brokenArray {
	two := []arrow.ArrayData{fromJSON(t, int8s, `[1, 2]`)}
	of := func(dataType arrow.DataType, children []arrow.ArrayData, buffers ...*memory.Buffer) arrow.ArrayData {
		return array.NewData(dataType, 3, append([]*memory.Buffer{nil}, buffers...), children, 0, 0)
	}
	indexed := func(indices ...int8) arrow.ArrayData {
		dataType := &arrow.DictionaryType{IndexType: int8s, ValueType: int8s}
		return array.NewDataWithDictionary(dataType, 3, []*memory.Buffer{nil, bufferOf(indices...)}, 0, 0, two[0].(*array.Data))
	}
	viewed := func(size, buffer, offset int32) arrow.ArrayData {
		views := slices.Concat(make([]int32, 4), []int32{size, 0, buffer, offset}, make([]int32, 4))
		return of(arrow.BinaryTypes.BinaryView, nil, bufferOf(views...), bufferOf(make([]uint8, 20)...))
	}
	runs := func(ends string) arrow.ArrayData {
		return of(arrow.RunEndEncodedOf(int64s, int8s), []arrow.ArrayData{fromJSON(t, int64s, ends), two[0]})
	}
	field, codes := []arrow.Field{{Name: "a", Type: int8s}}, []arrow.UnionTypeCode{4}
	dense, three := arrow.DenseUnionOf(field, codes), []arrow.ArrayData{fromJSON(t, int8s, `[1, 2, 3]`)}
	return map[string]brokenArray{
		"list past its child":   {of(arrow.ListOf(int8s), two, bufferOf[int32](0, 1, 2, 3)), "k0", 2},
		"list going back":       {of(arrow.LargeListOf(int8s), two, bufferOf[int64](0, 2, 1, 2)), "k0", 1},
		"list view too long":    {of(arrow.ListViewOf(int8s), two, bufferOf[int32](0, 1, 0), bufferOf[int32](2, 2, 9)), "k0", 1},
		"list view negative":    {of(arrow.ListViewOf(int8s), two, bufferOf[int32](0, 0, -1), bufferOf[int32](2, 2, 2)), "k0", 2},
		"fixed list too long":   {of(arrow.FixedSizeListOf(1, int8s), two), "k0.item", batch.NoRow},
		"index too great":       {indexed(1, 2, 0), "k0", 1},
		"index negative":        {indexed(1, 0, -1), "k0", 2},
		"view past its data":    {viewed(13, 0, 8), "k0", 1},
		"view of no buffer":     {viewed(13, 1, 0), "k0", 1},
		"view of negative size": {viewed(-1, 0, 2), "k0", 1},
		"unknown type code":     {of(arrow.SparseUnionOf(field, codes), three, bufferOf[int8](4, 4, -3)), "k0", 2},
		"union past its child":  {of(dense, two, bufferOf[int8](4, 4, 4), bufferOf[int32](0, 2, 1)), "k0", 1},
		"union before it":       {of(dense, two, bufferOf[int8](4, 4, 4), bufferOf[int32](-1, 0, 1)), "k0", 0},
		"runs too short":        {runs(`[1, 2]`), "k0", 2},
		"index within a struct": {of(arrow.StructOf(arrow.Field{Name: "a", Type: indexed().DataType()}), []arrow.ArrayData{indexed(0, 0, 5)}), "k0.a", 2},
	}
}

func TestPointersOutsideTheirBuffers(t *testing.T) {
	broken := brokenArrays(t)
	forEach(t, func(s *subject) {
		for _, b := range broken {
			record := recordOf(b.data)
			s.wantFault(errorOf(s.tryMove(record, []uint32{1, 1, 0}, 2)), batch.ErrMalformed, b.column, b.row)
			s.wantFault(errorOf(s.tryPack(record)), batch.ErrMalformed, b.column, b.row)
		}
	})
}

func TestRunsThatDoNotAscend(t *testing.T) {
	children := []arrow.ArrayData{fromJSON(t, int64s, `[2, 2, 3]`), fromJSON(t, int8s, `[1, 2, 3]`)}
	record := recordOf(array.NewData(arrow.RunEndEncodedOf(int64s, int8s), 3, make([]*memory.Buffer, 1), children, 0, 0))
	forEach(t, func(s *subject) {
		s.wantFault(errorOf(s.tryPartition(scheme.RoundRobin{Partitions: 2}, record)), batch.ErrMalformed, "k0.run_ends", 1)
	})
}

func TestANullMayHaveAnyIndex(t *testing.T) {
	dataType, entries := &arrow.DictionaryType{IndexType: int8s, ValueType: utf8}, fromJSON(t, utf8, `["a"]`).(*array.Data)
	record := recordOf(array.NewDataWithDictionary(dataType, 2, []*memory.Buffer{bufferOf[uint8](1), bufferOf[int8](0, -9)}, 1, 0, entries))
	known := answers{}
	forEach(t, func(s *subject) {
		s.verify(known, 0, record, []uint32{1, 0}, must(s.tryMove(record, []uint32{1, 0}, 2))(s))
		must(s.tryPack(record))(s).Release()
	})
}
