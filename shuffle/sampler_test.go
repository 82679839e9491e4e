package shuffle_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

var byKey = []scheme.SortKey{{Column: "key"}}

func sample(t testing.TB, options shuffle.SamplerOptions, records ...arrow.RecordBatch) *shuffle.Sampler {
	t.Helper()
	if options.Keys == nil {
		options.Keys = byKey
	}
	s := must(shuffle.NewSampler(records[0].Schema(), options))
	for _, record := range records {
		check(t, s.Add(record))
	}
	return s
}

// sizes partitions the records by the sampler's boundaries.
func sizes(t *testing.T, s *shuffle.Sampler, records ...arrow.RecordBatch) []int {
	t.Helper()
	r, _ := s.Range()
	p := must(cleave.New(r, records[0].Schema()))
	rows := make([]int, p.Plan().Partitions)
	for _, record := range records {
		for _, id := range must(p.Route(t.Context(), record)).Values() {
			rows[id]++
		}
	}
	return rows
}

func wantEven(t *testing.T, rows []int, limit float64) {
	t.Helper()
	total := 0
	for _, n := range rows {
		total += n
	}
	if skew := float64(slices.Max(rows)*len(rows)) / float64(total); skew > limit {
		t.Errorf("the largest partition is %.3f times the mean, want at most %v", skew, limit)
	}
}

func inBatches(record arrow.RecordBatch, rows int64) (batches []arrow.RecordBatch) {
	for from := int64(0); from < record.NumRows(); from += rows {
		batches = append(batches, record.NewSlice(from, min(from+rows, record.NumRows())))
	}
	return batches
}

func ascending(i int) int64 { return int64(i) }
func scrambled(i int) int64 { return int64(uint64(i) * 0x9E3779B97F4A7C15) }

func TestSmallInputsAreCutExactly(t *testing.T) {
	grid := recordOf(ints(10, func(i int) int64 { return int64(i % 2) }),
		ints(10, func(i int) int64 { return int64(i / 2) }))
	floats := recordOf(fromJSON(t, arrow.PrimitiveTypes.Float64, `[1, "NaN", null, -2, 7, null, 0, "-Inf"]`))
	decimals := recordOf(fromJSON(t, &arrow.Decimal128Type{Precision: 38}, `["1e30", "-1", "5", "-1e30"]`))
	for name, c := range map[string]struct {
		keys       []scheme.SortKey
		records    []arrow.RecordBatch
		boundaries string
		sizes      []int
	}{
		"sorted batches": {
			byKey, inBatches(recordOf(ints(100, ascending)), 10), `[["25"],["50"],["75"]]`,
			[]int{25, 25, 25, 25},
		},
		"grid": {
			[]scheme.SortKey{{Column: "key"}, {Column: "b"}},
			[]arrow.RecordBatch{grid},
			`[["0","2"],["0","4"],["1","1"],["1","3"]]`,
			[]int{2, 2, 2, 2, 2},
		},
		"descending, nulls first": {
			[]scheme.SortKey{{Column: "key", Descending: true, Nulls: scheme.NullsFirst}},
			[]arrow.RecordBatch{floats},
			`[["NaN"],["1"],["-2"]]`,
			[]int{2, 2, 2, 2},
		},
		"wide decimals": {byKey, []arrow.RecordBatch{decimals}, `[["5"]]`, []int{2, 2}},
		"equal keys": {
			byKey,
			[]arrow.RecordBatch{recordOf(ints(9, func(int) int64 { return 7 }))},
			`[["7"],["7"]]`,
			[]int{0, 0, 9},
		},
		"few keys": {byKey, []arrow.RecordBatch{recordOf(ints(2, ascending))}, `[["1"],["1"]]`, []int{1, 0, 1}},
		"no rows":  {byKey, []arrow.RecordBatch{recordOf(ints(0, ascending))}, `[[null],[null]]`, []int{0, 0, 0}},
	} {
		s := sample(t, shuffle.SamplerOptions{Keys: c.keys, Partitions: len(c.sizes)}, c.records...)
		r, _ := s.Range()
		if text := string(must(r.MarshalJSON())); !s.Exact() || !strings.Contains(text, c.boundaries) {
			t.Errorf("%s: exact %v, scheme %s, want the boundaries %s", name, s.Exact(), text, c.boundaries)
		}
		if got := sizes(t, s, c.records...); !slices.Equal(got, c.sizes) {
			t.Errorf("%s: sizes %v, want %v", name, got, c.sizes)
		}
	}
}

func TestDistinctKeysAreCutEvenly(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes millions of rows")
	}
	for seed, key := range []func(int) int64{ascending, scrambled} {
		record := recordOf(ints(6<<20, key))
		s := sample(t, shuffle.SamplerOptions{Partitions: 256, Seed: uint64(seed)}, inBatches(record, 100_000)...)
		if s.Exact() || s.Rows() != record.NumRows() {
			t.Errorf("exact %v after %d of %d rows", s.Exact(), s.Rows(), record.NumRows())
		}
		wantEven(t, sizes(t, s, record), 1.15)
	}
}

func TestMergedWorkersWeighByTheirRows(t *testing.T) {
	all := recordOf(ints(600_000, ascending))
	options := shuffle.SamplerOptions{Partitions: 16}
	merged := sample(t, options, all.NewSlice(0, 50_000))
	for _, part := range []arrow.RecordBatch{all.NewSlice(50_000, 540_000), all.NewSlice(540_000, 600_000)} {
		sent := must(sample(t, options, part).MarshalBinary())
		check(t, merged.Merge(must(shuffle.ParseSampler(sent, all.Schema()))))
	}
	if merged.Rows() != all.NumRows() {
		t.Errorf("%d rows, want %d", merged.Rows(), all.NumRows())
	}
	wantEven(t, sizes(t, merged, all), 1.1)

	other := sample(t, options, recordOf(texts(1, func(int) string { return "" })))
	if err := merged.Merge(other); !errors.Is(err, scheme.ErrInvalid) {
		t.Errorf("merging another key type: %v", err)
	}
}

