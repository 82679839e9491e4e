package conformance

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
	"github.com/cleave-go/cleave/scheme"
)

// An obstacle runs a step with its nth look at the context, or its nth driver call, going wrong. It reports whether the
// step got that far.
type obstacle func(n int, step func(context.Context)) (met bool)

// persist tries a step with the obstacle at every stride-th point in turn, and returns the result that it has at last.
func persist[Result interface{ Release() }](
	s *subject, o obstacle, want error, stride int, step func(context.Context) (Result, error),
) (result Result) {
	s.Helper()
	for n := 1; ; n += stride {
		var err error
		met := o(n, func(ctx context.Context) { result, err = step(ctx) })
		if !met {
			s.check(err)
			s.Cleanup(result.Release)
			return result
		}
		if !errors.Is(err, want) {
			s.Fatalf("at point %d: got %v", n, err)
		}
	}
}

// journey takes a record through every step that reshapes a batch.
func (s *subject) journey(o obstacle, want error, stride int, dataType arrow.DataType) {
	record, e := arrowgen.New(1).Record(5, dataType), s.engine
	first, second := must(s.batchOf(record))(s), must(s.batchOf(arrowgen.New(1).Record(5, dataType)))(s)
	defer first.Release()
	defer second.Release()
	joined := persist(s, o, want, stride, func(ctx context.Context) (*batch.Batch, error) {
		return e.Concat(ctx, first, second)
	})
	parts := persist(s, o, want, stride, func(ctx context.Context) (*batch.Parts, error) {
		return e.MoveBatch(ctx, joined, batch.NewIDs([]uint32{1, 1, 1, 1, 1, 0, 0, 0, 0, 0}, 2))
	})
	piece := parts.Slice(1)
	defer piece.Release()
	packed := persist(s, o, want, stride, func(ctx context.Context) (*batch.Packed, error) { return e.Pack(ctx, piece) })
	again := persist(s, o, want, stride, func(ctx context.Context) (*batch.Batch, error) { return e.Unpack(ctx, packed) })
	all := persist(s, o, want, stride, func(ctx context.Context) (*batch.Batch, error) { return e.UnpackAll(ctx, packed, packed) })
	p := must(e.New(scheme.RoundRobin{Partitions: 3}, all.Schema))(s)
	persist(s, o, want, stride, func(ctx context.Context) (*batch.PackedParts, error) { return p.PartitionPacked(ctx, all) })
	got := persist(s, o, want, stride, func(ctx context.Context) (arrow.RecordBatch, error) { return e.Download(ctx, again) })
	if err := sameRows(record, got); err != nil {
		s.Errorf("%s: %v", dataType, err)
	}
}

// A lateContext is cancelled once the looks at it have run out.
type lateContext struct {
	context.Context
	looks atomic.Int64
}

func (c *lateContext) Err() error {
	if c.looks.Add(-1) <= 0 {
		return context.Canceled
	}
	return nil
}

func TestReshapingCancelledAtEveryStep(t *testing.T) {
	cancel := func(n int, step func(context.Context)) bool {
		ctx := &lateContext{Context: t.Context()}
		ctx.looks.Store(int64(n))
		step(ctx)
		return ctx.looks.Load() <= 0
	}
	forEachMachine(t, func(s *subject) {
		if !s.resident {
			for _, dataType := range arrowgen.OtherTypes {
				s.journey(cancel, context.Canceled, 1, dataType)
			}
		}
	})
}

func TestReshapingWithEveryDriverCallFailing(t *testing.T) {
	simctl.OpenSimulated(t)
	t.Setenv("CLEAVE_GPU_POOL", "keep") // without it each release frees, and has nobody to tell if that fails
	forEachMachine(t, func(s *subject) {
		if !s.resident {
			return
		}
		fail := func(n int, step func(context.Context)) bool {
			finish, done := simctl.FailCall(s, simctl.AnyCall, n, driver.ErrLaunchFailed), make(chan struct{})
			go func() { // since a thread that cannot drop the context is not used again
				defer close(done)
				step(s.Context())
			}()
			<-done
			return finish()
		}
		stride := 1
		if testing.Short() {
			stride = 7
		}
		for _, dataType := range arrowgen.OtherTypes {
			s.journey(fail, driver.ErrLaunchFailed, 11*stride, dataType)
		}
		s.journey(fail, driver.ErrLaunchFailed, stride, utf8)
		s.journey(fail, driver.ErrLaunchFailed, stride, arrow.ListOf(&arrow.DictionaryType{IndexType: int8s, ValueType: int8s}))
	})
}
