package cast

import (
	"errors"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
)

var (
	i8, i32, i64 = arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64
	f32, f64     = arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Float64
	text, blob   = arrow.BinaryTypes.String, arrow.BinaryTypes.Binary
)

func checked(t *testing.T) memory.Allocator {
	allocator := memory.NewCheckedAllocator(memory.NewGoAllocator())
	t.Cleanup(func() { allocator.AssertSize(t, 0) })
	return allocator
}

func fromJSON(t *testing.T, dataType arrow.DataType, values string) arrow.Array {
	t.Helper()
	a, _, err := array.FromJSON(memory.NewGoAllocator(), dataType, strings.NewReader(values))
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func field(name string, t arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: t, Nullable: true}
}

func dictionaryOf(index, value arrow.DataType) arrow.DataType {
	return &arrow.DictionaryType{IndexType: index, ValueType: value}
}

func TestExact(t *testing.T) {
	ab := func(a, b arrow.DataType) arrow.DataType { return arrow.StructOf(field("a", a), field("b", b)) }
	units := arrow.FixedWidthTypes
	for _, c := range []struct {
		from, to     arrow.DataType
		values, want string // the same, if want is empty
		lost         int    // counted from 1
	}{
		{from: i64, to: i32, values: `[1, null, -2147483648]`},
		{from: i64, to: i32, values: `[1, null, 2147483648]`, lost: 3},
		{from: f64, to: i64, values: `[7.0, -0.0]`, want: `[7, 0]`},
		{from: f64, to: i64, values: `[7, 0.5]`, lost: 2},
		{from: i64, to: f64, values: `[9007199254740992, 9007199254740994, 9007199254740993]`, lost: 3},
		{from: units.Timestamp_s, to: units.Timestamp_ns, values: `[-1, null]`, want: `[-1000000000, null]`},
		{from: units.Timestamp_s, to: units.Timestamp_ns, values: `[9223372036, 9223372037]`, lost: 2},
		{from: units.Time64us, to: units.Time32s, values: `[2000000, 2000001]`, lost: 2},
		{from: units.Duration_ms, to: units.Duration_s, values: `[-2000]`, want: `[-2]`},
		{from: units.Date32, to: units.Date64, values: `["1969-12-31", "2024-02-29"]`},
		{from: units.Date64, to: units.Date32, values: `[-86400000, 1]`, lost: 2},
		{from: text, to: blob, values: `["a", null]`, want: `["YQ==", null]`},
		{from: blob, to: text, values: `["YQ==", "/w=="]`, lost: 2},
		{from: text, to: &arrow.FixedSizeBinaryType{ByteWidth: 2}, values: `["ab", null, "c"]`, lost: 3},
		{from: text, to: arrow.BinaryTypes.StringView, values: `["a", null, "longer than twelve", "", "and so is this one"]`},
		{from: dictionaryOf(i8, text), to: arrow.BinaryTypes.LargeString, values: `["a", null, "b", "a"]`},
		{from: dictionaryOf(i8, text), to: dictionaryOf(i32, blob), values: `["a", null]`, want: `["YQ==", null]`},
		{from: arrow.RunEndEncodedOf(i32, i64), to: i8, values: `[1, 1, null, 300, 300]`, lost: 4},
		{from: arrow.ListOf(i64), to: arrow.LargeListViewOf(f32), values: `[[1, null], null, [], [3]]`},
		{from: arrow.ListOf(i64), to: arrow.ListOf(i8), values: `[[1, 2], null, [], [3, 300]]`, lost: 4},
		{from: arrow.ListOf(i64), to: arrow.FixedSizeListOf(2, i8), values: `[[1, 2], null, [3, 300], [1]]`, lost: 3},
		{from: arrow.ListOf(i64), to: arrow.FixedSizeListOf(2, i8), values: `[[1, 2], null, [1], [3, 300]]`, lost: 3},
		{from: arrow.MapOf(text, i8), to: arrow.MapOf(text, f64), values: `[[{"key": "a", "value": 1}], null]`},
		{from: arrow.StructOf(field("b", i8)), to: ab(text, i64), values: `[{"b": 1}, null]`},
		{from: arrow.StructOf(field("B", i8), field("a", text)), to: ab(text, i8), values: `[{"B": 1}]`, want: `[{"b": 1}]`},
		{from: ab(i64, i64), to: ab(i8, i8), values: `[{}, {"b": 300}, {"a": 300}]`, lost: 2},
	} {
		got, err := Exact(fromJSON(t, c.from, c.values), c.to, checked(t))
		if loss, ok := errors.AsType[*LossError](err); ok && loss.Row == c.lost-1 {
			continue
		}
		if err != nil || c.lost > 0 {
			t.Errorf("%s %s as %s: %v, %v", c.from, c.values, c.to, got, err)
			continue
		}
		if c.want == "" {
			c.want = c.values
		}
		if !array.Equal(got, fromJSON(t, c.to, c.want)) {
			t.Errorf("%s %s as %s is %v", c.from, c.values, c.to, got)
		}
		got.Release()
	}
}

