package scheme_test

import (
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
)

func routeEach(plan *scheme.Plan, keys ...any) (ids []uint32) {
	for _, key := range keys {
		ids = append(ids, must(plan.Route(key)))
	}
	return ids
}

func sortedBy(key scheme.SortKey, r scheme.Range) scheme.Range {
	key.Column = "a"
	r.Keys = []scheme.SortKey{key}
	return r
}

func TestRangeOfSingleKeys(t *testing.T) {
	nan, inf, minusZero := math.NaN(), math.Inf(1), math.Copysign(0, -1)
	down := scheme.SortKey{Descending: true}
	for _, c := range []struct {
		scheme   scheme.Range
		dataType arrow.DataType
		keys     []any
		want     []uint32
	}{
		{over(int64s), int64s, []any{nil, 5}, []uint32{0, 0}},
		{over(int64s, 10, 20), int64s, []any{nil, 9, 10, 20}, []uint32{0, 0, 1, 2}},
		{over(int64s, 5, 5), int64s, []any{4, 5}, []uint32{0, 2}},
		{over(int64s, nil, 0), int64s, []any{nil, -1}, []uint32{1, 1}},
		{with(over(int64s, 10, 10, 20), func(r *scheme.Range) { r.UpperInclusive = true }), int64s, []any{10, 11, 20, 21}, []uint32{0, 2, 2, 3}},
		{sortedBy(down, over(int64s, 20, 10)), int64s, []any{21, 20, 10, nil}, []uint32{0, 1, 2, 2}},
		{sortedBy(scheme.SortKey{Nulls: scheme.NullsLast}, over(int64s, 1)), int64s, []any{nil}, []uint32{1}},
		{over(uint64s, uint64(1<<63)), uint64s, []any{1<<63 - 1, uint64(math.MaxUint64)}, []uint32{0, 1}},
		{over(float64s, 0, inf, nan), float64s, []any{-inf, minusZero, inf, -nan}, []uint32{0, 1, 2, 3}},
		{over(texts, "a", "a\x00", "é"), texts, []any{"", "a", "z", "\xff"}, []uint32{0, 1, 2, 3}},
		{over(decimal128(38, 0), -1, new(big.Int).Lsh(big.NewInt(1), 100)), decimal128(38, 0), []any{-2, 1 << 62}, []uint32{0, 1}},
	} {
		if got := routeEach(must(c.scheme.Bind(schemaOf(c.dataType))), c.keys...); !slices.Equal(got, c.want) {
			t.Errorf("%s: %v are in %v, not %v", must(c.scheme.MarshalJSON()), c.keys, got, c.want)
		}
	}
}

