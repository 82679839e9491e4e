package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/workload"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

// A table is a part of the standard table.
type table struct {
	name, title string
	sections    []section
}

// A section is the work that is measured on one workload.
type section struct {
	workload workload.Workload
	works    []work
}

// A work is a row of a table.
type work struct {
	name   string
	scheme func(records []arrow.RecordBatch) (scheme.Scheme, error)

	allCores  bool // also measure on all cores, unless --threads says otherwise
	routeOnly bool
	taken     bool // each part as a record, on the host
	unpooled  bool // with the default allocator

	throughStage    bool
	distinctRecords int // of a user's input, whose other records are copies of these
}

const stageTitle = "The shuffle stage"

var standardTables = []table{
	{"main", "Partitioning", []section{
		{workload.Narrow, []work{
			hash(16), hash(256).onAllCores(), hash(4096), sampled(256).onAllCores(), hash(256).withoutPool(),
		}},
		{workload.Text, []work{hash(256).onAllCores(), sampled(256)}},
		{workload.Lineitem, []work{hash(256).onAllCores()}},
	}},
	{"stage", stageTitle, []section{
		{workload.Narrow, throughStage(
			hash(16), hash(256).onAllCores(), hash(256).withoutPool(), hash(4096), hash(100_000), sampled(256).onAllCores(),
		)},
		{workload.SmallBatches, throughStage(hash(256))},
		{workload.Zipf, throughStage(hash(256))},
		{workload.Text, throughStage(hash(256).onAllCores())},
		{workload.Dictionary, throughStage(hash(256))},
		{workload.Lineitem, throughStage(hash(256).onAllCores())},
		{workload.Wide(200), throughStage(hash(256))},
		{workload.Wide(2000), throughStage(hash(256))},
	}},
	{"cliffs", "Awkward counts and keys", []section{
		{workload.Narrow, []work{
			hash(200), hash(1000), hash(65_536), hashOf("two-column hash", 256, "", workload.Key, "value"), roundRobin(256),
			hash(4096).takingAll(),
		}},
		{workload.Lineitem, []work{hash(4096), hash(4096).takingAll()}},
		{workload.Zipf, []work{hash(256), sampled(256)}},
		{workload.AllEqual, []work{hash(256)}},
		{workload.Sorted, []work{hash(256), sampled(256)}},
		{workload.HalfNull, []work{hash(256), sampled(256)}},
		{workload.SmallBatches, []work{hash(256)}},
		{workload.LargeBatches, []work{hash(256)}},
		{workload.URLs, []work{sampled(256)}},
		{workload.ManySites, []work{sampled(256)}},
		{workload.CountryNames, []work{sampled(256, workload.Time)}},
		{workload.CountryDictionary, []work{sampled(256, workload.Time)}},
		{workload.CountryNumbers, []work{sampled(256, workload.Time)}},
		{workload.Dictionary, []work{hash(256), sampled(256)}},
		{workload.Views, []work{hash(256), sampled(256)}},
	}},
	{"routing", "Routing alone", []section{{workload.Narrow, everySystem()}}},
}

func hash(n int) work { return hashOf("hash", n, "", workload.Key) }

func hashOf(name string, n int, like scheme.System, keys ...string) work {
	return given(fmt.Sprint(name, ", ", n), scheme.Hash{Keys: keys, Partitions: n, Like: like})
}

func roundRobin(n int) work {
	return given(fmt.Sprint("round-robin, ", n), scheme.RoundRobin{Partitions: n})
}

func given(name string, s scheme.Scheme) work {
	return work{name: name, scheme: func([]arrow.RecordBatch) (scheme.Scheme, error) { return s, nil }}
}

// sampled is a range on the key, and then on any further columns.
func sampled(n int, further ...string) work {
	return work{name: fmt.Sprint("range, ", n), scheme: func(records []arrow.RecordBatch) (scheme.Scheme, error) {
		options := shuffle.SamplerOptions{Keys: []scheme.SortKey{{Column: workload.Key}}, Partitions: n}
		for _, column := range further {
			options.Keys = append(options.Keys, scheme.SortKey{Column: column})
		}
		sampler, err := shuffle.NewSampler(records[0].Schema(), options)
		for i := 0; i < len(records) && err == nil; i++ {
			err = sampler.Add(records[i])
		}
		if err != nil {
			return nil, err
		}
		s, _ := sampler.Range()
		return s, nil
	}}
}

// everySystem routes by each system's hash. The count is no power of two, for which a remainder would be only a mask.
func everySystem() (works []work) {
	for _, system := range slices.Compact(append([]scheme.System{""}, scheme.Systems()...)) {
		w := hashOf(cmp.Or(string(system), "default"), 200, system, workload.Key)
		w.routeOnly = true
		works = append(works, w)
	}
	return works
}

func throughStage(works ...work) []work {
	for i := range works {
		works[i].throughStage = true
	}
	return works
}

func (w work) onAllCores() work {
	w.allCores = true
	return w
}

func (w work) takingAll() work {
	w.name, w.taken = w.name+", Parts.All", true
	return w
}

func (w work) withoutPool() work {
	w.name, w.unpooled = w.name+", default allocator", true
	return w
}

func (b *bench) measureTable(ctx context.Context, t table) error {
	b.report.begin(t.title)
	for _, s := range t.sections {
		if b.simulated {
			s.workload.Batches, s.workload.Rows = 1, simulatedRows
		}
		records := slices.Collect(s.workload.All())
		debug.FreeOSMemory() // or the collector would work beside the measurements
		for _, w := range s.works {
			rule, err := w.scheme(records)
			if err != nil {
				return err
			}
			w.name = s.workload.Name + ", " + w.name
			threads := []int{cmp.Or(b.flags.Threads, 1)}
			if w.allCores && b.flags.Threads == 0 && !b.onGPU() {
				threads = slices.Compact([]int{1, runtime.GOMAXPROCS(0)})
			}
			for _, count := range threads {
				if err := b.measure(ctx, w, rule, records, count); err != nil {
					return fmt.Errorf("%s: %w", w.name, err)
				}
			}
		}
	}
	return nil
}
