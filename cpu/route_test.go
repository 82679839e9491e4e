package cpu_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/sample"
	"github.com/cleave-go/cleave/scheme"
)

// A keyMaker appends a random key to a builder of its type.
type keyMaker struct {
	dataType arrow.DataType
	add      func(*rand.Rand, array.Builder)
}

func numbersBelow(limit int64) keyMaker {
	return keyMaker{arrow.PrimitiveTypes.Int64, func(r *rand.Rand, b array.Builder) { b.(*array.Int64Builder).Append(r.Int64N(limit)) }}
}

// wordsAfter makes one of the prefixes and 8 to 32 letters, in as many different ways as it is told.
func wordsAfter(dataType arrow.DataType, distinct uint64, prefixes ...string) keyMaker {
	return keyMaker{dataType, func(r *rand.Rand, b array.Builder) {
		r = rand.New(rand.NewPCG(r.Uint64N(distinct), 0))
		word := []byte(prefixes[r.IntN(len(prefixes))])
		for range 8 + r.IntN(25) {
			word = append(word, byte('a'+r.IntN(26)))
		}
		if err := b.AppendValueFromString(string(word)); err != nil {
			panic(err)
		}
	}}
}

func halfNull(m keyMaker) keyMaker { return nullOnceIn(2, m) }

func nullOnceIn(rows int, m keyMaker) keyMaker {
	return keyMaker{m.dataType, func(r *rand.Rand, b array.Builder) {
		if r.IntN(rows) == 0 {
			b.AppendNull()
		} else {
			m.add(r, b)
		}
	}}
}

var (
	number  = numbersBelow(1<<63 - 1)
	text    = wordsAfter(arrow.BinaryTypes.String, 1<<60, "")
	codedAs = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}
	skewed  = keyMaker{arrow.PrimitiveTypes.Int64, func(r *rand.Rand, b array.Builder) {
		b.(*array.Int64Builder).Append(int64(rand.NewZipf(r, 1.1, 1, 1<<40).Uint64()))
	}}
	instants = keyMaker{arrow.FixedWidthTypes.Timestamp_us, func(r *rand.Rand, b array.Builder) {
		b.(*array.TimestampBuilder).Append(arrow.Timestamp(r.Int64N(1 << 46)))
	}}
)

func keyRecord(rows int, makers ...keyMaker) (record arrow.RecordBatch, names []string) {
	var fields []arrow.Field
	for k, m := range makers {
		names = append(names, fmt.Sprint("k", k))
		fields = append(fields, arrow.Field{Name: names[k], Type: m.dataType, Nullable: true})
	}
	builder, r := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil)), rand.New(rand.NewPCG(1, 2))
	for k, m := range makers {
		for range rows {
			m.add(r, builder.Field(k))
		}
	}
	return builder.NewRecordBatch(), names
}

func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// router returns a function that routes a record once, on one thread.
func router(tb testing.TB, path cpu.Path, rule scheme.Scheme, record arrow.RecordBatch) func() {
	backend := ok(cpu.Open(1, path, batch.NewPool()))
	plan, in := routing.Of(ok(rule.Bind(record.Schema()))), ok(batch.FromRecord(record))
	return func() { ok(backend.Route(tb.Context(), plan, in)).Release() }
}

func TestRoutingAllocatesNothingForARow(t *testing.T) {
	const rows = 20_000
	for _, makers := range [][]keyMaker{{halfNull(number)}, {text}, {instants, wordsAfter(codedAs, 50, "\x00")}} {
		record, keys := keyRecord(rows, makers...)
		for _, system := range append(scheme.Systems(), "") {
			rule := scheme.Hash{Keys: keys, Partitions: 200, Like: system}
			if _, err := rule.Bind(record.Schema()); err != nil {
				continue
			}
			if allocations := testing.AllocsPerRun(3, router(t, "", rule, record)); allocations > rows/200 {
				t.Errorf("%+v, %s: %v allocations", rule, record.Schema(), allocations)
			}
		}
	}
}

func TestSmallCallsAllocateLittle(t *testing.T) {
	record, keys := keyRecord(100, number)
	route := router(t, "", scheme.Hash{Keys: keys, Partitions: 16}, record)
	least := math.Inf(1)
	for range 20 { // the race detector makes a pool drop some of its jobs
		least = min(least, testing.AllocsPerRun(1, route))
	}
	if least > 10 {
		t.Errorf("%v allocations", least)
	}
}

