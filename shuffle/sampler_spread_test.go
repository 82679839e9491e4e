package shuffle_test

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/internal/workload"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

func sampleFor(t testing.TB, h scheme.Hash, records ...arrow.RecordBatch) *shuffle.Sampler {
	t.Helper()
	sampler, err := shuffle.NewSampler(records[0].Schema(), shuffle.SamplerOptions{Hash: &h})
	check(t, err)
	for _, record := range records {
		check(t, sampler.Add(record))
	}
	return sampler
}

func spreadOf(t testing.TB, h scheme.Hash, records ...arrow.RecordBatch) (scheme.Spread, shuffle.Forecast) {
	t.Helper()
	spread, forecast, err := sampleFor(t, h, records...).Spread()
	check(t, err)
	return spread, forecast
}

func TestZipfKeysComeOutEvenFromMergedSamples(t *testing.T) {
	facts := workload.SkewedJoins[0].Facts
	facts.Rows = 200_000
	mine, theirs := facts.Batch(0), facts.Batch(1)
	merged, message := sampleFor(t, hashInto(256), mine), must(sampleFor(t, hashInto(256), theirs).MarshalBinary())
	check(t, merged.Merge(must(shuffle.ParseSampler(message, mine.Schema()))))
	spread, forecast, err := merged.Spread()
	check(t, err)

	facts.Rows = 1 << 20
	unseen := facts.Batch(2)
	plain, even := skewOf(rowsByPartition(spread.Hash, unseen)), skewOf(rowsByPartition(spread, unseen))
	if even > 1.3 || !forecast.Pays() || math.Abs(forecast.PlainSkew/plain-1) > 0.05 || math.Abs(forecast.SpreadSkew-even) > 0.15 {
		t.Errorf("the skew is %.2f, and %.2f if spread; the forecast was %.2f and %.2f", plain, even, forecast.PlainSkew, forecast.SpreadSkew)
	}
	for rank, key := range forecast.Heavy[:5] {
		if !reflect.DeepEqual(key.Values, []any{int64(rank)}) {
			t.Errorf("heavy key %d is %v", rank, key)
		}
	}
}

func TestSpreadingDoesNotPayWithoutSkew(t *testing.T) {
	for _, rows := range []int{0, 1, 50, 100_000} {
		spread, forecast := spreadOf(t, hashInto(16), recordOf(ints(rows, scrambled)))
		if len(spread.Hot) > 0 || len(forecast.Heavy) > 0 || forecast.Pays() {
			t.Errorf("%d distinct keys give %+v and %+v", rows, spread, forecast)
		}
	}
}

func TestOneKeyAloneGetsEveryPartition(t *testing.T) {
	for _, h := range []scheme.Hash{hashInto(7), {Keys: []string{"key"}, Partitions: 7, Like: scheme.Iceberg}} {
		record := recordOf(array.MakeArrayOfNull(memory.DefaultAllocator, int64Type, 700))
		spread, forecast := spreadOf(t, h, record)
		if rows := rowsByPartition(spread, record)[:7]; skewOf(rows) > 1.05 || !reflect.DeepEqual(forecast.Heavy[0].Values, []any{nil}) {
			t.Errorf("%q: the rows are %v, and the heavy keys %v", h.Like, rows, forecast.Heavy)
		}
	}
}

// Every type is sampled as the hash reads it, and a key's values lead back to the key.
func TestHeavyKeysOfEveryTypeHaveValues(t *testing.T) {
	for seed, dataType := range slices.Concat(arrowgen.FlatTypes, arrowgen.OtherTypes) {
		record, h := arrowgen.New(uint64(seed)).Record(20, dataType), scheme.Hash{Keys: []string{"c0"}, Partitions: 4}
		plan, err := h.Bind(record.Schema())
		if err != nil {
			continue
		}
		for row := range record.NumRows() {
			copies := slices.Repeat([]arrow.RecordBatch{record.NewSlice(row, row+1)}, 4)
			want := must(plan.Hash(reference.Key(record, []int{0}, int(row))...))
			spread, forecast := spreadOf(t, h, copies...)
			heavy := forecast.Heavy
			if !routing.Of(plan).Terms[0].Keys[0].Type.Nested() {
				_, ofRange := sample(t, shuffle.SamplerOptions{Keys: []scheme.SortKey{{Column: "c0"}}, Partitions: 4}, copies...).Range()
				heavy = append(heavy, ofRange[0])
			}
			for _, key := range heavy {
				if got, err := plan.Hash(key.Values...); got != want || spread.Hot[0].Hash != want || key.Rows != 4 {
					t.Fatalf("%s, row %d: the heavy key is %v, with the values %#v: %v", dataType, row, key, key.Values, err)
				}
			}
		}
	}
}