func TestImpossible(t *testing.T) {
	units := arrow.FixedWidthTypes
	for _, pair := range [][2]arrow.DataType{
		{text, i64},
		{units.Boolean, i8},
		{units.Date32, i32},
		{units.Date64, units.Timestamp_ms},
		{units.Duration_us, units.Time64us},
		{units.Timestamp_us, &arrow.TimestampType{Unit: arrow.Microsecond}},
		{arrow.ListOf(text), arrow.ListOf(i8)},
		{arrow.MapOf(i8, i8), arrow.ListOf(arrow.MapOf(i8, i8).Elem())},
		{arrow.StructOf(field("a", i8)), arrow.StructOf(field("b", i8))},
	} {
		_, err := Exact(array.MakeArrayOfNull(memory.DefaultAllocator, pair[0], 1), pair[1], checked(t))
		if Possible(pair[1], pair[0]) || !errors.Is(err, batch.ErrUnsupported) {
			t.Errorf("%s and %s convert: %v", pair[0], pair[1], err)
		}
	}
}

// encode returns the bytes of x as a value of t, if it is one. It shares nothing with the code under test.
func encode(x *big.Rat, t arrow.DataType) ([]byte, bool) {
	switch t.ID() {
	case arrow.FLOAT64:
		f, exact := x.Float64()
		return arrow.GetBytes([]float64{f}), exact
	case arrow.FLOAT32:
		f, exact := x.Float32()
		return arrow.GetBytes([]float32{f}), exact
	case arrow.FLOAT16:
		f, exact := x.Float64()
		bits, found := slices.BinarySearch(halves, math.Abs(f))
		return []byte{byte(bits), byte(bits>>8) | byte(x.Sign())&0x80}, exact && found
	}
	bits := t.(arrow.FixedWidthDataType).BitWidth()
	fits := func(n *big.Int) bool { return n.BitLen() < bits || new(big.Int).Not(n).BitLen() < bits }
	if d, ok := t.(arrow.DecimalType); ok {
		unit, _ := new(big.Rat).SetString("1e" + big.NewInt(int64(d.GetScale())).String())
		x = new(big.Rat).Mul(x, unit)
		fits = func(n *big.Int) bool { return len(strings.TrimPrefix(n.String(), "-")) <= int(d.GetPrecision()) }
	} else if arrow.IsUnsignedInteger(t.ID()) {
		fits = func(n *big.Int) bool { return n.Sign() >= 0 && n.BitLen() <= bits }
	} else if x.Sign() > 0 {
		fits = func(n *big.Int) bool { return n.BitLen() < bits }
	}
	if !x.IsInt() || !fits(x.Num()) {
		return nil, false
	}
	return arrow.GetBytes([]decimal256.Num{decimal256.FromBigInt(x.Num())})[:bits/8], true
}

// halves are the finite values of float16 that are not negative, by their bits.
var halves = func() []float64 {
	all, step := []float64{0}, 0x1p-24
	for len(all) < 0x7C00 {
		if all = append(all, all[len(all)-1]+step); len(all) > 2048 && len(all)%1024 == 1 {
			step *= 2
		}
	}
	return all
}()

