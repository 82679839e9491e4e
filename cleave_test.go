package cleave_test

import (
	"errors"
	"os/exec"
	"regexp"
	"slices"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu"
	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
	"github.com/cleave-go/cleave/internal/testkit/vectors"
	"github.com/cleave-go/cleave/internal/workload"
	"github.com/cleave-go/cleave/scheme"
)

var (
	int64s = arrow.PrimitiveTypes.Int64
	utf8   = arrow.BinaryTypes.String
	byC0   = scheme.Hash{Keys: []string{"c0"}, Partitions: 16}
)

func openEngine(t testing.TB, options cleave.Options) *cleave.Engine {
	engine := must(cleave.Open(options))(t)
	t.Cleanup(func() {
		if err := engine.Close(); err != nil {
			t.Error(err)
		}
	})
	return engine
}

func TestBadOptions(t *testing.T) {
	for _, options := range []cleave.Options{{Backend: "tpu"}, {Threads: -1}, {Path: "mmx"}} {
		if _, err := cleave.Open(options); err == nil {
			t.Errorf("%+v opened", options)
		}
	}
	if _, err := cleave.Open(cleave.Options{Backend: cleave.GPU, Device: 99}); !errors.Is(err, cleave.ErrNoGPU) {
		t.Errorf("a GPU that does not exist: %v", err)
	}
}

func TestAutoOpensNoDeviceForHostData(t *testing.T) {
	simctl.OpenSimulated(t)
	before, record := simctl.ReadCounters().Calls, arrowgen.New(1).Record(100, int64s)
	engine := openEngine(t, cleave.Options{})
	must(must(engine.New(byC0, record.Schema()))(t).Partition(t.Context(), record))(t).Release()
	if calls := simctl.ReadCounters().Calls - before; calls != 0 || engine.Choose(nil).Backend != cleave.CPU {
		t.Errorf("%d driver calls; it chose %s", calls, engine.Choose(nil))
	}
	resident := must(engine.Upload(t.Context(), record))(t)
	defer resident.Release()
	if choice := engine.Choose(resident); choice.Backend != cleave.GPU {
		t.Errorf("for resident data it chose %s", choice)
	}
	if _, err := cleave.Default().Compact(t.Context(), resident); !errors.Is(err, batch.ErrDevice) {
		t.Errorf("another engine took the batch: %v", err)
	}
}

func TestBoundariesFromTheDeviceAreUploadedOnce(t *testing.T) {
	simctl.OpenSimulated(t)
	simctl.CheckLeaks(t)
	engine := openEngine(t, cleave.Options{Backend: cleave.GPU})
	table := must(engine.Upload(t.Context(), vectors.Record(t, []string{"int64"}, []any{"10"}, []any{"20"})))(t)
	defer table.Release()
	record := vectors.Record(t, []string{"int64", "int32"}, []any{"9", "20"}, []any{"10", "0"})
	first := scheme.Range{Keys: []scheme.SortKey{{Column: "k0"}}, Boundaries: must(engine.Boundaries(t.Context(), table))(t)}
	defer must(engine.New(first, record.Schema()))(t).Close()

	uploads := simctl.ReadCounters().Uploads
	second := must(engine.New(must(first.WithKeys(scheme.SortKey{Column: "k1"}))(t), record.Schema()))(t)
	defer second.Close()
	if more := simctl.ReadCounters().Uploads - uploads; more != 0 {
		t.Errorf("the second scheme cost %d uploads", more)
	}
	if ids := must(second.Route(t.Context(), record))(t).Values(); !slices.Equal(ids, []uint32{2, 0}) {
		t.Errorf("the ids are %v", ids)
	}
}

func TestClosed(t *testing.T) {
	record, engine := arrowgen.New(1).Record(10, int64s), openEngine(t, cleave.Options{})
	closed, open := must(engine.New(byC0, record.Schema()))(t), must(engine.New(byC0, record.Schema()))(t)
	closed.Close()
	if _, err := closed.Route(t.Context(), record); !errors.Is(err, cleave.ErrClosed) {
		t.Errorf("a closed partitioner: %v", err)
	}
	engine.Close()
	if _, err := open.Partition(t.Context(), record); !errors.Is(err, cleave.ErrClosed) {
		t.Errorf("a closed engine: %v", err)
	}
	cleave.Default().Close()
	must(cleave.New(byC0, record.Schema()))(t)
}