func TestCuDFNullOrderFlipsWithTheDirection(t *testing.T) {
	for _, c := range []struct {
		descending, before bool
		want               scheme.NullOrder
	}{{false, true, scheme.NullsFirst}, {false, false, scheme.NullsLast}, {true, true, scheme.NullsLast}, {true, false, scheme.NullsFirst}} {
		if got := scheme.CuDFSortKey("a", c.descending, c.before); got != (scheme.SortKey{Column: "a", Descending: c.descending, Nulls: c.want}) {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestBoundariesConvertOnlyWithoutLoss(t *testing.T) {
	second := time.Unix(1, 0)
	types := arrow.FixedWidthTypes
	for _, c := range []struct {
		from, to        arrow.DataType
		boundary, below any // below is nil if the boundary is refused
	}{
		{int64s, int8s, 127, 126},
		{int64s, int8s, 128, nil},
		{int64s, uint64s, -1, nil},
		{float64s, int32s, 3, 2},
		{float64s, int32s, 2.5, nil},
		{float64s, int64s, math.Inf(1), nil},
		{int64s, float64s, 1 << 53, 0},
		{int64s, float64s, 1<<53 + 1, nil},
		{float64s, float32s, 0.5, 0.25},
		{float64s, float32s, 0.1, nil},
		{float64s, types.Float16, 2049, nil},
		{decimal128(9, 2), decimal128(9, 1), 1.5, big.NewRat(14, 10)},
		{decimal128(9, 2), decimal128(9, 1), 1.25, nil},
		{types.Timestamp_ns, types.Timestamp_s, second, time.Unix(0, 0)},
		{types.Timestamp_ns, types.Timestamp_s, second.Add(1), nil},
		{types.Timestamp_s, &arrow.TimestampType{Unit: arrow.Second}, second, nil},
		{types.Date32, types.Date64, arrow.Date32(1), arrow.Date64(86_399_999)},
		{types.Date32, types.Timestamp_s, arrow.Date32(1), nil},
		{texts, arrow.BinaryTypes.BinaryView, "b", "a"},
		{texts, &arrow.FixedSizeBinaryType{ByteWidth: 2}, "b", nil},
		{texts, &arrow.DictionaryType{IndexType: int8s, ValueType: texts}, "b", "a"},
		{types.Boolean, int8s, true, nil},
	} {
		plan, err := over(c.from, c.boundary).Bind(schemaOf(c.to))
		if c.below == nil {
			wantError(t, c, err, scheme.ErrType, `key column "a"`)
		} else if got := routeEach(must(plan, err), c.below, c.boundary); !slices.Equal(got, []uint32{0, 1}) {
			t.Errorf("%v: got %v", c, got)
		}
	}
}

func TestBoundariesFromARecordOfAnyLayout(t *testing.T) {
	const values = `["skipped", null, "b", "b", "longer than twelve bytes"]`
	want := over(texts, nil, "b", "b", "longer than twelve bytes")
	for _, dataType := range []arrow.DataType{
		arrow.BinaryTypes.LargeString, arrow.BinaryTypes.StringView, arrow.RunEndEncodedOf(int32s, texts),
		&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint8, ValueType: texts},
	} {
		column, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader(values))
		record := array.NewRecordBatch(schemaOf(dataType), []arrow.Array{must(column, err)}, 5).NewSlice(1, 5)
		if got := (scheme.Range{Keys: want.Keys, Boundaries: must(scheme.NewBoundaries(record))}); !got.BoundariesAlignedWith(want) {
			t.Errorf("%s: got %s", dataType, must(got.MarshalJSON()))
		}
		if buffers := record.Column(0).Data().Buffers(); len(buffers) > 1 {
			for i := range buffers[1].Bytes() {
				buffers[1].Bytes()[i] = 0x7F
			}
			_, err = scheme.NewBoundaries(record)
			wantError(t, dataType, err, arrow.ErrInvalid, "outside its buffer")
		}
	}
}

func TestWithKeysSharesTheTableAndValidatesAgain(t *testing.T) {
	r := with(over(int64s, 1, 2), func(r *scheme.Range) { r.Strict = true })
	renamed := must(r.WithKeys(scheme.SortKey{Column: "b"}))
	if renamed.Boundaries != r.Boundaries || !renamed.Strict || r.Keys[0].Column != "a" {
		t.Errorf("got %+v of %+v", renamed, r)
	}
	schema := schemaOf(int64s, int32s)
	if routing.Of(must(r.Bind(schema))).Terms[0].Table.Digest != routing.Of(must(renamed.Bind(schema))).Terms[0].Table.Digest {
		t.Error("a device would keep two tables")
	}
	if routing.Of(must(r.Bind(schema))).Terms[0].Table.Digest == routing.Of(must(over(int64s, 1, 3).Bind(schema))).Terms[0].Table.Digest {
		t.Error("a device would take one table for another")
	}
	_, err := r.WithKeys(scheme.SortKey{Column: "a", Descending: true})
	wantError(t, "descending", err, scheme.ErrUnsorted, "")
	_, err = r.WithKeys()
	wantError(t, "no keys", err, scheme.ErrInvalid, "no key columns")
}

func TestAlignment(t *testing.T) {
	base := over(float64s, nil, 0, 2, math.NaN())
	for name, c := range map[string]struct {
		other scheme.Range
		want  bool
	}{
		"itself":          {base, true},
		"another type":    {over(float32s, nil, math.Copysign(0, -1), 2, -math.NaN()), true},
		"another name":    {must(base.WithKeys(scheme.SortKey{Column: "z", Nulls: scheme.NullsFirst})), true},
		"another value":   {over(float64s, nil, 0, 3, math.NaN()), false},
		"no null":         {over(float64s, -1, 0, 2, math.NaN()), false},
		"fewer":           {over(float64s, nil, 0, 2), false},
		"strict":          {with(base, func(r *scheme.Range) { r.Strict = true }), false},
		"upper inclusive": {with(base, func(r *scheme.Range) { r.UpperInclusive = true }), false},
		"descending":      {sortedBy(scheme.SortKey{Descending: true, Nulls: scheme.NullsFirst}, base), false},
		"nulls last":      {sortedBy(scheme.SortKey{Nulls: scheme.NullsLast}, base), false},
		"no boundaries":   {scheme.Range{Keys: base.Keys}, false},
	} {
		if base.BoundariesAlignedWith(c.other) != c.want || c.other.BoundariesAlignedWith(base) != c.want {
			t.Errorf("%s: want %v", name, c.want)
		}
	}
}
