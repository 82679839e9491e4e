// Package workload generates the benchmark's data. The same workload always has the same rows.
package workload

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// The names of the key column of every workload, and of the second key of those that have one.
const (
	Key  = "key"
	Time = "time"
)

// BatchRows is the size of a standard batch.
const BatchRows = 1 << 20

// A Workload is a table cut into batches, larger in all than a last-level cache.
type Workload struct {
	Name    string
	Batches int
	Rows    int // in each batch

	columns []column
}

// The standard workloads.
var (
	Narrow = Workload{"narrow", 16, BatchRows, []column{{Key, uniformInt64}, {"value", uniformInt64}}}
	Text   = Workload{"text", 8, BatchRows, []column{{Key, letters("", 8, 32)}, {"value", withNulls(0.1, uniformFloat64)}}}
	// Lineitem has the types of TPC-H's table of that name, and about its ranges of values.
	Lineitem = Workload{"lineitem", 2, BatchRows, []column{
		{Key, int64Below(6_000_000)},
		{"partkey", int64Below(200_000)},
		{"suppkey", int64Below(10_000)},
		{"linenumber", fixed(arrow.PrimitiveTypes.Int32, func(r *rand.Rand, _ int) int32 { return 1 + r.Int32N(7) })},
		{"quantity", cents(50, 100)},
		{"extendedprice", cents(10_000_000, 1)},
		{"discount", cents(11, 1)},
		{"tax", cents(9, 1)},
		{"returnflag", oneOf("A", "N", "R")},
		{"linestatus", oneOf("F", "O")},
		{"shipdate", dates},
		{"commitdate", dates},
		{"receiptdate", dates},
		{"shipinstruct", oneOf("DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN")},
		{"shipmode", oneOf("REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB")},
		{"comment", letters("", 10, 43)},
	}}
)

// Variations on Narrow and Text that slow some partitioners down.
var (
	Zipf         = Narrow.withKey("zipf", zipf)
	AllEqual     = Narrow.withKey("all-equal", int64Below(1))
	Sorted       = Narrow.withKey("sorted", rowNumbers)
	HalfNull     = Narrow.withKey("half-null", withNulls(0.5, uniformInt64))
	SmallBatches = Workload{"small-batches", 4096, 4096, Narrow.columns}
	LargeBatches = Workload{"large-batches", 2, 10 * BatchRows, Narrow.columns}
	URLs         = Text.withKey("urls", letters("https://www.example.com/catalogue/items/", 8, 16))
	Dictionary   = Text.withKey("dictionary", encoded(1<<16, letters("", 8, 32)))
	Views        = Text.withKey("views", viewed(letters("", 8, 32)))
)

// Workloads in which most keys have the same prefix as several of a range's boundaries.
var (
	ManySites         = Text.withKey("many-sites", urlsOfSites(10_000))
	CountryNames      = Text.withKey("country-name", text(appendCountry)).withTime()
	CountryDictionary = Text.withKey("country-dictionary", countryIndices).withTime()
	CountryNumbers    = Text.withKey("country-number", countryNumbers).withTime()
)

// Workloads to partition by value, as lake tables are. The name of each says how many values its key has.
var (
	// Events has a user's id, and an instant within 64 days.
	Events          = Workload{"events", 16, BatchRows, []column{{Key, uniformInt64}, {Time, instantsWithin(64)}}}
	Text200         = Text.withKey("text-200", drawnFrom(200, letters("", 8, 32)))
	Codes200        = Text.withKey("codes-200", drawnFrom(200, letters("", 2, 12)))
	URLs200         = Text.withKey("urls-200", drawnFrom(200, letters("https://www.example.com/catalogue/items/", 8, 64)))
	Dictionary200   = Text.withKey("dictionary-200", encoded(200, letters("", 8, 32)))
	Views200        = Text.withKey("views-200", viewed(drawnFrom(200, letters("", 8, 32))))
	Numbers200      = Narrow.withKey("numbers-200", int64Below(200))
	SmallText200    = Workload{"small-batches-text-200", 1024, 4096, Text200.columns}
	TinyText200     = Workload{"tiny-batches-text-200", 4096, 64, []column{Text200.columns[0], Narrow.columns[1]}}
	Text50Thousand  = Workload{"text-50000", 4, BatchRows, Text.withKey("", drawnFrom(50_000, letters("", 8, 32))).columns}
	TextAllDistinct = Workload{"text-all-distinct", 1, BatchRows, Text.columns}
)

func (w Workload) withTime() Workload {
	w.columns = slices.Insert(slices.Clone(w.columns), 1, column{Time, instantsOfAYear})
	return w
}

// Wide returns a workload of so many int64 columns. It has the same rows for any number, so its size grows with them.
func Wide(columns int) Workload {
	w := Workload{fmt.Sprint(columns, " columns"), 4, 8192, []column{{Key, uniformInt64}}}
	for len(w.columns) < columns {
		w.columns = append(w.columns, column{fmt.Sprint("c", len(w.columns)), uniformInt64})
	}
	return w
}

func (w Workload) withKey(name string, key generator) Workload {
	w.Name, w.columns = name, append([]column{{Key, key}}, w.columns[1:]...)
	return w
}

// Batch returns batch i, in garbage-collected memory. It may be past the workload's last.
func (w Workload) Batch(i int) arrow.RecordBatch {
	fields, arrays := make([]arrow.Field, len(w.columns)), make([]arrow.Array, len(w.columns))
	for k, c := range w.columns {
		data := c.generate(rand.New(rand.NewPCG(uint64(i), uint64(k))), i*w.Rows, w.Rows)
		fields[k] = arrow.Field{Name: c.name, Type: data.DataType(), Nullable: data.NullN() > 0}
		arrays[k] = array.MakeFromData(data)
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, int64(w.Rows))
}

// All yields the workload's batches.
func (w Workload) All() iter.Seq[arrow.RecordBatch] {
	return func(yield func(arrow.RecordBatch) bool) {
		for i := range w.Batches {
			if !yield(w.Batch(i)) {
				return
			}
		}
	}
}