func TestTheSampleDependsOnTheSeedAndTheRowsAlone(t *testing.T) {
	record := recordOf(ints(50_000, scrambled))
	options := shuffle.SamplerOptions{Partitions: 4, Seed: 1, MaxBytes: 1 << 14}
	want := must(sample(t, options, record).MarshalBinary())

	s := sample(t, options, record.NewSlice(0, 0))
	for _, part := range inBatches(record, 777) {
		s = must(shuffle.ParseSampler(must(s.MarshalBinary()), record.Schema()))
		check(t, s.Add(part))
	}
	if !bytes.Equal(must(s.MarshalBinary()), want) {
		t.Error("batching and restoring changed the sample")
	}
	options.Seed++
	if slices.Equal(sizes(t, s, record), sizes(t, sample(t, options, record), record)) {
		t.Error("another seed gave the same partitions")
	}
}

func TestHeavyKeysAreNamedAndTheRestShareThePartitions(t *testing.T) {
	record := recordOf(texts(200_000, func(i int) string {
		switch {
		case i%2 == 0:
			return "the\tsame"
		case i%10 == 1:
			return "5"
		}
		return fmt.Sprint(i * 7)
	}))
	s := sample(t, shuffle.SamplerOptions{Partitions: 22}, record)
	_, heavy := s.Range()
	if len(heavy) != 2 || heavy[0].Key != `key="the\tsame"` || heavy[1].Key != `key="5"` ||
		math.Abs(heavy[0].Share-0.5) > 0.01 || math.Abs(float64(heavy[1].Rows)-20_000) > 1000 {
		t.Errorf("heavy keys %v", heavy)
	}
	rows := sizes(t, s, record)
	slices.Sort(rows)
	if light := rows[:20]; light[0] < 4000*0.4 || light[19] > 4000*1.1 {
		t.Errorf("80,000 light rows in 20 partitions have the sizes %v", light)
	}
}

func TestLongKeysStayWithinTheByteBound(t *testing.T) {
	record := recordOf(texts(20_000, func(i int) string {
		padding := 100
		if i%1000 == 0 {
			padding = 1 << 18
		}
		return fmt.Sprintf("https://example.org/%x%s", uint64(scrambled(i)), strings.Repeat("é", padding))
	}))
	s := sample(t, shuffle.SamplerOptions{Partitions: 8, MaxBytes: 1 << 19}, record)
	if size := len(must(s.MarshalBinary())); size > 1<<19 {
		t.Errorf("the sample takes %d bytes", size)
	}
	wantEven(t, sizes(t, s, record), 1.3)
}

func TestManyPartitions(t *testing.T) {
	record := recordOf(ints(200_000, scrambled))
	wantEven(t, sizes(t, sample(t, shuffle.SamplerOptions{Partitions: 100_000}, record), record), 1)

	_, err := shuffle.NewSampler(record.Schema(), shuffle.SamplerOptions{
		Keys: byKey, Partitions: 100_000,
		MaxBytes: 1 << 20,
	})
	if !errors.Is(err, scheme.ErrLimit) {
		t.Errorf("a sample too small for its partitions: %v", err)
	}
}

func sealed(body []byte) []byte {
	return binary.LittleEndian.AppendUint32(slices.Clone(body), crc32.ChecksumIEEE(body))
}

func TestBadSamplesAreRefused(t *testing.T) {
	record := recordOf(ints(5, ascending))
	good := must(sample(t, shuffle.SamplerOptions{Partitions: 2}, record).MarshalBinary())
	body := good[:len(good)-4]
	edited := func(from, to string) []byte { return sealed(bytes.Replace(body, []byte(from), []byte(to), 1)) }
	bad := [][]byte{
		edited(`"version":1`, `"version":2`), edited(`"rows":5`, `"rows":4`), edited(`"rate":1`, `"rate":0`),
		edited("\n\x09", "\n\x08"), sealed(body[:len(body)-1]),
	}
	for i := range good {
		flipped := slices.Clone(good)
		flipped[i] ^= 1
		bad = append(bad, good[:i], flipped)
	}
	for _, data := range bad {
		if _, err := shuffle.ParseSampler(data, record.Schema()); !errors.Is(err, shuffle.ErrBadSample) {
			t.Errorf("%q: %v", data, err)
		}
	}
	if _, err := shuffle.ParseSampler(good, schemaOf(arrow.PrimitiveTypes.Uint64)); !errors.Is(err, scheme.ErrType) {
		t.Errorf("another key type: %v", err)
	}
}

func FuzzParseSampler(f *testing.F) {
	record := recordOf(texts(9, func(i int) string { return fmt.Sprint(i % 4) }), ints(9, scrambled))
	options := shuffle.SamplerOptions{Keys: []scheme.SortKey{{Column: "key"}, {Column: "b"}}, Partitions: 3}
	good := must(sample(f, options, record).MarshalBinary())
	f.Add(good[:len(good)-4])
	f.Fuzz(func(t *testing.T, body []byte) {
		if s, err := shuffle.ParseSampler(sealed(body), record.Schema()); err == nil {
			check(t, s.Add(record))
			r, _ := s.Range()
			check(t, scheme.Validate(r))
		}
	})
}
