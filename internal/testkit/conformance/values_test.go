package conformance

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/internal/testkit/vectors"
	"github.com/cleave-go/cleave/scheme"
)

func terms(t testing.TB, text string) scheme.Composed { return must(scheme.ParseTerms(text))(t) }

// tuplesOf returns each row's tuple.
func (s *subject) tuplesOf(rule scheme.Scheme, record arrow.RecordBatch) [][]any {
	s.Helper()
	p := must(s.engine.New(rule, record.Schema()))(s)
	defer p.Close()
	ids := must(onBatch(s, record, s.engine.DownloadIDs, func(b *batch.Batch) (*batch.IDs, error) {
		return p.RouteBatch(s.Context(), b)
	}))(s)
	defer ids.Release()
	return sequence(ids.Rows, func(row int) []any { return ids.Tuple(int(ids.Values()[row])) })
}

// spelt tells any two values apart, but for NaNs.
func spelt(tuple []any) string { return fmt.Sprintf("%T %#[1]v", tuple[0]) }

func TestValuesOfEveryType(t *testing.T) {
	var outcomes []outcome
	for _, width := range []int{0, 1, 3, 1000, math.MaxInt32} {
		for _, dataType := range thinned(typesThatBind(scheme.Value{Key: "k0", Truncate: width})) {
			record := randomRecord(t, generator(t, 14_000+len(outcomes)), 120, dataType)
			outcomes = append(outcomes, singleKeyOutcomes(t, scheme.Value{Key: "c0", Truncate: width}, record)...)
		}
	}
	wantOutcomes(t, outcomes)
}

func TestATupleHasTheColumnsOwnValue(t *testing.T) {
	var records []arrow.RecordBatch
	for i, dataType := range thinned(typesThatBind(scheme.Value{Key: "k0"})) {
		record := randomRecord(t, generator(t, 14_500+i), 30, dataType)
		outcomes := singleKeyOutcomes(t, scheme.Value{Key: "c0"}, record)
		if last := outcomes[len(outcomes)-1]; last.cause == nil {
			records = append(records, last.record)
		}
	}
	forEachMachine(t, func(s *subject) {
		for _, record := range records {
			for row, got := range s.tuplesOf(scheme.Value{Key: "c0"}, record) {
				want := reference.Key(record, []int{0}, row)
				if bothNaN := fmt.Sprint(got, want) == "[NaN] [NaN]"; spelt(got) != spelt(want) && !bothNaN {
					s.Fatalf("%s, row %d: got %s, want %s", record.Schema(), row, spelt(got), spelt(want))
				}
			}
		}
	})
}

func TestValuesComposeWithEveryTerm(t *testing.T) {
	stamps, text := arrow.FixedWidthTypes.Timestamp_us, arrow.BinaryTypes.String
	var outcomes []outcome
	for i, rule := range []scheme.Scheme{
		terms(t, "day(c0), bucket(4, c1), truncate(1, c2)"),
		terms(t, "c3, hour(c0), void(c1), hash(3, c1, c2), truncate(1000000007, c1), c3"),
		scheme.Composed{scheme.Value{Key: "c3"}, rangeOver(t, scheme.SortKey{Column: "c1"}, int64s, 0), like(scheme.Picodata, 3)},
		terms(t, "hour(c0), day(c0), month(c0), year(c0), bucket(16, c1)"), // too many for the digits of a label
		terms(t, "bucket(100000, c1), bucket(100000, c2), day(c0)"),
	} {
		record := randomRecord(t, generator(t, 14_700+i), 300, stamps, int64s, text, arrow.FixedWidthTypes.Boolean)
		fields := append(record.Schema().Fields(), arrow.Field{Name: "k0", Type: int64s, Nullable: true})
		record = array.NewRecordBatch(arrow.NewSchema(fields, nil), append(slices.Clone(record.Columns()), record.Column(1)), 300)
		t.Cleanup(record.Release)
		outcomes = append(outcomes, singleKeyOutcomes(t, rule, record)...)
	}
	wantOutcomes(t, outcomes)
}

