package conformance

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu"
	"github.com/cleave-go/cleave/internal/testkit/guard"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
	"github.com/cleave-go/cleave/scheme"
)

// A subject is one way of partitioning. Its results are on the host, and the caller releases them.
type subject struct {
	name     string
	options  cleave.Options
	resident bool // whether it uploads first and downloads afterwards
	v17      bool // whether records pass through Arrow v17

	*testing.T
	engine *cleave.Engine
}

func subjects(t *testing.T) []subject {
	paths := cpu.Paths()
	if demanded := cpu.Path(os.Getenv("CLEAVE_TEST_PATH")); demanded != "" {
		if !slices.Contains(paths, demanded) {
			t.Fatalf("CLEAVE_TEST_PATH is %s, but only %v can run", demanded, paths)
		}
		paths = slices.Compact([]cpu.Path{demanded, cpu.PureGo})
	}
	var all []subject
	for _, path := range slices.Backward(paths) {
		for _, threads := range []int{1, 3} {
			all = append(all, subject{
				name:    fmt.Sprintf("%s-%d", path, threads),
				options: cleave.Options{Backend: cleave.CPU, Path: path, Threads: threads},
			})
		}
	}
	return append(all,
		subject{name: "gpu", options: cleave.Options{Backend: cleave.GPU}},
		subject{name: "gpu-resident", options: cleave.Options{Backend: cleave.Auto}, resident: true},
		subject{name: "v17", v17: true},
	)
}

// forEach runs a test on every subject, pure Go on one thread first, and checks that it leaks nothing.
func forEach(t *testing.T, test func(s *subject)) {
	for _, s := range subjects(t) {
		t.Run(s.name, func(t *testing.T) {
			if s.onGPU() {
				simctl.OpenDevice(t)
				simctl.CheckLeaks(t)
			}
			s.T, s.options.Allocator = t, guard.New(t, guard.End)
			s.engine = must(cleave.Open(s.options))(t)
			t.Cleanup(func() { s.check(s.engine.Close()) })
			test(&s)
		})
	}
}

func (s *subject) onGPU() bool { return s.resident || s.options.Backend == cleave.GPU }

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func (s *subject) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// batchOf puts a record where the subject works on it.
func (s *subject) batchOf(record arrow.RecordBatch) (*batch.Batch, error) {
	if !s.resident {
		return batch.FromRecord(record)
	}
	b, err := s.engine.Upload(s.Context(), record)
	if err == nil && b.Device == nil {
		s.Fatalf("the batch stayed on the host: %s", s.engine.Choose(b))
	}
	return b, err
}

func (s *subject) tryRoute(rule scheme.Scheme, record arrow.RecordBatch, options ...cleave.CallOption) ([]uint32, error) {
	p := must(s.engine.New(rule, record.Schema()))(s)
	defer p.Close()
	var ids *batch.IDs
	var err error
	switch {
	case s.v17 && fitsV17(record):
		ids, err = s.routeV17(rule, record, options)
	case s.resident:
		ids, err = onBatch(s, record, s.engine.DownloadIDs, func(b *batch.Batch) (*batch.IDs, error) {
			return p.RouteBatch(s.Context(), b, options...)
		})
	default:
		ids, err = p.Route(s.Context(), record, options...)
	}
	if err != nil {
		return nil, err
	}
	defer ids.Release()
	return slices.Clone(ids.Values()), nil
}

func (s *subject) tryPartition(rule scheme.Scheme, record arrow.RecordBatch, options ...cleave.CallOption) (*batch.Parts, error) {
	p := must(s.engine.New(rule, record.Schema()))(s)
	defer p.Close()
	switch {
	case s.v17 && fitsV17(record):
		return s.partitionV17(rule, record, options)
	case s.resident:
		return onBatch(s, record, s.engine.DownloadParts, func(b *batch.Batch) (*batch.Parts, error) {
			return p.PartitionBatch(s.Context(), b, options...)
		})
	default:
		return p.Partition(s.Context(), record, options...)
	}
}

func (s *subject) tryMove(record arrow.RecordBatch, ids []uint32, partitions int) (*batch.Parts, error) {
	return onBatch(s, record, s.engine.DownloadParts, func(b *batch.Batch) (*batch.Parts, error) {
		return s.engine.MoveBatch(s.Context(), b, batch.NewIDs(ids, partitions))
	})
}

func (s *subject) route(rule scheme.Scheme, record arrow.RecordBatch, options ...cleave.CallOption) []uint32 {
	s.Helper()
	return must(s.tryRoute(rule, record, options...))(s)
}

func (s *subject) wantIDs(rule scheme.Scheme, record arrow.RecordBatch, want ...uint32) {
	s.Helper()
	if got := s.route(rule, record); !slices.Equal(got, want) {
		s.Errorf("%v: the ids are %v, not %v", record.Columns(), got, want)
	}
}

// onBatch takes a step on a record where the subject works, and brings the result to the host.
func onBatch[Result interface{ Release() }](
	s *subject, record arrow.RecordBatch,
	download func(context.Context, Result) (Result, error), step func(*batch.Batch) (Result, error),
) (result Result, err error) {
	b, err := s.batchOf(record)
	if err != nil {
		return result, err
	}
	defer b.Release()
	if result, err = step(b); err != nil {
		return result, err
	}
	defer result.Release()
	return download(s.Context(), result)
}