func TestThreadsThatDivideTheScanPlaceRowsAsOneDoes(t *testing.T) {
	record, keys := keyRecord(70_000, number, text)
	plan := routing.Of(ok(scheme.Hash{Keys: keys[:1], Partitions: 20_000}.Bind(record.Schema())))
	on := func(threads int) *batch.Parts {
		return ok(ok(cpu.Open(threads, "", nil)).Partition(t.Context(), plan, ok(batch.FromRecord(record))))
	}
	one, three := on(1), on(3)
	if !slices.Equal(one.Offsets, three.Offsets) || !array.RecordEqual(ok(one.Batch.Record()), ok(three.Batch.Record())) {
		t.Error("the parts differ")
	}
}

const benchmarkRows = 1 << 20

func benchmarkRoute(b *testing.B, name string, rule scheme.Scheme, record arrow.RecordBatch) {
	for _, path := range cpu.Paths() {
		b.Run(name+"/"+string(path), func(b *testing.B) {
			route := router(b, path, rule, record)
			for route(); b.Loop(); { // the first call maps the memory
				route()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/benchmarkRows, "ns/row")
		})
	}
}

func BenchmarkSystems(b *testing.B) {
	for _, maker := range []keyMaker{number, text} {
		record, keys := keyRecord(benchmarkRows, maker)
		for _, system := range append([]scheme.System{""}, scheme.Systems()...) {
			benchmarkRoute(b, fmt.Sprint(maker.dataType, "/like=", system), scheme.Hash{Keys: keys, Partitions: 200, Like: system}, record)
		}
	}
	record, keys := keyRecord(benchmarkRows, instants)
	benchmarkRoute(b, "timestamp/month", scheme.Time{Key: keys[0], Period: scheme.Month}, record)
}

func BenchmarkKeys(b *testing.B) {
	const site, many = "https://www.example.com/catalogue/products/", 1 << 60
	for _, keys := range []struct {
		name   string
		makers []keyMaker
	}{
		{"int64", []keyMaker{number}},
		{"int64-nulls", []keyMaker{halfNull(number)}},
		{"zipf", []keyMaker{skewed}},
		{"two-int64", []keyMaker{number, number}},
		{"few-then-int64", []keyMaker{numbersBelow(5), number}},
		{"text", []keyMaker{text}},
		{"text-nulls", []keyMaker{halfNull(text)}},
		{"view", []keyMaker{wordsAfter(arrow.BinaryTypes.StringView, many, "")}},
		{"dictionary", []keyMaker{wordsAfter(codedAs, 10_000, "")}},
		{"dictionary-and-int64", []keyMaker{wordsAfter(codedAs, 10_000, ""), number}},
		{"url", []keyMaker{wordsAfter(arrow.BinaryTypes.String, many, site)}},
		{"urls-of-three-sites", []keyMaker{wordsAfter(arrow.BinaryTypes.String, many, site, "https://example.org/wiki/", "http://example.net/users/")}},
	} {
		b.Run(keys.name, func(b *testing.B) {
			record, names := keyRecord(benchmarkRows, keys.makers...)
			benchmarkRoute(b, "hash", scheme.Hash{Keys: names, Partitions: 256}, record)
			benchmarkRoute(b, "range", rangeOfFirstRows(record, names, 255), record)
		})
	}
}

func rangeOfFirstRows(record arrow.RecordBatch, names []string, n int) (r scheme.Range) {
	for _, name := range names {
		r.Keys = append(r.Keys, scheme.SortKey{Column: name})
	}
	r.Boundaries = boundariesOfFirstRows(record, r.Keys, n)
	return r
}

func boundariesOfFirstRows(record arrow.RecordBatch, keys []scheme.SortKey, n int) *scheme.Boundaries {
	order, rows := ok(sample.OrderOf(keys, record.Schema())), make([]routing.Row, n)
	for i := range rows {
		rows[i] = ok(order.Row(record, i))
	}
	slices.SortFunc(rows, order.Compare)
	return (*scheme.Boundaries)(order.Boundaries(rows))
}
