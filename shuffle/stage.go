package shuffle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/scheme/distribution"
	"github.com/cleave-go/cleave/scheme/placement"
	"github.com/cleave-go/cleave/shuffle/internal/frame"
)

// Errors of this package, for [errors.Is].
var (
	// ErrLayout marks a layout that cannot be read, or a stream that is not laid out as it says.
	ErrLayout = errors.New("invalid layout")
	// ErrReentered marks a call that a sink makes on its own writer. The call does nothing.
	ErrReentered = errors.New("a sink cannot write to, flush or close its own writer")
)

var (
	errOptions = errors.New("invalid stage options")
	errSchema  = errors.New("the batch's schema is not the stage's")
)

// Defaults and bounds of [Options].
const (
	defaultBudget = 256 << 20
	minBudget     = 64 << 10
	defaultTarget = 1 << 20
	mostRanks     = 1 << 24
)

// gpuInFlight lets one call upload while a second runs kernels and a third downloads.
const gpuInFlight = 3

// Options configure a stage. The zero value is the default.
type Options struct {
	// Engine moves the rows and provides their memory. The default is [cleave.Default].
	Engine *cleave.Engine
	// Budget is the most bytes that one stream holds at once, apart from the batch that it is being given, what the
	// source gives again in each batch, such as a dictionary, and what the sink retains. The default is 256 MiB, and the
	// least 64 KiB.
	Budget int
	// Target is the size in bytes up to which a partition's rows are coalesced. The default is 1 MiB, and
	// the most is an eighth of the budget, to which a larger value is lowered.
	Target int
	// InFlight is the number of host batches that are moved at once. The default is 3 on the GPU backend, and otherwise
	// 1, with which no work goes on between the caller's own calls.
	InFlight int
	// Rank is this process's number among the Ranks that run the stage. Of a duplicated stream, only rank 0 sends rows.
	// By default Ranks is the least that fits Rank and Owners.
	Rank, Ranks int
	// Senders is the number of processes or tasks that send, if it is not Ranks. Each has a Rank below it.
	Senders int
	// Owners gives the rank that owns each partition, by its id. The default is the id, or a slot's label, modulo Ranks.
	// Under a [scheme.Mapped] whose workers are all ranks, it is the worker.
	Owners placement.Mapping
	// Name tells a shuffle from others of the same job. A collector takes only the frames of its own.
	Name string
}

// A Sink takes pieces one at a time, on the goroutine that feeds the stage, each partition's in input order. A piece
// is released when the sink returns: to keep it, take a [batch.Batch.Record] or a [batch.Batch.Slice] of it.
type Sink func(context.Context, Piece) error

// A Stream is a sequence of batches, and what is known of their partitioning.
type Stream struct {
	Layout Layout
	// Batches lends each batch for one turn, or yields an error. The stage may retain a batch's buffers, so they must
	// not be overwritten.
	Batches iter.Seq2[*batch.Batch, error]
}

// FromRecords returns a stream of unknown layout. It leaves releasing the records to their source.
func FromRecords(records iter.Seq2[arrow.RecordBatch, error]) Stream {
	return Stream{Batches: func(yield func(*batch.Batch, error) bool) {
		turn := func(record arrow.RecordBatch, err error) bool {
			if err != nil {
				return yield(nil, err)
			}
			b, err := fromRecord(record)
			if err == nil {
				defer b.Release()
			}
			return yield(b, err)
		}
		records(turn)
	}}
}

func fromRecord(record arrow.RecordBatch) (*batch.Batch, error) {
	if record == nil {
		return nil, fmt.Errorf("%w: the record is nil", batch.ErrMalformed)
	}
	return batch.FromRecord(record)
}

// FromReader returns a reader's records as a stream of unknown layout. It does not release the reader.
func FromReader(reader array.RecordReader) Stream {
	return FromRecords(func(yield func(arrow.RecordBatch, error) bool) {
		for reader.Next() {
			if !yield(reader.RecordBatch(), nil) {
				return
			}
		}
		if err := reader.Err(); err != nil {
			yield(nil, err)
		}
	})
}

