package scheme_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/scheme/mongreldb"
	"github.com/cleave-go/cleave/scheme/placement"
)

var (
	int8s    = arrow.PrimitiveTypes.Int8
	int32s   = arrow.PrimitiveTypes.Int32
	int64s   = arrow.PrimitiveTypes.Int64
	uint64s  = arrow.PrimitiveTypes.Uint64
	float32s = arrow.PrimitiveTypes.Float32
	float64s = arrow.PrimitiveTypes.Float64
	texts    = arrow.BinaryTypes.String
	binaries = arrow.BinaryTypes.Binary
	instants = arrow.FixedWidthTypes.Timestamp_us
)

func decimal128(precision, scale int32) arrow.DataType {
	return &arrow.Decimal128Type{Precision: precision, Scale: scale}
}

// schemaOf names its columns a, b and so on.
func schemaOf(types ...arrow.DataType) *arrow.Schema {
	fields := make([]arrow.Field, len(types))
	for i, dataType := range types {
		fields[i] = arrow.Field{Name: string(rune('a' + i)), Type: dataType}
	}
	return arrow.NewSchema(fields, nil)
}

func like(system scheme.System, n int) scheme.Hash {
	return scheme.Hash{Keys: []string{"a"}, Partitions: n, Like: system}
}

// with returns a changed copy of a scheme.
func with[S scheme.Scheme](s S, change func(*S)) S {
	change(&s)
	return s
}

// over returns the ascending range of column a with boundaries of a type.
func over(dataType arrow.DataType, boundaries ...any) scheme.Range {
	rows := make([][]any, len(boundaries))
	for i := range rows {
		rows[i] = boundaries[i : i+1]
	}
	return scheme.Range{Keys: []scheme.SortKey{{Column: "a"}}, Boundaries: must(scheme.BoundariesOf([]arrow.DataType{dataType}, rows...))}
}

func mongrel(p mongreldb.Partitioning, tablets ...mongreldb.Tablet) scheme.Mongrel {
	return scheme.Mongrel{Partitioning: p, Columns: map[mongreldb.ColumnID]string{0: "a"}, Tablets: tablets}
}

func onto(s scheme.Scheme, owners ...placement.Worker) scheme.Mapped {
	return scheme.Mapped{Scheme: s, Mapping: must(placement.New(owners))}
}

func wantError(t *testing.T, what any, err, kind error, words string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(fmt.Sprint(err), words) {
		t.Errorf("%+v: got %v; want %q, saying %q", what, err, kind, words)
	}
}

