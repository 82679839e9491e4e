package conformance

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	_ "time/tzdata" // the emulated AVX-512 machine has no zones of its own

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/internal/testkit/vectors"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/scheme/placement"
)

// tryLabels routes a record, and returns each row's partition as its system numbers it.
func (s *subject) tryLabels(rule scheme.Scheme, record arrow.RecordBatch) ([]scheme.Label, error) {
	p := must(s.engine.New(rule, record.Schema()))(s)
	defer p.Close()
	ids, err := onBatch(s, record, s.engine.DownloadIDs, func(b *batch.Batch) (*batch.IDs, error) {
		return p.RouteBatch(s.Context(), b)
	})
	if err != nil {
		return nil, err
	}
	defer ids.Release()
	values := ids.Values()
	return sequence(ids.Rows, func(row int) scheme.Label { return p.Plan().Label(int(values[row]), ids.Slots) }), nil
}

func (s *subject) wantLabels(rule scheme.Scheme, record arrow.RecordBatch, want ...scheme.Label) {
	s.Helper()
	got, err := s.tryLabels(rule, record)
	if err != nil {
		s.Fatalf("%+v, %s: %v", rule, record.Schema(), err)
	}
	for row := range want {
		if got[row] != want[row] {
			key := reference.Key(record, must(rule.Bind(record.Schema()))(s).Columns(), row)
			s.Fatalf("%+v, %s: row %d, with the key %#v, is in %v, not %v", rule, record.Schema(), row, key, got[row], want[row])
		}
	}
}

// An outcome is where a scheme puts a record's rows, or why it cannot.
type outcome struct {
	rule   scheme.Scheme
	record arrow.RecordBatch
	labels []scheme.Label
	faulty []int
	cause  error // of the first faulty row
}

func singleKeyOutcome(t *testing.T, rule scheme.Scheme, record arrow.RecordBatch) outcome {
	o, plan := outcome{rule: rule, record: record}, must(rule.Bind(record.Schema()))(t)
	for row := range int(record.NumRows()) {
		label, err := plan.Locate(reference.KeyOf(plan, record, row)...)
		if o.labels = append(o.labels, label); err == nil {
			continue
		}
		if !errors.Is(err, scheme.ErrValue) {
			t.Fatalf("%s, row %d: %v", record.Schema(), row, err)
		}
		if o.faulty = append(o.faulty, row); o.cause == nil {
			o.cause = err
		}
	}
	return o
}

// singleKeyOutcomes also has, if some rows have no place, the outcome for the record with nulls in those.
func singleKeyOutcomes(t *testing.T, rule scheme.Scheme, record arrow.RecordBatch) []outcome {
	o := singleKeyOutcome(t, rule, record)
	if o.cause == nil {
		return []outcome{o}
	}
	columns := sequence(int(record.NumCols()), func(k int) arrow.Array { return withNulls(t, record.Column(k), o.faulty) })
	mended := array.NewRecordBatch(record.Schema(), columns, record.NumRows())
	t.Cleanup(mended.Release)
	return []outcome{o, singleKeyOutcome(t, rule, mended)}
}

func withNulls(t *testing.T, column arrow.Array, rows []int) arrow.Array {
	data := column.Data()
	if id := data.DataType().ID(); id == arrow.NULL || id == arrow.RUN_END_ENCODED {
		return column
	}
	validity := make([]byte, (data.Offset()+data.Len()+7)/8)
	for row := range data.Len() {
		_, faulty := slices.BinarySearch(rows, row)
		bitutil.SetBitTo(validity, data.Offset()+row, column.IsValid(row) && !faulty)
	}
	buffers := append([]*memory.Buffer{memory.NewBufferBytes(validity)}, data.Buffers()[1:]...)
	nulled := array.NewData(data.DataType(), data.Len(), buffers, data.Children(), array.UnknownNullCount, data.Offset())
	defer nulled.Release()
	if _, coded := arrowtype.Storage(data.DataType()).(*arrow.DictionaryType); coded {
		nulled.SetDictionary(data.Dictionary())
	}
	result := array.MakeFromData(nulled)
	t.Cleanup(result.Release)
	return result
}

// wantOutcomes has every subject give the same labels, or blame the same row and column for the same cause.
func wantOutcomes(t *testing.T, outcomes []outcome) {
	forEach(t, func(s *subject) {
		if s.v17 {
			s.Skip("the adapter has no part in a rule")
		}
		for _, o := range outcomes {
			if o.cause == nil {
				s.wantLabels(o.rule, o.record, o.labels...)
				continue
			}
			_, err := s.tryLabels(o.rule, o.record)
			fault, ok := errors.AsType[*batch.ColumnError](err)
			if !ok || fault.Row != o.faulty[0] || fmt.Sprintf("key column %q: %v", fault.Column, fault.Err) != o.cause.Error() {
				s.Fatalf("%+v, %s: got %v; want row %d, %v", o.rule, o.record.Schema(), err, o.faulty[0], o.cause)
			}
		}
	})
}