func TestABatchWhoseKeyHasChanged(t *testing.T) {
	g := arrowgen.New(1)
	p := must(cleave.New(byC0, g.Record(1, int64s).Schema()))(t)
	if _, err := p.Partition(t.Context(), g.Record(1, utf8)); !errors.Is(err, scheme.ErrType) {
		t.Errorf("another type: %v", err)
	}
	if _, err := p.Route(t.Context(), g.Record(1)); !errors.Is(err, scheme.ErrColumn) {
		t.Errorf("no such column: %v", err)
	}
}

func TestConcurrentUseWithAPool(t *testing.T) {
	pool := batch.NewPool()
	defer pool.Close()
	schema := arrowgen.New(0).Record(0, utf8, int64s).Schema()
	p := must(openEngine(t, cleave.Options{Allocator: pool}).New(byC0, schema))(t)
	var all sync.WaitGroup
	for seed := range uint64(8) {
		record := arrowgen.New(seed).Record(2000, utf8, int64s)
		ids := must(p.Route(t.Context(), record))(t)
		all.Go(func() {
			defer ids.Release()
			for range 4 {
				parts := must(p.Partition(t.Context(), record))(t)
				moved := must(parts.Batch.Record())(t)
				parts.Release()
				if err := reference.CheckMove(record, ids.Values(), moved, parts.Offsets); err != nil {
					t.Error(err)
				}
				moved.Release()
			}
		})
	}
	if all.Wait(); pool.InUse() != 0 {
		t.Errorf("%d bytes are still in use", pool.InUse())
	}
}

func TestNoAllocationForEachRowOrPartition(t *testing.T) {
	pool := batch.NewPool()
	defer pool.Close()
	for _, path := range cpu.Paths() {
		engine := openEngine(t, cleave.Options{Threads: 1, Path: path, Allocator: pool})
		record := arrowgen.New(1).Record(5000, utf8, int64s, arrow.FixedWidthTypes.Boolean)
		p := must(engine.New(scheme.Hash{Keys: []string{"c0", "c1"}, Partitions: 4096}, record.Schema()))(t)
		if n := testing.AllocsPerRun(10, func() { must(p.Partition(t.Context(), record))(t).Release() }); n > 100 {
			t.Errorf("%s: %v allocations for one batch", path, n)
		}
	}
}

// These packages of the two Arrow versions cannot be in one program, so the library must leave the choice to its user.
func TestTheLibraryLinksNoneOfArrowsExclusivePackages(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil || testing.Short() {
		t.Skip("needs the go command")
	}
	dependencies := must(exec.Command("go", "list", "-deps", ".", "./arrowv17", "./shuffle").Output())(t)
	if found := regexp.MustCompile(`.*apache/.*/(parquet|cdata|flight).*`).FindAll(dependencies, -1); found != nil {
		t.Errorf("it links %s", found)
	}
}

func TestTheEngineAddsNoAllocationToConcat(t *testing.T) {
	engine := openEngine(t, cleave.Options{Backend: cleave.CPU, Threads: 1})
	b, err := batch.FromRecord(workload.SmallBatches.Batch(0).NewSlice(0, 10))
	if err != nil {
		t.Fatal(err)
	}
	batches := []*batch.Batch{b, b}
	bare := testing.AllocsPerRun(100, func() {
		host := reshape.NewHost(t.Context(), memory.DefaultAllocator, 1)
		reshape.Concat(host, batches).Release()
		host.Release()
	})
	got := testing.AllocsPerRun(100, func() {
		joined, err := engine.Concat(t.Context(), batches...)
		if err != nil {
			t.Fatal(err)
		}
		joined.Release()
	})
	if got > bare {
		t.Errorf("a call makes %v allocations, and its work %v", got, bare)
	}
}
