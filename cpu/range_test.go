package cpu_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
)

// pathsOf makes strings of a few steps, which end, part and hold zeros at any depth.
func pathsOf(dataType arrow.DataType, step int) keyMaker {
	steps := []string{"/", "\x00", "a", "ab", strings.Repeat("long", step), strings.Repeat("long", step) + "er"}
	return keyMaker{dataType, func(r *rand.Rand, b array.Builder) {
		var path []byte
		for range r.IntN(7) {
			path = append(path, steps[r.IntN(len(steps))]...)
		}
		switch b := b.(type) {
		case *array.BinaryDictionaryBuilder:
			ok(0, b.Append(append(path, "."...)))
		case *array.FixedSizeBinaryBuilder:
			b.Append(append(path, make([]byte, 12)...)[:12])
		default:
			b.(array.StringLikeBuilder).Append(string(path))
		}
	}}
}

// decimalsOf makes a high word of so many values, and a low word that is often at the edge of an int64.
func decimalsOf(highs int64) keyMaker {
	return keyMaker{&arrow.Decimal128Type{Precision: 38}, func(r *rand.Rand, b array.Builder) {
		n := decimal128.FromI64([]int64{0, math.MaxInt64 - 1, math.MinInt64 + 1}[r.IntN(3)]).Add(decimal128.FromI64(r.Int64N(5) - 2))
		b.(*array.Decimal128Builder).Append(n.Add(decimal128.New(r.Int64N(highs)-highs/2, 0)))
	}}
}

var (
	extremes = keyMaker{arrow.PrimitiveTypes.Uint64, func(r *rand.Rand, b array.Builder) {
		b.(*array.Uint64Builder).Append(r.Uint64N(6) - 3)
	}}
	oddFloats = keyMaker{arrow.PrimitiveTypes.Float64, func(r *rand.Rand, b array.Builder) {
		b.(*array.Float64Builder).Append([]float64{0, math.Copysign(0, -1), 5e-324, -1, math.Inf(1), math.NaN()}[r.IntN(6)])
	}}
	prices = keyMaker{&arrow.Decimal128Type{Precision: 38}, func(r *rand.Rand, b array.Builder) {
		b.(*array.Decimal128Builder).Append(decimal128.FromI64(r.Int64N(9) - 4))
	}}
)

// drawnFrom makes a key take its values from only so many.
func drawnFrom(distinct uint64, m keyMaker) keyMaker {
	return keyMaker{m.dataType, func(r *rand.Rand, b array.Builder) { m.add(rand.New(rand.NewPCG(r.Uint64N(distinct), 0)), b) }}
}

func TestRangesWhoseRowsTieWithBoundaries(t *testing.T) {
	kinds := []keyMaker{
		number, instants, extremes, oddFloats, prices, decimalsOf(1), decimalsOf(3), decimalsOf(1000), text,
		pathsOf(arrow.BinaryTypes.String, 2), pathsOf(arrow.BinaryTypes.LargeString, 20), pathsOf(codedAs, 3),
		pathsOf(arrow.BinaryTypes.StringView, 2), pathsOf(arrow.BinaryTypes.StringView, 100),
		pathsOf(&arrow.FixedSizeBinaryType{ByteWidth: 12}, 2),
	}
	rounds := 12
	if testing.Short() {
		rounds = 1
	}
	for seed := range rounds * len(kinds) {
		r := rand.New(rand.NewPCG(uint64(seed), 0))
		var makers []keyMaker
		var rule scheme.Range
		for k := range 1 + r.IntN(4) {
			m := drawnFrom([]uint64{1, 3, 40, 400, 1 << 60}[r.IntN(5)], kinds[(seed+k*r.IntN(len(kinds)))%len(kinds)])
			if r.IntN(2) == 0 {
				m = nullOnceIn(1+r.IntN(12), m)
			}
			makers = append(makers, m)
			rule.Keys = append(rule.Keys, scheme.SortKey{Column: fmt.Sprint("k", k), Descending: r.IntN(2) == 0, Nulls: scheme.NullOrder(r.IntN(3))})
		}
		record, _ := keyRecord(2500, makers...)
		rule.UpperInclusive = r.IntN(2) == 0
		rule.Boundaries = boundariesOfFirstRows(record, rule.Keys, []int{0, 1, 2, 15, 255, 255, 1500}[r.IntN(7)])
		record = record.NewSlice(int64(r.IntN(9)), record.NumRows())

		plan, in := routing.Of(ok(rule.Bind(record.Schema()))), ok(batch.FromRecord(record))
		var checked []uint32
		for _, path := range cpu.Paths() {
			ids := ok(ok(cpu.Open(1, path, nil)).Route(t.Context(), plan, in)).Values()
			if slices.Equal(ids, checked) {
				continue
			}
			if err := reference.CheckIDs(ok(rule.Bind(record.Schema())), 0, record, ids, nil, 1); err != nil {
				t.Fatalf("seed %d, %s, %+v of %s: %v", seed, path, rule.Keys, record.Schema(), err)
			}
			checked = ids
		}
	}
}