func TestSystemsGolden(t *testing.T) {
	var outcomes []outcome
	for _, name := range vectors.PlacementFiles {
		for _, group := range vectors.Placements(t, name) {
			rows := len(group) + goldenRows
			outcomes = append(outcomes, outcome{
				rule:   group[0].Scheme(),
				record: vectors.Record(t, group[0].Types, sequence(rows, func(i int) []any { return group[i%len(group)].Values })...),
				labels: sequence(rows, func(i int) scheme.Label { return group[i%len(group)].Label() }),
			})
		}
	}
	wantOutcomes(t, thinned(outcomes))
}

// thinned keeps one in five under -short.
func thinned[T any](all []T) []T {
	step := len(all) / scaled(len(all))
	return sequence(len(all)/step, func(i int) T { return all[i*step] })
}

func like(system scheme.System, n int) scheme.Hash {
	return scheme.Hash{Keys: []string{"k0"}, Partitions: n, Like: system}
}

func TestCasesOfTheSystems(t *testing.T) {
	const hour = 3_600_000_000
	evening := func(zone string) arrow.RecordBatch {
		return recordOf(fromJSON(t, &arrow.TimestampType{Unit: arrow.Second, TimeZone: zone}, `[1704052800]`))
	}
	declared := like(scheme.Spark, 1<<30)
	declared.Precisions = map[string]int{"k0": 9}
	const sparkOfBigintOne = -1712319331
	wantOutcomes(t, []outcome{
		{rule: like(scheme.Spark, 7), record: column(t, "decimal128(38,0)", "1", "128", "-1"), labels: []scheme.Label{4, 4, 3}},
		{rule: declared, record: column(t, "decimal128(38,2)", "0.01"), labels: []scheme.Label{sparkOfBigintOne + 1<<31}},
		{rule: like(scheme.Iceberg, 32), record: column(t, "utf8", "\U0001F4B0", nil), labels: []scheme.Label{12, scheme.NullLabel}},
		{
			rule:   scheme.Time{Key: "k0", Period: scheme.Hour},
			record: column(t, "timestamp[us]", "-1", fmt.Sprint(-hour), fmt.Sprint(-hour-1), "0"),
			labels: []scheme.Label{-1, -1, -2, 0},
		},
		{rule: scheme.Time{Key: "k0", Period: scheme.Day}, record: evening("UTC"), labels: []scheme.Label{19722}},
		{rule: scheme.Time{Key: "k0", Period: scheme.Day}, record: evening("Asia/Kolkata"), labels: []scheme.Label{19722}},
	})
}

// keyTypes are the generator's, and those with which a system changes its rule.
var keyTypes = slices.Concat(arrowgen.FlatTypes, arrowgen.OtherTypes, []arrow.DataType{
	&arrow.Decimal128Type{Precision: 18, Scale: 4}, &arrow.Decimal128Type{Precision: 38},
	&arrow.Decimal128Type{Precision: 38, Scale: 30}, &arrow.Decimal128Type{Precision: 20, Scale: -35},
	&arrow.Decimal256Type{Precision: 38, Scale: 12}, &arrow.Decimal256Type{Precision: 10},
	arrow.FixedWidthTypes.Timestamp_s, arrow.FixedWidthTypes.Timestamp_ms, &arrow.TimestampType{Unit: arrow.Nanosecond},
	arrow.ListOf(arrow.FixedWidthTypes.Timestamp_s),
	codedAs(arrow.PrimitiveTypes.Uint8, arrow.PrimitiveTypes.Uint64),
	codedAs(arrow.PrimitiveTypes.Int32, arrow.FixedWidthTypes.Timestamp_ms),
	codedAs(arrow.PrimitiveTypes.Int16, arrow.FixedWidthTypes.Boolean),
	codedAs(arrow.PrimitiveTypes.Uint64, arrow.BinaryTypes.LargeString),
	codedAs(arrow.PrimitiveTypes.Uint32, arrow.FixedWidthTypes.Date32),
	codedAs(int64s, &arrow.Decimal128Type{Precision: 12, Scale: 2}), codedAs(int64s, arrowgen.UUID),
	arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, codedAs(arrow.PrimitiveTypes.Int8, float64s)),
})

func codedAs(index, value arrow.DataType) arrow.DataType {
	return &arrow.DictionaryType{IndexType: index, ValueType: value}
}

// typesThatBind returns the key types that a scheme over k0 takes.
func typesThatBind(rule scheme.Scheme) []arrow.DataType {
	return slices.DeleteFunc(slices.Clone(keyTypes), func(dataType arrow.DataType) bool {
		_, err := rule.Bind(arrow.NewSchema([]arrow.Field{{Name: "k0", Type: dataType}}, nil))
		return err != nil
	})
}

func randomRecord(t *testing.T, g arrowgen.Generator, rows int, types ...arrow.DataType) arrow.RecordBatch {
	record := g.Record(rows, types...)
	t.Cleanup(record.Release)
	return record
}

