package scheme_test

import (
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/scheme/mongreldb"
)

var (
	bucket16     = scheme.Hash{Keys: []string{"b"}, Partitions: 16, Like: scheme.Iceberg}
	dayAndBucket = scheme.Composed{scheme.Time{Key: "a", Period: scheme.Day}, bucket16}
	micros       = arrow.FixedWidthTypes.Timestamp_us
)

// Iceberg's specification hashes 34 to 2017239379, which is bucket 3 of 16, and 2017-11-16 is day 17486.
func TestComposedLabelsAreTheDocumentedArithmetic(t *testing.T) {
	plan, day := must(dayAndBucket.Bind(schemaOf(micros, int64s))), time.Date(2017, 11, 16, 22, 31, 8, 0, time.UTC)
	for _, c := range []struct {
		key    []any
		label  scheme.Label
		values []scheme.Label
	}{
		{[]any{day, 34}, (1<<32+17486)*17 + 3, []scheme.Label{17486, 3}},
		{[]any{time.Unix(-1, 0), nil}, (1<<32-1)*17 + 16, []scheme.Label{-1, scheme.NullLabel}},
		{[]any{nil, 34}, (1<<33-1)*17 + 3, []scheme.Label{scheme.NullLabel, 3}},
	} {
		if label := must(plan.Locate(c.key...)); label != c.label || !slices.Equal(plan.Values(label), c.values) {
			t.Errorf("%v has the label %d, of %v", c.key, label, plan.Values(label))
		}
	}
	fixed := must(scheme.Composed{bucket16, scheme.RoundRobin{Partitions: 10}}.Bind(schemaOf(micros, int64s)))
	if id := must(fixed.Route(34)); id != 30 || fixed.Partitions != 170 || fixed.Fingerprint() != "" {
		t.Errorf("got partition %d of %d, and the fingerprint %q", id, fixed.Partitions, fixed.Fingerprint())
	}
}

func TestComposedTimesDivideTheLabelAndFailClosed(t *testing.T) {
	by := func(p scheme.Period) scheme.Time { return scheme.Time{Key: "a", Period: p} }
	plan := must(scheme.Composed{by(scheme.Month), by(scheme.Day), by(scheme.Hour), bucket16}.Bind(schemaOf(micros, int64s)))
	at := time.Date(2250, 1, 1, 0, 0, 0, 0, time.UTC)
	want := []scheme.Label{280 * 12, scheme.Label(at.Unix() / 86400), scheme.Label(at.Unix() / 3600), 3}
	if got := plan.Values(must(plan.Locate(at, at, at, 34))); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	_, err := plan.Locate(at, at, at.AddDate(9000, 0, 0), 34)
	wantError(t, "a far hour", err, scheme.ErrValue, "out of the reach")
	hours := slices.Repeat(scheme.Composed{by(scheme.Hour)}, 3)
	_, err = append(hours, scheme.RoundRobin{Partitions: 2}).Bind(schemaOf(micros))
	wantError(t, "three hours and a turn", err, scheme.ErrLimit, "62 bits")
	hour := int32(want[2])
	if got := must(must(hours.Bind(schemaOf(micros))).Tuple(at, at, at)); !slices.Equal(got, []any{hour, hour, hour}) {
		t.Errorf("three hours, which Iceberg allows, give %v", got)
	}
}

func TestComposedSlotsOfAMillisecondReachToday(t *testing.T) {
	byMillisecond := scheme.Mongrel{Partitioning: mongreldb.TimeRange{Interval: 1000}, Columns: map[mongreldb.ColumnID]string{0: "a"}}
	plan := must(scheme.Composed{byMillisecond, bucket16}.Bind(schemaOf(micros, int64s)))
	if got := plan.Values(must(plan.Locate(time.Unix(4e9, 0), 34))); !slices.Equal(got, []scheme.Label{4e12, 3}) {
		t.Errorf("got %v", got)
	}
}

func TestComposedFingerprints(t *testing.T) {
	schema := schemaOf(micros, int64s)
	of := func(s scheme.Scheme) string { return must(s.Bind(schema)).Fingerprint() }
	if of(scheme.Composed{bucket16}) != of(bucket16) {
		t.Error("one term differs from itself")
	}
	all := []string{of(bucket16), of(dayAndBucket), of(scheme.Composed{bucket16, dayAndBucket[0]}), of(scheme.Composed{bucket16, bucket16})}
	if slices.Sort(all); len(slices.Compact(all)) != 4 {
		t.Errorf("some of %q are equal", all)
	}
	if !must(dayAndBucket.Bind(schema)).Meets(must(dayAndBucket.Bind(schemaOf(arrow.FixedWidthTypes.Timestamp_ms, int32s)))) {
		t.Error("terms that meet one by one do not meet together")
	}
}