// A decimal beyond the range of an int64 has the prefix of the one at that end of it.
func TestADecimalBeyondItsBoundariesWordIsNoneOfThem(t *testing.T) {
	least, greatest, one := decimal128.FromI64(math.MinInt64), decimal128.FromI64(math.MaxInt64), decimal128.FromI64(1)
	values := []decimal128.Num{least, greatest, least.Sub(one), greatest.Add(one)}
	record, _ := keyRecord(len(values), keyMaker{prices.dataType, func(_ *rand.Rand, b array.Builder) {
		b.(*array.Decimal128Builder).Append(values[b.Len()])
	}})
	for inclusive, want := range map[bool][]uint32{false: {1, 2, 0, 2}, true: {0, 1, 0, 2}} {
		rule := rangeOfFirstRows(record, []string{"k0"}, 2)
		rule.UpperInclusive = inclusive
		ids := ok(ok(cpu.Open(0, "", nil)).Route(t.Context(), routing.Of(ok(rule.Bind(record.Schema()))), ok(batch.FromRecord(record))))
		if !slices.Equal(ids.Values(), want) {
			t.Errorf("upper inclusive %t: the ids are %v, not %v", inclusive, ids.Values(), want)
		}
	}
}

func TestFaultsInADictionaryKeyCountOnlyWhereARowMeetsThem(t *testing.T) {
	const rows, faulty = 3000, 2222
	record, names := keyRecord(rows, number, wordsAfter(codedAs, 5, ""))
	plan, in := routing.Of(ok(rangeOfFirstRows(record, names, 15).Bind(record.Schema()))), ok(batch.FromRecord(record))
	backend := ok(cpu.Open(1, "", nil))
	want := ok(backend.Route(t.Context(), plan, in)).Values()

	indices, dictionary := mem.View[int32](batch.Bytes(in.Columns[1].Values)), &in.Columns[1].Children[0]
	wantFault := func(index int32) {
		t.Helper()
		defer func(was int32) { indices[faulty] = was }(indices[faulty])
		indices[faulty] = index
		_, err := backend.Route(t.Context(), plan, in)
		if at, is := errors.AsType[*batch.ColumnError](err); !is || at.Row != faulty || !errors.Is(err, batch.ErrMalformed) {
			t.Errorf("the index %d gives %v", index, err)
		}
	}
	wantFault(-1)
	wantFault(int32(dictionary.Len))

	offsets := append(slices.Clone(mem.View[int32](batch.Bytes(dictionary.Offsets))[:dictionary.Len+1]), math.MaxInt32)
	dictionary.Offsets, dictionary.Len = memory.NewBufferBytes(mem.View[byte](offsets)), dictionary.Len+1
	if got := ok(backend.Route(t.Context(), plan, in)).Values(); !slices.Equal(got, want) {
		t.Error("an entry that no row uses changes the ids")
	}
	wantFault(int32(dictionary.Len - 1))
}