// A Stage partitions streams of one schema by one scheme. It is safe for concurrent use, and each stream has a budget
// of its own.
type Stage struct {
	options     Options
	schema      *arrow.Schema
	partitioner *cleave.Partitioner
	ownership   ownership
	identity    func() frame.Identity
	spec        Spec
	broadcasts  bool
	unflushed   atomic.Int64 // writers
}

// New binds a scheme to a schema.
func New(s scheme.Scheme, schema *arrow.Schema, options Options) (*Stage, error) {
	options, err := options.resolved()
	if err != nil {
		return nil, err
	}
	p, err := options.Engine.New(s, schema)
	if err != nil {
		return nil, err
	}
	if err := backend.CheckMovable(routing.Of(p.Plan())); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	stage := &Stage{options: options, schema: schema, partitioner: p, spec: specOf(s, p.Plan())}
	stage.identity = sync.OnceValue(stage.identify)
	if stage.ownership, err = newOwnership(s, p.Plan(), options); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return stage, nil
}

// NewExchange returns the stage that runs an exchange. A piece's label is its output. If the exchange has no scheme,
// nothing is moved or coalesced: each input batch itself is the piece of every output in turn.
func NewExchange(e distribution.Exchange, options Options) (*Stage, error) {
	if e.Scheme != nil {
		return New(e.Scheme, e.Schema, options)
	}
	s, err := New(scheme.RoundRobin{Partitions: e.Outputs}, e.Schema, options)
	if err == nil {
		s.broadcasts = true
	}
	return s, err
}

func (o Options) resolved() (Options, error) {
	o.Budget = cmp.Or(o.Budget, defaultBudget)
	if o.Ranks == 0 {
		o.Ranks = o.Rank + 1
		for _, worker := range o.Owners.Workers() {
			o.Ranks = max(o.Ranks, int(min(worker, mostRanks))+1)
		}
	}
	o.Senders = cmp.Or(o.Senders, o.Ranks)
	switch {
	case o.Budget < minBudget:
		return o, fmt.Errorf("%w: a budget of %d bytes; the least is %d", errOptions, o.Budget, minBudget)
	case o.Target < 0 || o.InFlight < 0:
		return o, fmt.Errorf("%w: the target and the batches in flight cannot be negative", errOptions)
	case o.Rank < 0 || o.Rank >= max(o.Ranks, o.Senders):
		return o, fmt.Errorf("%w: rank %d of %d", errOptions, o.Rank, max(o.Ranks, o.Senders))
	case min(o.Ranks, o.Senders) < 1 || max(o.Ranks, o.Senders) > mostRanks:
		return o, fmt.Errorf("%w: %d ranks and %d senders; each must be from 1 to %d", errOptions, o.Ranks, o.Senders, mostRanks)
	}
	if o.Engine == nil {
		o.Engine = cleave.Default()
	}
	if o.InFlight == 0 && o.Engine.Choose(nil).Backend == cleave.GPU {
		o.InFlight = gpuInFlight
	}
	o.InFlight = cmp.Or(o.InFlight, 1)
	o.Target = min(cmp.Or(o.Target, defaultTarget), o.Budget/8)
	return o, nil
}

// Plan returns the bound scheme.
func (s *Stage) Plan() *scheme.Plan { return s.partitioner.Plan() }

// Close lets go of the scheme's boundaries on the device. It does not end the stage's writers, and fails only if one of
// them may still hold rows.
func (s *Stage) Close() error {
	err := s.partitioner.Close()
	if n := s.unflushed.Load(); n > 0 {
		return fmt.Errorf("the stage was closed while %d of its writers held rows; close or abort those first", n)
	}
	return err
}

// Run hands every row of a stream to the sink. It reads a batch only once it has room for it, so a slow sink slows the
// source. The first error of the source, the sink, the engine or ctx stops it, and it then holds no memory.
func (s *Stage) Run(ctx context.Context, in Stream, sink Sink) (Stats, error) {
	w := s.Start(ctx, in.Layout, sink)
	err := w.consume(in)
	return w.Stats(), err
}