func TestInvalidSchemes(t *testing.T) {
	type hash = scheme.Hash
	tenant, whole := mongreldb.Tenant{BucketsPerTenant: 4}, mongreldb.Tablet{ID: 1}
	for _, c := range []struct {
		scheme scheme.Scheme
		kind   error
		words  string
	}{
		{hash{Partitions: 4}, scheme.ErrInvalid, "no key columns"},
		{like("", 0), scheme.ErrInvalid, "at least one"},
		{like("", routing.MaxPartitions+1), scheme.ErrLimit, "4294967295"},
		{hash{Keys: slices.Repeat([]string{"a"}, 257), Partitions: 1}, scheme.ErrLimit, "256"},
		{like("Spark", 4), scheme.ErrInvalid, "cudf cudf-legacy spark iceberg kafka picodata risingwave mongreldb"},
		{like(scheme.Spark, 1<<31), scheme.ErrLimit, "2147483647"},
		{like(scheme.RisingWave, 32769), scheme.ErrLimit, "32768"},
		{with(like(scheme.Kafka, 4), func(h *hash) { h.Seed = 1 }), scheme.ErrInvalid, "no seed"},
		{with(like(scheme.Iceberg, 4), func(h *hash) { h.Keys = []string{"a", "b"} }), scheme.ErrInvalid, "one key column"},
		{with(like(scheme.CuDF, 4), func(h *hash) { h.Precisions = map[string]int{"a": 9} }), scheme.ErrInvalid, "only for spark"},
		{with(like(scheme.Spark, 4), func(h *hash) { h.Precisions = map[string]int{"a": 39} }), scheme.ErrInvalid, "1 to 38"},
		{with(like(scheme.Spark, 4), func(h *hash) { h.Precisions = map[string]int{"z": 9} }), scheme.ErrInvalid, "not a key"},
		{with(like("", 4), func(h *hash) { h.Serial = true }), scheme.ErrInvalid, "risingwave"},
		{with(like("", 4), func(h *hash) { h.Picodata.LegacyDoubles = true }), scheme.ErrInvalid, "picodata"},
		{scheme.RoundRobin{Partitions: -1}, scheme.ErrInvalid, "at least one"},
		{scheme.Time{Key: "a", Period: "week"}, scheme.ErrInvalid, `"month"`},

		{scheme.Range{Boundaries: over(int64s).Boundaries}, scheme.ErrInvalid, "no key columns"},
		{scheme.Range{Keys: over(int64s).Keys}, scheme.ErrInvalid, "no boundaries"},
		{with(over(int64s, 1), func(r *scheme.Range) { r.Keys = append(r.Keys, r.Keys...) }), scheme.ErrInvalid, "2 key columns, but 1"},
		{with(over(int64s, 1), func(r *scheme.Range) { r.Keys[0].Nulls = 3 }), scheme.ErrInvalid, "null order"},
		{over(int64s, 1, 3, 2), scheme.ErrUnsorted, "boundary 2 comes before boundary 1"},
		{over(int64s, 1, nil), scheme.ErrUnsorted, ""},
		{over(float64s, math.NaN(), math.Inf(1)), scheme.ErrUnsorted, ""},
		{with(over(texts, "a", "b"), func(r *scheme.Range) { r.Keys[0].Descending = true }), scheme.ErrUnsorted, ""},

		{scheme.Mongrel{}, mongreldb.ErrInvalidPartitioning, ""},
		{mongrel(mongreldb.Tenant{Column: 7, BucketsPerTenant: 1}), mongreldb.ErrMissingPartitionColumn, "7"},
		{with(mongrel(mongreldb.TimeRange{Interval: 1}), func(m *scheme.Mongrel) { m.Spread = []string{"b"} }), scheme.ErrInvalid, "tenant"},
		{mongrel(tenant, whole, whole), scheme.ErrInvalid, "id of its own"},
		{mongrel(tenant, mongreldb.Tablet{Bounds: mongreldb.HashSlotBounds(2, 1)}), mongreldb.ErrInvalidPartitioning, "no key lies between"},
		{mongrel(tenant, mongreldb.Tablet{Table: 5}), scheme.ErrInvalid, "the table is 0"},
		{mongrel(tenant, mongreldb.Tablets{}...), scheme.ErrInvalid, "no tablet"},
		{scheme.Mapped{Scheme: like("", 1)}, scheme.ErrInvalid, "mapping"},
		{onto(onto(like("", 1), 5), 5), scheme.ErrInvalid, "already mapped"},
		{onto(new(onto(like("", 1), 5)), 5), scheme.ErrInvalid, "already mapped"},
		{onto(like("", 1), 1<<63), scheme.ErrLimit, "2^63"},
	} {
		wantError(t, c.scheme, scheme.Validate(c.scheme), c.kind, c.words)
		_, err := c.scheme.Bind(schemaOf(int64s, int64s))
		wantError(t, c.scheme, err, c.kind, c.words)
		_, err = c.scheme.MarshalJSON()
		wantError(t, c.scheme, err, c.kind, c.words)
	}
}

func TestSchemesThatDoNotSuitASchema(t *testing.T) {
	twice := arrow.NewSchema([]arrow.Field{{Name: "a", Type: int64s}, {Name: "a", Type: texts}}, nil)
	deep := int64s
	for range routing.MaxDepth + 1 {
		deep = arrow.ListOf(deep)
	}
	for _, c := range []struct {
		scheme scheme.Scheme
		schema *arrow.Schema
		kind   error
		words  string
	}{
		{scheme.Hash{Keys: []string{"z"}, Partitions: 1}, schemaOf(int64s, texts), scheme.ErrColumn, `"z"; the columns are ["a", "b"]`},
		{like("", 1), nil, scheme.ErrColumn, "nil"},
		{like("", 1), twice, scheme.ErrColumn, "2 columns"},
		{like("", 1), schemaOf(deep), scheme.ErrLimit, "64"},
		{over(int64s, 1), schemaOf(arrow.ListOf(int64s)), scheme.ErrType, "no order"},
		{over(texts, "1"), schemaOf(int64s), scheme.ErrType, "its boundaries are utf8"},
		{scheme.Time{Key: "a", Period: scheme.Hour}, schemaOf(arrow.PrimitiveTypes.Date32), scheme.ErrType, "no hour"},
		{with(like(scheme.RisingWave, 1), func(h *scheme.Hash) { h.Serial = true }), schemaOf(int32s), scheme.ErrType, "int64"},
		{with(like(scheme.Spark, 1), func(h *scheme.Hash) { h.Precisions = map[string]int{"a": 9} }), schemaOf(int32s), scheme.ErrType, "precision"},
		{onto(like(scheme.Kafka, 2), 1, 2), schemaOf(texts), scheme.ErrInvalid, "has 3, one of them for nulls"},
		{onto(scheme.Time{Key: "a", Period: scheme.Day}, 1), schemaOf(instants), scheme.ErrInvalid, "time slots"},
	} {
		_, err := c.scheme.Bind(c.schema)
		wantError(t, c.scheme, err, c.kind, c.words)
	}
}