func TestFieldsWithinStructs(t *testing.T) {
	field := func(name string, dataType arrow.DataType) arrow.Field {
		return arrow.Field{Name: name, Type: dataType, Nullable: true}
	}
	text := arrow.BinaryTypes.String
	inner := arrow.StructOf(field("flag", arrow.FixedWidthTypes.Boolean), field("date", arrow.FixedWidthTypes.Date32))
	outer := arrow.StructOf(
		field("list", arrow.ListOf(int64s)), field("n", int64s), field("text", text), field("in", inner),
		field("coded", codedAs(arrow.PrimitiveTypes.Int8, text)), field("view", arrow.BinaryTypes.StringView),
		field("runs", arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, int64s)), field("uuid", arrowgen.UUID),
	)
	var outcomes []outcome
	for i, text := range []string{
		"c1.n", "c1.text", "c1.coded", "c1.view", "c1.runs", "c1.uuid", "c1.in.flag", "month(c1.in.date)",
		"bucket(8, c1.n)", "bucket(8, c1.text)", "bucket(8, c1.coded)", "bucket(8, c1.in.date), bucket(3, c1.uuid)",
		"year(c1.in.date), truncate(2, c1.text), c0",
	} {
		for seed := range 3 {
			record := randomRecord(t, generator(t, 14_800+3*i+seed), 150, int64s, outer)
			outcomes = append(outcomes, singleKeyOutcomes(t, terms(t, text), record)...)
		}
	}
	wantOutcomes(t, thinned(outcomes))
}

func TestEqualValuesShareAPartition(t *testing.T) {
	text := arrow.BinaryTypes.String
	floats := bufferOf[uint64](0x7FF8000000000000, 0xFFF8000000000000, 0x7FF0000000000001, 0, 1<<63)
	forEach(t, func(s *subject) {
		rule := scheme.Value{Key: "k0"}
		want := must(s.tryLabels(rule, column(s, "utf8", "a", "", nil, "a", nil)))(s)
		for _, data := range []arrow.ArrayData{
			coded(fromJSON(s, text, `["a", null, "unused", "", "a", null]`), 4, 3, 1, 0, 5),
			fromJSON(s, arrow.BinaryTypes.StringView, `["a", "", null, "a", null]`),
			fromJSON(s, arrow.BinaryTypes.LargeString, `["a", "", null, "a", null]`),
			fromJSON(s, arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int16, text), `["a", "", null, "a", null]`),
		} {
			s.wantLabels(rule, recordOf(data), want...)
			parts := must(s.tryPartition(rule, recordOf(data)))(s)
			if parts.Release(); parts.Len() != 3 {
				s.Errorf("%s: %d partitions, want 3", data.DataType(), parts.Len())
			}
		}
		ids := s.route(rule, recordOf(array.NewData(float64s, 5, []*memory.Buffer{nil, floats}, nil, 0, 0)))
		if ids[0] != ids[1] || ids[0] != ids[2] || ids[3] == ids[4] || slices.Max(ids) != 2 {
			s.Errorf("three NaNs, 0.0 and -0.0 have the ids %v", ids)
		}
	})
}

// Each string differs from another in just its length or in one byte, at every place where a word ends.
func TestStringsThatAlmostMatch(t *testing.T) {
	var values []any
	for size := range 70 {
		zeros := strings.Repeat("\x00", size)
		values = append(values, zeros, zeros+"\x01", "\x01"+zeros+"\x00", zeros[:size/2]+"\x02"+zeros[size/2:])
	}
	values = append(values, values...)
	wantOutcomes(t, singleKeyOutcomes(t, scheme.Value{Key: "k0"}, column(t, "utf8", values...)))
}

// There are more values than the first table on a GPU holds, among enough rows for several threads.
func TestManyValuesAreInTheOrderOfTheirLabels(t *testing.T) {
	const rows, distinct = 50_000, 9000
	value := func(row int) int64 { return int64(row*7%distinct) << 33 }
	entries := fromJSON(t, int64s, strings.ReplaceAll(fmt.Sprint(sequence(distinct+50, value)), " ", ","))
	rule, known := scheme.Value{Key: "k0"}, answers{}
	records := []arrow.RecordBatch{
		integers(rows, value), recordOf(coded(entries, sequence(rows, func(row int) int32 { return int32(row % (distinct + 50)) })...)),
	}
	forEachMachine(t, func(s *subject) {
		for trial, record := range records {
			parts := must(s.tryPartition(rule, record))(s)
			if parts.Len() != distinct || !slices.IsSorted(parts.Slots) {
				s.Fatalf("%d partitions, with the labels %.9v", parts.Len(), parts.Slots)
			}
			idOf := map[any]uint32{}
			for id := range distinct {
				idOf[parts.Tuple(id)[0]] = uint32(id)
			}
			ids := sequence(rows, func(row int) uint32 { return idOf[reference.Key(record, []int{0}, row)[0]] })
			s.verify(known, trial, record, ids, parts)
		}
	})
}