func arrayOf(t arrow.DataType, value []byte) arrow.Array {
	return array.MakeFromData(array.NewData(t, 1, []*memory.Buffer{nil, memory.NewBufferBytes(value)}, nil, 0, 0))
}

func TestNumbersAgainstFractions(t *testing.T) {
	types := slices.DeleteFunc(slices.Clone(arrowgen.FlatTypes), func(t arrow.DataType) bool {
		return !arrow.IsInteger(t.ID()) && !arrow.IsFloating(t.ID()) && !arrow.IsDecimal(t.ID())
	})
	types = append(types, &arrow.Decimal128Type{Precision: 20}, &arrow.Decimal256Type{Precision: 76})
	edges := strings.Fields("0 1 1/2 1/10 3/4 127 128 255 256 2048 2049 65504 65536 1/16777216 3/33554432 16777217 " +
		"2147483647 2147483648 4294967296 9999999.99 1e7 9007199254740992 9007199254740993 9007199254740994 " +
		"9223372036854775807 9223372036854775808 18446744073709551615 18446744073709551616 1e21 999999999999999999000 " +
		"1e28 1e38 1e-38 1267650600228229401496703205376 12345678901234567890.25 1e76")
	if testing.Short() {
		edges = edges[len(edges)-14 : len(edges)-10]
	}
	for _, edge := range edges {
		for _, sign := range []string{"", "-"} {
			x, _ := new(big.Rat).SetString(sign + edge)
			for _, from := range types {
				value, ok := encode(x, from)
				for i := 0; ok && i < len(types); i++ {
					want, fits := encode(x, types[i])
					got, err := Exact(arrayOf(from, value), types[i], memory.DefaultAllocator)
					if fits != (err == nil) || fits && !slices.Equal(got.Data().Buffers()[1].Bytes(), want) {
						t.Errorf("%s%s, from %s to %s: %v, %v", sign, edge, from, types[i], got, err)
					}
				}
			}
		}
	}
}

func TestNaNAndInfinity(t *testing.T) {
	for _, f := range []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1)} {
		a := arrayOf(f64, arrow.GetBytes([]float64{f}))
		if _, err := Exact(a, i64, memory.DefaultAllocator); (err == nil) != (f == 0) {
			t.Errorf("%v as an integer: %v", f, err)
		}
		for _, to := range []arrow.DataType{f32, arrow.FixedWidthTypes.Float16, f64} {
			var err error
			if a, err = Exact(a, to, memory.DefaultAllocator); err != nil {
				t.Fatal(f, to, err)
			}
		}
		if got := a.(*array.Float64).Value(0); math.Float64bits(got) != math.Float64bits(f) && !math.IsNaN(f+got) {
			t.Errorf("%v became %v", f, got)
		}
	}
}

// A list view picks rows anywhere in its child, so making a list of it copies rows of every type.
func TestEveryTypeIsCopied(t *testing.T) {
	g := arrowgen.New(1)
	for _, item := range slices.Concat(arrowgen.FlatTypes, arrowgen.OtherTypes) {
		views := g.Record(20, arrow.ListViewOf(item)).Column(0).(*array.ListView)
		got, err := Exact(views, arrow.ListOf(item), checked(t))
		if err != nil {
			t.Fatal(item, err)
		}
		if err := Validate(got); err != nil {
			t.Fatal(item, err)
		}
		for row := range views.Len() {
			if got, want := got.ValueStr(row), views.ValueStr(row); got != want {
				t.Fatalf("%s: row %d is %s, not %s", item, row, got, want)
			}
		}
		got.Release()

		none, err := Exact(array.NewNull(3), item, checked(t))
		if err != nil || Validate(none) != nil || none.Len() != 3 {
			t.Fatal(item, err)
		}
		if value := none.GetOneForMarshal(2); value != nil && !arrow.IsUnion(item.ID()) {
			t.Errorf("a null of %s is %v", item, value)
		}
		none.Release()
	}
}