func TestComposedFiles(t *testing.T) {
	const text = `{"version":1,"kind":"composed","terms":[{"version":1,"kind":"time","key":"a","period":"day"},` +
		`{"version":1,"kind":"hash","keys":["b"],"partitions":16,"seed":0,"like":"iceberg"}]}`
	if got := string(must(json.Marshal(dayAndBucket))); got != text || !reflect.DeepEqual(must(scheme.Parse([]byte(text))), dayAndBucket) {
		t.Errorf("got %s", got)
	}
	for bad, words := range map[string]string{
		`{"version":1,"kind":"composed","terms":[]}`:             "no terms",
		`{"version":1,"kind":"composed","terms":[` + text + `]}`: `in "terms/0": invalid scheme: a term cannot be composed`,
		strings.Replace(text, `"day"`, `"week"`, 1):              "term 0",
		strings.Replace(text, `16`, `16,"PARTITIONS":8`, 1):      `unknown field "PARTITIONS"`,
	} {
		_, err := scheme.Parse([]byte(bad))
		wantError(t, bad, err, scheme.ErrInvalid, words)
	}
	wide := scheme.RoundRobin{Partitions: 1 << 16}
	_, err := scheme.Composed{wide, wide}.Bind(schemaOf())
	wantError(t, "2^32 partitions", err, scheme.ErrLimit, "4294967295")
}

// wrapped stands for another package's scheme, such as that of an earlier split.
type wrapped struct{ scheme.Scheme }

// Parse would refuse the JSON of these, so nothing may be split by them.
func TestAWrapperHidesNoNesting(t *testing.T) {
	mapped := wrapped{onto(like("", 1), 5)}
	for _, s := range []scheme.Scheme{
		scheme.Composed{mapped, bucket16}, scheme.Composed{wrapped{scheme.Composed{bucket16}}}, onto(mapped, 5),
	} {
		_, err := s.Bind(schemaOf(int64s, int64s))
		wantError(t, s, err, scheme.ErrInvalid, "mapped")
	}
	if s := throughJSON(scheme.Composed{wrapped{bucket16}}); !reflect.DeepEqual(s, scheme.Composed{bucket16}) {
		t.Errorf("got %v", s)
	}
}

func TestComposedLimitsItsKeys(t *testing.T) {
	half := scheme.Hash{Keys: slices.Repeat([]string{"a"}, 129), Partitions: 2}
	_, err := scheme.Composed{half, half}.Bind(schemaOf(int64s))
	wantError(t, "258 keys", err, scheme.ErrLimit, "256")
}

// Whatever room the other terms leave, a time term has its documented reach, and a key that it takes keeps its values and
// its order.
func TestComposedDigitsNeverOverflow(t *testing.T) {
	const year = 366 * 24 * 3600 * 1_000_000
	var terms []scheme.Scheme
	for _, period := range []scheme.Period{scheme.Year, scheme.Month, scheme.Day, scheme.Hour} {
		terms = append(terms, scheme.Time{Key: "a", Period: period})
	}
	for _, interval := range []mongreldb.Interval{1, 1000, 1 << 30, 1<<52 - 1, 1 << 52, math.MaxInt64} {
		terms = append(terms, mongrel(mongreldb.TimeRange{Interval: interval}))
	}
	times := []arrow.Timestamp{math.MinInt64, -300 * year, 140 * year, 300 * year, math.MaxInt64}
	for bit := range 63 {
		times = append(times, 1<<bit-1, 1<<bit, -1<<bit, -1<<bit-1)
	}
	slices.Sort(times)
	schema := schemaOf(micros, int64s)
	for _, term := range terms {
		alone := must(term.Bind(schema))
		least, most := arrow.Timestamp(0), arrow.Timestamp(140*year)
		if _, isTime := term.(scheme.Time); isTime {
			least, most = -300*year, 300*year
		}
		for bits := 0; bits < 64; bits += 4 {
			composed := scheme.Composed{term, scheme.Hash{Keys: []string{"b"}, Partitions: 1 << (bits % 32)}}
			if bits >= 32 {
				composed = append(composed, scheme.Time{Key: "a", Period: scheme.Hour})
			}
			plan, err := composed.Bind(schema)
			if errors.Is(err, scheme.ErrLimit) {
				continue
			}
			var before scheme.Label
			for _, at := range times {
				label, err := plan.Locate([]any{at, 34, arrow.Timestamp(0)}[:len(plan.Columns())]...)
				if errors.Is(err, scheme.ErrValue) && (at < least || at > most) {
					continue
				}
				if err != nil || label < before || plan.Values(label)[0] != must(alone.Locate(at)) {
					t.Fatalf("%v beside %d bits, at %d: got %d, %v", term, bits, at, label, err)
				}
				before = label
			}
		}
	}
}