func TestEveryResultHasTheTuples(t *testing.T) {
	record := vectors.Record(t, []string{"date32", "int64", "utf8"}, []any{"17486", "34", "iceberg"})
	day, bucket := arrow.Date32(17486), int32(3) // as in Iceberg's specification
	forEachMachine(t, func(s *subject) {
		for text, want := range map[string][]any{
			"day(k0), bucket(16, k1), truncate(3, k2)": {day, bucket, "ice"},
			"day(k0), bucket(16, k1), void(k2)":        {day, bucket, nil},
			"month(k0)":                                {int32(574)},
			"bucket(1, k1), hash(1, k2)":               {int32(0), int64(0)},
		} {
			p := must(s.engine.New(terms(s, text), record.Schema()))(s)
			b := must(s.batchOf(record))(s)
			ids, parts := must(p.RouteBatch(s.Context(), b))(s), must(p.PartitionBatch(s.Context(), b))(s)
			moved, packed := must(s.engine.MoveBatch(s.Context(), b, ids))(s), must(p.PartitionPacked(s.Context(), b))(s)
			repacked := must(s.engine.PackParts(s.Context(), parts))(s)
			key := must(p.Plan().Tuple(reference.KeyOf(p.Plan(), record, 0)...))(s)
			for _, got := range [][]any{key, ids.Tuple(0), parts.Tuple(0), moved.Tuple(0), packed.Tuple(0), repacked.Tuple(0)} {
				if !reflect.DeepEqual(got, want) {
					s.Errorf("%s: got %#v, want %#v", text, got, want)
				}
			}
			for _, held := range []interface{ Release() }{b, ids, parts, moved, packed, repacked} {
				held.Release()
			}
			s.check(p.Close())
		}
	})
}

func TestNoRowsHaveNoValues(t *testing.T) {
	forEach(t, func(s *subject) {
		parts := must(s.tryPartition(terms(s, "k0, bucket(4, k0)"), column(s, "utf8")))(s)
		if parts.Release(); parts.Len() != 0 {
			s.Errorf("%d partitions", parts.Len())
		}
	})
}

func TestACollisionOfLabelsIsAnError(t *testing.T) {
	a, b := vectors.Colliding[0], vectors.Colliding[1]
	values := slices.Repeat([]any{a}, 35_000) // so that two threads each see only one
	values[len(values)-1] = b
	copy(values[16_000:len(values)-1], make([]any, len(values)))
	records := []arrow.RecordBatch{column(t, "utf8", a, b), column(t, "utf8", values...)}
	forEach(t, func(s *subject) {
		for _, record := range records {
			_, err := s.tryPartition(scheme.Value{Key: "k0"}, record)
			if !errors.Is(err, scheme.ErrCollision) || !strings.Contains(err.Error(), a) || !strings.Contains(err.Error(), b) {
				s.Errorf("got %v", err)
			}
		}
		if ids := s.route(terms(s, "k0, void(k0), k0"), records[0]); ids[0] == ids[1] {
			s.Error("with more terms, the two share a partition")
		}
	})
}

func TestTheFirstFaultUnderAnyTermIsBlamed(t *testing.T) {
	times := fromJSON(t, arrow.FixedWidthTypes.Timestamp_s, `[0, 0, 9000000000000000, 0]`)
	forEach(t, func(s *subject) {
		for _, c := range []struct {
			terms, column string
			tooWide, row  int
		}{{"hour(k0), k1", "k1", 1, 1}, {"k1, hour(k0)", "k0", 3, 2}, {"k1, hour(k0)", "k1", 2, 2}, {"hour(k0), k1", "k0", 2, 2}} {
			words := make([]uint64, 4*4)
			words[4*c.tooWide+2] = 1
			decimals := array.NewData(&arrow.Decimal256Type{Precision: 38}, 4, []*memory.Buffer{nil, bufferOf(words...)}, nil, 0, 0)
			_, err := s.tryLabels(terms(s, c.terms), recordOf(times, decimals))
			if fault, ok := errors.AsType[*batch.ColumnError](err); !ok || fault.Column != c.column || fault.Row != c.row {
				s.Errorf("%+v: got %v", c, err)
			}
		}
	})
}

func TestTheCostOfValuesOnADeviceDoesNotGrowWithThem(t *testing.T) {
	e := openCounted(t)
	var costs []cost
	for _, distinct := range []int{2, 1000} {
		b := must(e.Upload(t.Context(), integers(5000, func(row int) int64 { return int64(row % distinct) })))(t)
		p := must(e.New(terms(t, "bucket(4, k0), k0"), b.Schema))(t)
		costs = append(costs, costOf(t, func() (*batch.Parts, error) { return p.PartitionBatch(t.Context(), b) }))
		b.Release()
	}
	if costs[0] != costs[1] || costs[0].launches > 9 || costs[0].waits > 7 {
		t.Errorf("2 values and 1,000 cost %+v", costs)
	}
}
