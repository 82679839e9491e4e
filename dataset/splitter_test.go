package dataset

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/dataset/internal/output"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/scheme"
)

func TestPartitionsWithoutRowsTakeNoWork(t *testing.T) {
	path := save(t, filepath.Join(t.TempDir(), "in"), ipcFile, arrowgen.New(1).Record(30, arrow.PrimitiveTypes.Int64))
	mallocs := func(partitions int) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		wantSplit(t, path, scheme.Hash{Keys: []string{"c0"}, Partitions: partitions}, SplitOptions{})
		runtime.ReadMemStats(&after)
		return after.Mallocs - before.Mallocs
	}
	if few, many := mallocs(1000), mallocs(layout.MaxPartitions); many > 10*few {
		t.Errorf("%d allocations for 1,000 partitions, and %d for the most", few, many)
	}
}

func TestACrowdedRangeOfPartitionsTakesAnotherPass(t *testing.T) {
	if testing.Short() {
		t.Skip("it writes many files")
	}
	record := numbers(make([]int64, 1+output.MinMemory.FanOut(numbers().Schema()))...)
	path := save(t, filepath.Join(t.TempDir(), "in"), ipcFile, record)
	wantSplit(t, path, scheme.RoundRobin{Partitions: 1 << 20}, SplitOptions{Memory: MinMemory})
}

// A failingAllocator panics when it has served so many calls.
type failingAllocator struct {
	memory.Allocator
	left atomic.Int64
}

func (a *failingAllocator) Allocate(size int) []byte {
	if a.left.Add(-1) == 0 {
		panic(syscall.ENOMEM)
	}
	return a.Allocator.Allocate(size)
}

func TestAPanicOnAnyGoroutineReachesTheCaller(t *testing.T) {
	record := arrowgen.New(1).Record(20, arrow.PrimitiveTypes.Int64,
		&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String})
	for _, c := range []container{parquetFile, ipcFile} {
		path := save(t, filepath.Join(t.TempDir(), "in"), c, record)
		allocator := &failingAllocator{Allocator: memory.DefaultAllocator}
		in, parent := open(t, Options{Allocator: allocator}, path), t.TempDir()
		options := SplitOptions{Engine: must(cleave.Open(cleave.Options{Allocator: allocator})), Format: Arrow}
		panics := func(call int64) (cause error) {
			defer func() { cause, _ = recover().(error) }()
			allocator.left.Store(call)
			_, err := Split(t.Context(), in, scheme.RoundRobin{Partitions: 2}, filepath.Join(parent, "out"), options)
			check(t, errors.Join(err, os.RemoveAll(filepath.Join(parent, "out"))))
			return nil
		}
		for call := int64(1); call == 1 || allocator.left.Load() <= 0; call++ {
			cause := panics(call)
			if failed := allocator.left.Load() <= 0; errors.Is(cause, syscall.ENOMEM) != failed || listing(parent) != nil {
				t.Fatalf("call %d: the panic is %v, and %v is left", call, cause, listing(parent))
			}
		}
	}
}