func TestValuesHaveArrowsOwnTypes(t *testing.T) {
	for _, c := range []struct {
		dataType arrow.DataType
		json     string
		want     any
	}{
		{arrow.PrimitiveTypes.Int16, `-3`, int16(-3)},
		{arrow.PrimitiveTypes.Uint32, `4000000000`, uint32(4e9)},
		{arrow.PrimitiveTypes.Float32, `1.5`, float32(1.5)},
		{arrow.PrimitiveTypes.Date32, `"1970-01-03"`, arrow.Date32(2)},
		{arrow.FixedWidthTypes.Timestamp_s, `60`, arrow.Timestamp(60)},
		{&arrow.Decimal128Type{Precision: 9, Scale: 2}, `"-1.25"`, decimal128.FromI64(-125)},
		{&arrow.DictionaryType{IndexType: int64Type, ValueType: arrow.BinaryTypes.String}, `"Oslo"`, "Oslo"},
		{arrow.BinaryTypes.Binary, `""`, []byte{}},
		{arrow.ListOf(arrow.FixedWidthTypes.Boolean), `[true, null]`, []any{true, nil}},
	} {
		_, forecast := spreadOf(t, hashInto(4), recordOf(fromJSON(t, c.dataType, "["+c.json+","+c.json+"]")))
		if got := forecast.Heavy[0].Values; !reflect.DeepEqual(got, []any{c.want}) {
			t.Errorf("%s: got %#v, want %#v", c.dataType, got, c.want)
		}
	}
}

func TestKeysAreToldApartAsTheHashDoes(t *testing.T) {
	b := array.NewFloat64Builder(memory.DefaultAllocator)
	b.AppendValues(slices.Repeat([]float64{0, math.Copysign(0, -1), math.NaN(), -math.NaN()}, 50), nil)
	record := recordOf(b.NewArray())
	for like, want := range map[scheme.System]int{"": 2, scheme.Kafka: 3} { // Java keeps the sign of zero
		if _, forecast := spreadOf(t, scheme.Hash{Keys: []string{"key"}, Partitions: 8, Like: like}, record); len(forecast.Heavy) != want {
			t.Errorf("%q: the heavy keys are %v", like, forecast.Heavy)
		}
	}
}

func TestLongKeysAreSpreadButHaveNoValues(t *testing.T) {
	start := strings.Repeat("é", 5000)
	record := recordOf(texts(400, func(i int) string { return fmt.Sprint(start, i%2*i) }))
	spread, forecast := spreadOf(t, hashInto(4), record)
	heavy := forecast.Heavy
	if len(heavy) != 1 || heavy[0].Values != nil || heavy[0].Key != `key="`+start[:64]+`"...` || skewOf(rowsByPartition(spread, record)) > 1.2 {
		t.Errorf("the heavy keys are %#v, and the rows %v", heavy, rowsByPartition(spread, record))
	}
	if _, heavy = sample(t, shuffle.SamplerOptions{Partitions: 4, MaxBytes: 1 << 16}, record).Range(); heavy[0].Values != nil {
		t.Error("a key that was cut for a range has values")
	}
}

func TestSamplesForDifferentPurposesDoNotMix(t *testing.T) {
	record, h := recordOf(ints(5, ascending)), hashInto(4)
	ofRange, ofHash := sample(t, shuffle.SamplerOptions{Partitions: 4}, record), sampleFor(t, h, record)
	_, _, spreadErr := ofRange.Spread()
	_, bothErr := shuffle.NewSampler(record.Schema(), shuffle.SamplerOptions{Keys: byKey, Partitions: 4, Hash: &h})
	noRange, _ := ofHash.Range()
	seeded := scheme.Hash{Keys: h.Keys, Partitions: 4, Seed: 1}
	for i, err := range []error{
		spreadErr, bothErr, scheme.Validate(noRange), ofHash.Merge(ofRange), ofRange.Merge(ofHash),
		ofHash.Merge(sampleFor(t, seeded, record)), ofHash.Merge(sampleFor(t, h, recordOf(texts(1, strconv.Itoa)))),
	} {
		if !errors.Is(err, scheme.ErrInvalid) {
			t.Errorf("case %d: %v", i, err)
		}
	}
}

func FuzzParseHashSampler(f *testing.F) {
	record := recordOf(texts(12, func(i int) string { return fmt.Sprint(i % 2) }), lists(12, func(int) int { return 0 }))
	good := must(sampleFor(f, scheme.Hash{Keys: []string{"key", "b"}, Partitions: 3}, record).MarshalBinary())
	f.Add(good[:len(good)-4])
	f.Fuzz(func(t *testing.T, body []byte) {
		if s, err := shuffle.ParseSampler(sealed(body), record.Schema()); err == nil {
			check(t, s.Add(record))
			if spread, _, err := s.Spread(); err == nil {
				check(t, scheme.Validate(spread))
			}
		}
	})
}