func TestAPlanKeepsToItsKeys(t *testing.T) {
	plan := must(scheme.Hash{Keys: []string{"c", "a"}, Partitions: 9}.Bind(schemaOf(int64s, texts, float64s)))
	if got := plan.Columns(); !slices.Equal(got, []int{2, 0}) || !slices.Equal(routing.Of(plan).KeysOnly().Columns(), []int{0, 1}) {
		t.Errorf("the columns are %v", got)
	}
	if err := routing.Of(plan).Accepts(schemaOf(int64s, binaries, float64s, int8s)); err != nil {
		t.Errorf("other payload: %v", err)
	}
	wantError(t, "narrower", routing.Of(plan).Accepts(schemaOf(int32s, texts, float64s)), scheme.ErrType, "was int64")
	wantError(t, "shorter", routing.Of(plan).Accepts(schemaOf(int64s)), scheme.ErrColumn, `"c" at index 2`)
	wantError(t, "none", routing.Of(plan).Accepts(nil), scheme.ErrColumn, "nil")
}

func TestNilIsNoBoundaryTable(t *testing.T) {
	_, err := scheme.NewBoundaries(nil)
	wantError(t, "record", err, scheme.ErrInvalid, "nil")
	_, err = scheme.BoundariesOf([]arrow.DataType{nil})
	wantError(t, "type", err, scheme.ErrType, "nil")
}

func TestRoundRobin(t *testing.T) {
	plan := must(scheme.RoundRobin{Partitions: 3}.Bind(schemaOf()))
	for first, want := range map[uint64]uint32{0: 0, 4: 1, math.MaxUint64: 0} {
		if got := must(routing.Of(plan).StartingAt(first).Route()); got != want {
			t.Errorf("row %d is in partition %d", first, got)
		}
	}
}

func TestATimeBefore1970HasATabletButNoSlot(t *testing.T) {
	locate := func(tablets ...mongreldb.Tablet) (scheme.Label, error) {
		return on(mongrel(mongreldb.TimeRange{Interval: 1}, tablets...), instants)[0].Locate(arrow.Timestamp(-1))
	}
	_, err := locate()
	wantError(t, "slots", err, mongreldb.ErrNegativeSlot, "1970")
	if got := must(locate(mongreldb.Tablet{ID: 7})); got != 7 {
		t.Errorf("the tablet is %v", got)
	}
	epoch := mongreldb.Included(mongreldb.Encode(mongreldb.TimestampMicros(0)))
	_, err = locate(mongreldb.Tablet{Bounds: mongreldb.Bounds{Low: epoch}})
	wantError(t, "a tablet from 1970", err, scheme.ErrNoTablet, "")
}

func TestLabels(t *testing.T) {
	tablets := mongrel(mongreldb.Tenant{BucketsPerTenant: 1}, mongreldb.Tablet{ID: 70, State: mongreldb.Retired}, mongreldb.Tablet{ID: 8})
	for want, s := range map[string]scheme.Scheme{
		"[0 1 2]": like(scheme.Spark, 3), "[1 2 3]": like(scheme.Picodata, 3), "[0 1 null]": like(scheme.Kafka, 2),
		"[4 9]": onto(like(scheme.Iceberg, 2), 9, 4, 9), "[70 8]": tablets, "[3]": onto(tablets, 3, 3),
	} {
		plan := must(s.Bind(schemaOf(int64s)))
		labels := make([]scheme.Label, plan.Partitions)
		for id := range labels {
			labels[id] = plan.Label(id, nil)
		}
		if got := fmt.Sprint(labels); got != want {
			t.Errorf("%+v: the labels are %s, not %s", s, got, want)
		}
	}

	// The integer 1 is in Picodata's bucket 1934, which is id 1933.
	owners := make([]placement.Worker, 3000)
	owners[1933] = 6
	if got := must(must(onto(like(scheme.Picodata, 3000), owners...).Bind(schemaOf(int64s))).Locate(1)); got != 6 {
		t.Errorf("the worker is %v", got)
	}
}
