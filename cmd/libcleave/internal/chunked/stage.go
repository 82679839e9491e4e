package chunked

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

// ErrUnbound marks a call that needs the schema of a stage which has none.
var ErrUnbound = errors.New("the stage has no schema: give it one when you make it")

// A Stage is a [shuffle.Stage] that may learn its schema from its first source. It is safe for concurrent use.
type Stage struct {
	scheme  scheme.Scheme
	options shuffle.Options
	users   atomic.Int64

	binding sync.Mutex
	bound   atomic.Pointer[Bound]
}

// Bound is a stage once it has a schema.
type Bound struct {
	*shuffle.Stage
	Engine *cleave.Engine
	Schema *arrow.Schema // as it was given
	named  *arrow.Schema // as the stage has it
}

// NewStage returns a stage for the partitioner's scheme. Release it.
func (p *Partitioner) NewStage(options shuffle.Options) *Stage {
	return (&Stage{scheme: p.scheme, options: options}).Retain()
}

// Retain returns the stage, which must now be released once more.
func (s *Stage) Retain() *Stage {
	s.users.Add(1)
	return s
}

// Release lets go of the boundaries on the device, after the last user.
func (s *Stage) Release() {
	if s.users.Add(-1) == 0 && s.bound.Load() != nil {
		_ = s.bound.Load().Close() // every writer has ended
	}
}

// Bound fails with [ErrUnbound] until [Stage.Bind] has succeeded.
func (s *Stage) Bound() (*Bound, error) {
	if bound := s.bound.Load(); bound != nil {
		return bound, nil
	}
	return nil, ErrUnbound
}

// Bind gives the stage its engine and its schema, or else checks that it has the same fields.
func (s *Stage) Bind(engine *cleave.Engine, schema *arrow.Schema) (*Bound, error) {
	s.binding.Lock()
	defer s.binding.Unlock()
	if bound := s.bound.Load(); bound != nil {
		if !schema.Equal(bound.Schema) {
			return nil, fmt.Errorf("%w: an input has %v, but the stage has %v", batch.ErrMalformed, schema.Fields(), bound.Schema.Fields())
		}
		return bound, nil
	}
	options := s.options
	options.Engine = engine
	bound := &Bound{Engine: engine, Schema: schema, named: named(schema)}
	var err error
	if bound.Stage, err = shuffle.New(s.scheme, bound.named, options); err != nil {
		return nil, err
	}
	s.bound.Store(bound)
	return bound, nil
}

// Meets reports whether a join of two stages' rows, partition by partition on each rank, misses no pair.
func (b *Bound) Meets(other *Bound) bool {
	plan := b.Plan()
	return (plan.Meets(other.Plan()) || plan.Complements(other.Plan())) && b.Layout().Owners == other.Layout().Owners
}

// ResultOf takes over a batch of the stage's rows, as the one partition of a result.
func (b *Bound) ResultOf(rows *batch.Batch) *Result {
	r := ResultOf(b.Engine, rows)
	r.Schema = b.Schema
	return r
}

// Collect returns a partition of a collector on the host. It joins only small batches, so it may have any size.
func (b *Bound) Collect(ctx context.Context, c *shuffle.Collector, label scheme.Label) (*Result, error) {
	source := Source{Engine: b.Engine, Schema: b.Schema, Chunks: func(yield func(*batch.Batch, error) bool) {
		for lent, err := range c.Batches(ctx, label) {
			if err == nil {
				lent = lent.Slice(0, lent.Rows)
			}
			if !yield(lent, err) {
				return
			}
		}
	}}
	r := &Result{Schema: b.Schema, Partitions: 1, engine: b.Engine}
	err := r.fill(ctx, source, func(rows *batch.Batch, _ int64) (*batch.Parts, error) {
		return onePart(rows.Slice(0, rows.Rows)), nil
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}
