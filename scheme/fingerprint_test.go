package scheme_test

import (
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/scheme/mongreldb"
)

// on binds a scheme to each of several types of column a.
func on(s scheme.Scheme, types ...arrow.DataType) (plans []*scheme.Plan) {
	for _, dataType := range types {
		plans = append(plans, must(s.Bind(schemaOf(dataType, int64s))))
	}
	return plans
}

// Plans are co-partitioned within each group, and never between two.
func TestCoPartitioning(t *testing.T) {
	type hash = scheme.Hash
	fixed, coded := arrow.FixedWidthTypes, &arrow.DictionaryType{IndexType: int8s, ValueType: texts}
	keyed := func(keys ...string) hash { return hash{Keys: keys, Partitions: 8} }
	split := func(n int64) mongreldb.Range {
		return mongreldb.Range{Columns: []mongreldb.ColumnID{0}, Splits: []mongreldb.Key{mongreldb.Encode(mongreldb.Int(n))}}
	}
	tenant := mongrel(mongreldb.Tenant{BucketsPerTenant: 8}, mongreldb.Tablet{ID: 1, Bounds: mongreldb.HashSlotBounds(0, 1<<60)})
	groups := [][]*scheme.Plan{
		slices.Concat(on(like("", 8), int8s, int64s, uint64s), on(keyed("b"), texts)),
		on(like("", 8), texts, arrow.BinaryTypes.StringView, coded, binaries),
		on(like("", 8), float32s, float64s),
		on(like("", 8), decimal128(9, 2), decimal128(38, 10)),
		on(like("", 8), fixed.Timestamp_s, fixed.Timestamp_ns),
		on(like("", 8), fixed.Date32, fixed.Date64),
		on(like("", 8), arrow.ListOf(int8s), arrow.FixedSizeListOf(2, int64s)),
		on(like("", 8), arrow.ListOf(texts)),
		on(like("", 8), arrow.StructOf(schemaOf(int8s).Fields()...)),
		on(like("", 16), int64s),
		on(with(like("", 8), func(h *hash) { h.Seed = 1 }), int64s),
		on(keyed("a", "b"), texts), on(keyed("b", "a"), texts),

		on(like(scheme.CuDF, 8), int64s), on(like(scheme.CuDF, 8), int32s), on(like(scheme.CuDFLegacy, 8), int64s),
		on(like(scheme.CuDF, 8), texts, arrow.BinaryTypes.LargeString, coded),
		on(like(scheme.CuDF, 8), fixed.Timestamp_ms), on(like(scheme.CuDF, 8), instants),
		on(like(scheme.CuDF, 8), decimal128(9, 2)), on(like(scheme.CuDF, 8), decimal128(9, 3)),
		on(like(scheme.Spark, 8), int64s), on(like(scheme.Spark, 8), decimal128(38, 2)),
		slices.Concat(
			on(like(scheme.Spark, 8), decimal128(18, 2)),
			on(with(like(scheme.Spark, 8), func(h *hash) { h.Precisions = map[string]int{"a": 18} }), decimal128(38, 2)),
		),
		on(like(scheme.Iceberg, 8), int64s), on(like(scheme.Kafka, 8), int64s),
		on(like(scheme.Kafka, 8), arrowgen.UUID), on(like(scheme.Kafka, 8), &arrow.FixedSizeBinaryType{ByteWidth: 16}),
		on(like(scheme.Picodata, 8), float64s), on(with(like(scheme.Picodata, 8), func(h *hash) { h.Picodata.LegacyDoubles = true }), float64s),
		on(like(scheme.Picodata, 8), instants),
		on(with(like(scheme.Picodata, 8), func(h *hash) { h.Picodata.OffsetMinutes = map[string]int{"a": 60} }), instants),
		on(like(scheme.RisingWave, 8), int64s), on(with(like(scheme.RisingWave, 8), func(h *hash) { h.Serial = true }), int64s),
		on(like(scheme.RisingWave, 8), texts), on(like(scheme.RisingWave, 8), binaries),
		slices.Concat(on(like(scheme.MongrelDB, 8), int64s), on(mongrel(mongreldb.Hash{Columns: []mongreldb.ColumnID{0}, Buckets: 8}), int64s)),
		on(mongrel(split(1)), int64s), on(mongrel(split(2)), int64s),
		on(tenant, int64s), on(with(tenant, func(m *scheme.Mongrel) { m.Spread = []string{"b"} }), int64s),
		on(mongrel(mongreldb.TimeRange{Interval: 5}), instants), on(mongrel(mongreldb.TimeRange{Interval: 6}), instants),
		on(scheme.Time{Key: "a", Period: scheme.Day}, instants), on(scheme.Time{Key: "a", Period: scheme.Month}, instants),

		slices.Concat(on(over(int64s, 1), int8s, uint64s), on(over(float64s, 1), int64s)),
		on(over(int64s, 1), float64s), on(over(int64s, 2), int64s), on(over(int64s, nil), int64s),
		on(over(texts, ""), texts), on(over(texts, nil), texts),
		on(sortedBy(scheme.SortKey{Descending: true, Nulls: scheme.NullsFirst}, over(int64s, 1)), int64s),
		on(sortedBy(scheme.SortKey{Nulls: scheme.NullsLast}, over(int64s, 1)), int64s),
		on(with(over(int64s, 1), func(r *scheme.Range) { r.UpperInclusive = true }), int64s),
		on(onto(like("", 2), 1, 2), int32s, int64s), on(onto(like("", 2), 2, 1), int64s), on(onto(like("", 2), 1, 3), int64s),
	}
	for i, group := range groups {
		for j, other := range groups {
			for _, a := range group {
				for _, b := range other {
					if a.CoPartitionedWith(b) != (i == j) {
						t.Errorf("groups %d and %d, over %s and %s: want %v", i, j, routing.Of(a).Terms[0].Keys[0].DataType, routing.Of(b).Terms[0].Keys[0].DataType, i == j)
					}
				}
			}
		}
	}
}

func TestRoundRobinProvesNothing(t *testing.T) {
	for _, s := range []scheme.Scheme{scheme.RoundRobin{Partitions: 2}, onto(scheme.RoundRobin{Partitions: 2}, 1, 2)} {
		if plan := on(s, int64s)[0]; plan.Fingerprint() != "" || plan.CoPartitionedWith(plan) {
			t.Errorf("%+v has the fingerprint %q", s, plan.Fingerprint())
		}
	}
}

// Fingerprints are stored, and made of the numbers of this package's constants. If this fails, one of those has moved:
// put it back, or raise the fingerprints' version.
func TestFingerprintsDoNotDrift(t *testing.T) {
	var all []string
	naive := &arrow.TimestampType{Unit: arrow.Microsecond}
	for _, plan := range slices.Concat(on(like("", 8), int64s, arrow.ListOf(texts)), on(like(scheme.RisingWave, 8), naive), on(over(texts, "m"), texts)) {
		all = append(all, plan.Fingerprint())
	}
	if want := []string{
		"v1-22690b4098883f772a0073bda5a3f324", "v1-8051400b6cd20fefee4b0cfc597c2b6f",
		"v1-ed2cf8e665038dd3e3f4ed416b3d2731", "v1-fd08e07f921c643156b829c61df530ac",
	}; !slices.Equal(all, want) {
		t.Errorf("got %q", all)
	}
}