func randomLike(g arrowgen.Generator, system scheme.System, record arrow.RecordBatch) scheme.Hash {
	h := scheme.Hash{Keys: sequence(int(record.NumCols()), record.ColumnName), Like: system, Partitions: randomPartitions(g)}
	for _, change := range []func(h *scheme.Hash){
		func(h *scheme.Hash) { h.Partitions = arrowgen.Pick(g, 1<<31-1, 1<<31+1, 1<<32-1, 1+g.IntN(1<<31)) },
		func(h *scheme.Hash) { h.Seed = g.Uint32() },
		func(h *scheme.Hash) { h.Precisions = map[string]int{"c0": 1 + g.IntN(38)} },
		func(h *scheme.Hash) { h.Serial = true },
		func(h *scheme.Hash) { h.Picodata.LegacyDoubles = true },
		func(h *scheme.Hash) { h.Picodata.BinaryDecimals = true },
		func(h *scheme.Hash) { h.Picodata.OffsetMinutes = map[string]int{"c0": g.IntN(1200) - 600} },
	} {
		changed := h
		change(&changed)
		if _, err := changed.Bind(record.Schema()); err == nil && g.IntN(3) == 0 {
			h = changed
		}
	}
	return h
}

func TestEveryTypeUnderEverySystem(t *testing.T) {
	var outcomes []outcome
	for _, system := range append(scheme.Systems(), "") {
		types := typesThatBind(like(system, 1))
		lists := sequence(len(types), func(i int) []arrow.DataType { return types[i : i+1] })
		if system != scheme.Iceberg && system != scheme.Kafka {
			g := arrowgen.New(uint64(len(outcomes)))
			lists = append(lists, sequence(15, func(int) []arrow.DataType {
				return sequence(2+g.IntN(3), func(int) arrow.DataType { return arrowgen.Pick(g, types...) })
			})...)
		}
		for _, keys := range thinned(lists) {
			g := generator(t, 3000+len(outcomes))
			record := randomRecord(t, g, arrowgen.Pick(g, 100, 150, 200, 1100), keys...)
			outcomes = append(outcomes, singleKeyOutcomes(t, randomLike(g, system, record), record)...)
		}
	}
	wantOutcomes(t, outcomes)
}

func TestRangesOverEveryLayout(t *testing.T) {
	types := typesThatBind(scheme.Range{
		Keys: []scheme.SortKey{{Column: "k0"}}, Boundaries: must(scheme.BoundariesOf([]arrow.DataType{arrow.Null}))(t),
	})
	var outcomes []outcome
	for i, first := range thinned(slices.Concat(types, types)) {
		g := generator(t, 4000+i)
		keys := append([]arrow.DataType{first}, sequence(i%3, func(int) arrow.DataType { return arrowgen.Pick(g, types...) })...)
		record := randomRecord(t, g, 100+g.IntN(400), keys...)
		rule := randomRange(t, g, record, len(keys)).(scheme.Range)
		rule.UpperInclusive = g.IntN(2) == 0
		outcomes = append(outcomes, singleKeyOutcome(t, rule, record))
	}
	wantOutcomes(t, outcomes)
}

func TestSparkRangeKeepsEqualsBelow(t *testing.T) {
	ascending := rangeOver(t, scheme.SortKey{}, int64s, 4, 8)
	descending := rangeOver(t, scheme.SortKey{Descending: true}, int64s, 9, 5)
	ascending.UpperInclusive, descending.UpperInclusive = true, true
	record := integers(12, func(i int) int64 { return int64(i + 1) })
	forEach(t, func(s *subject) {
		s.wantIDs(ascending, record, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2)
		s.wantIDs(descending, record, 2, 2, 2, 2, 1, 1, 1, 1, 0, 0, 0, 0)
	})
}

func TestMappedSchemesMoveOnce(t *testing.T) {
	mapped := func(makeScheme schemeMaker) schemeMaker {
		return func(t *testing.T, g arrowgen.Generator, record arrow.RecordBatch, keys int) scheme.Scheme {
			rule := makeScheme(t, g, record, keys)
			owners := sequence(must(rule.Bind(record.Schema()))(t).Partitions, func(int) placement.Worker {
				return placement.Worker(10 * g.IntN(arrowgen.Pick(g, 3, 2000)))
			})
			return scheme.Mapped{Scheme: rule, Mapping: must(placement.New(owners))(t)}
		}
	}
	kafka := func(_ *testing.T, g arrowgen.Generator, record arrow.RecordBatch, _ int) scheme.Scheme {
		return scheme.Hash{Keys: []string{record.ColumnName(0)}, Partitions: randomPartitions(g), Like: scheme.Kafka}
	}
	keys := []arrow.DataType{int64s, arrow.BinaryTypes.String, codedAs(arrow.PrimitiveTypes.Int8, int64s)}
	runTrials(t, sequence(scaled(12), func(i int) trial {
		makeScheme := []schemeMaker{randomHash, randomRange, randomRoundRobin, kafka}[i%4]
		return newTrial(t, generator(t, 5000+i), 1500, keys[i%3:][:1], keys[:2], mapped(makeScheme))
	}))
}