func TestValuesUnderNullsDoNotCount(t *testing.T) {
	values := fromJSON(t, i64, `[300, 1, 300, 2]`).Data()
	validity := memory.NewBufferBytes([]byte{0b1010})
	offsets := memory.NewBufferBytes(arrow.GetBytes([]int32{0, 1, 2, 3, 4}))
	children := []arrow.ArrayData{values}
	for _, c := range []struct {
		from arrow.ArrayData
		to   arrow.DataType
		want string
	}{
		{array.NewData(i64, 3, []*memory.Buffer{validity, values.Buffers()[1]}, nil, 1, 1), i8, `[1, null, 2]`},
		{
			array.NewData(arrow.ListOf(i64), 3, []*memory.Buffer{validity, offsets}, children, 1, 1),
			arrow.ListOf(i8), `[[1], null, [2]]`,
		},
		{
			array.NewData(arrow.StructOf(field("a", i64)), 3, []*memory.Buffer{validity}, children, 1, 1),
			arrow.StructOf(field("a", i8)), `[{"a": 1}, null, {"a": 2}]`,
		},
		{
			array.NewDataWithDictionary(dictionaryOf(i32, i64), 3, []*memory.Buffer{validity, offsets},
				1, 1, values.(*array.Data)),
			i8, `[1, null, 2]`,
		},
	} {
		got, err := Exact(array.MakeFromData(c.from), c.to, memory.DefaultAllocator)
		if err != nil || !array.Equal(got, fromJSON(t, c.to, c.want)) {
			t.Errorf("%s: %v, %v", c.from.DataType(), got, err)
		}
	}
}

func TestMalformed(t *testing.T) {
	offsets := memory.NewBufferBytes(arrow.GetBytes([]int32{0, 9, 1}))
	wild := []*memory.Buffer{nil, offsets, memory.NewBufferBytes([]byte("a"))}
	one := fromJSON(t, i8, `[1]`).Data()
	for to, from := range map[arrow.DataType]arrow.ArrayData{
		blob:              array.NewData(text, 2, wild, nil, 0, 0),
		arrow.ListOf(i64): array.NewData(arrow.ListOf(i8), 2, wild[:2], []arrow.ArrayData{one}, 0, 0),
		i64:               array.NewDataWithDictionary(dictionaryOf(i32, i8), 2, wild[:2], 0, 0, one.(*array.Data)),
	} {
		if _, err := Exact(array.MakeFromData(from), to, checked(t)); !errors.Is(err, batch.ErrMalformed) {
			t.Errorf("%s: %v", from.DataType(), err)
		}
	}
}

func TestACasterKeepsToItsRoom(t *testing.T) {
	c := Caster{Allocator: checked(t), Room: 1 << 20}
	if _, err := c.Convert(array.NewNull(1<<20), arrow.FixedSizeListOf(1000, f32)); !errors.Is(err, batch.ErrOverflow) {
		t.Errorf("4 GB fit in a megabyte: %v", err)
	}
}

func TestASharedDictionaryStaysShared(t *testing.T) {
	c := Caster{Allocator: checked(t), Room: 1 << 20}
	defer c.Release()
	whole, to := fromJSON(t, dictionaryOf(i8, text), `["a", "b"]`), dictionaryOf(i32, arrow.BinaryTypes.LargeString)
	var dictionaries []arrow.ArrayData
	for row, want := range []string{"a", "b"} {
		got, err := c.Convert(array.NewSlice(whole, int64(row), int64(row+1)), to)
		if err != nil || got.ValueStr(0) != want {
			t.Fatal(got, err)
		}
		defer got.Release()
		dictionaries = append(dictionaries, got.Data().Dictionary())
	}
	if dictionaries[0] != dictionaries[1] {
		t.Error("it was converted twice")
	}
}

func BenchmarkExact(b *testing.B) {
	const rows = 1 << 16
	counts := array.NewInt32Builder(memory.DefaultAllocator)
	for i := range int32(rows) {
		counts.Append(i)
	}
	a := counts.NewArray()
	for _, to := range []arrow.DataType{
		i64, f64, i32, &arrow.Decimal128Type{Precision: 18, Scale: 2}, &arrow.Decimal128Type{Precision: 38, Scale: 18},
	} {
		from := a
		b.Run(from.DataType().String()+" to "+to.String(), func(b *testing.B) {
			for b.Loop() {
				a, _ = Exact(from, to, memory.DefaultAllocator)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/rows, "ns/row")
		})
	}
}
