package chunked

import (
	"context"
	"errors"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/rebatch"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/scheme"
)

// A Result is a partitioned source, or its ids. It is safe for concurrent use.
type Result struct {
	Schema     *arrow.Schema
	Rows       int
	Partitions int
	// Segments are the moved chunks, in input order, each with every partition. There is at least one, and on a device
	// only one. Those of ids have no offsets.
	Segments []*batch.Parts

	engine  *cleave.Engine
	packing sync.Mutex
	packed  *batch.PackedParts // on a device, once a partition has been asked for there
}

// ResultOf takes over a batch, as the one partition of a result.
func ResultOf(engine *cleave.Engine, b *batch.Batch) *Result {
	return &Result{Schema: b.Schema, Rows: b.Rows, Partitions: 1, Segments: []*batch.Parts{onePart(b)}, engine: engine}
}

func onePart(b *batch.Batch) *batch.Parts {
	return &batch.Parts{Batch: b, Offsets: []int32{0, int32(b.Rows)}}
}

// All stands for every partition in turn, and for ids.
const All = -1

// Release gives up the buffers, which live on in the batches that have been taken from it.
func (r *Result) Release() {
	for _, segment := range r.Segments {
		segment.Release()
	}
	if r.packed != nil {
		r.packed.Release()
	}
}

// IsIDs reports whether the result is from [Partitioner.Route].
func (r *Result) IsIDs() bool { return r.Schema == idSchema }

// OnDevice reports whether the result is in a GPU's memory.
func (r *Result) OnDevice() bool { return r.Segments[0].Batch.Device != nil }

// Label returns the label of a partition.
func (r *Result) Label(partition int) scheme.Label { return r.Segments[0].Label(partition) }

// ErrNoTuples marks a call for the tuples of rows that no scheme has placed.
var ErrNoTuples = errors.New("only the result of routing or partitioning by a scheme has tuples")

// Fields is [scheme.Plan.Fields] for the plan that placed the rows.
func (r *Result) Fields() ([]arrow.Field, error) {
	if plan := r.Segments[0].Plan; plan != nil {
		return plan.Fields(), nil
	}
	return nil, ErrNoTuples
}

// Tuple returns a partition's value for each of those.
func (r *Result) Tuple(partition int) []any { return r.Segments[0].Tuple(partition) }

// Fingerprint returns that of the plan that placed the rows, if one did.
func (r *Result) Fingerprint() string {
	if plan := r.Segments[0].Plan; plan != nil {
		return plan.Fingerprint()
	}
	return ""
}

// Complements is [scheme.Plan.Complements] for the plans that placed the rows.
func (r *Result) Complements(other *Result) bool {
	plan := r.Segments[0].Plan
	return plan != nil && plan.Complements(other.Segments[0].Plan)
}

// shareDictionaries makes the segments' equal dictionaries one, so that joining a partition need not compare them.
func (r *Result) shareDictionaries(ctx context.Context) error {
	batches := make([]*batch.Batch, len(r.Segments))
	for i, segment := range r.Segments {
		batches[i] = segment.Batch
	}
	m := reshape.NewHost(ctx, backend.HostOf(r.engine).Allocator(), backend.HostOf(r.engine).Threads())
	defer m.Release()
	reshape.ShareDictionaries(m, batches)
	return m.Err()
}

// Gather returns a partition, or [All], as one batch: on the host, or else where the result is.
func (r *Result) Gather(ctx context.Context, partition int, toHost bool) (*batch.Batch, error) {
	if r.OnDevice() && !toHost && partition != All {
		return r.unpacked(ctx, partition)
	}
	b, err := r.join(ctx, partition)
	if err != nil || !toHost {
		return b, err
	}
	defer b.Release()
	host, err := r.engine.DownloadParts(ctx, &batch.Parts{Batch: b})
	if err != nil {
		return nil, err
	}
	return host.Batch, nil
}

// unpacked returns a partition on a device that is not a slice, since cuDF takes one in correctly but then exports it
// wrongly.
func (r *Result) unpacked(ctx context.Context, partition int) (*batch.Batch, error) {
	packed, err := r.Pack(ctx, partition)
	if err != nil {
		return nil, err
	}
	defer packed.Release()
	return reshape.Open(packed)
}

// Pack returns a partition, or [All], packed where the result is. On a device, all the partitions are packed when the
// first is asked for.
func (r *Result) Pack(ctx context.Context, partition int) (*batch.Packed, error) {
	if !r.OnDevice() || partition == All {
		b, err := r.join(ctx, partition)
		if err != nil {
			return nil, err
		}
		defer b.Release()
		return r.engine.Pack(ctx, withSchema(b, r.Schema))
	}
	r.packing.Lock()
	defer r.packing.Unlock()
	if r.packed == nil {
		parts := *r.Segments[0]
		parts.Batch = withSchema(parts.Batch, r.Schema)
		packed, err := r.engine.PackParts(ctx, &parts)
		if err != nil {
			return nil, err
		}
		r.packed = packed
	}
	return r.packed.Packed(partition), nil
}

// withSchema returns a batch that borrows b's columns, under a schema that differs only in names and metadata.
func withSchema(b *batch.Batch, schema *arrow.Schema) *batch.Batch {
	same := *b
	same.Schema = schema
	return &same
}

// join returns a partition, or [All], as one batch. It copies only if the rows are in several segments.
func (r *Result) join(ctx context.Context, partition int) (*batch.Batch, error) {
	var spans rebatch.Load
	defer spans.Release()
	add := func(partition int) {
		for _, segment := range r.Segments {
			if segment.Rows(partition) > 0 {
				spans.Add(segment.Slice(partition))
			}
		}
	}
	switch {
	case partition != All:
		add(partition)
	case len(r.Segments) == 1 || r.IsIDs():
		for _, segment := range r.Segments {
			spans.Add(segment.Batch.Slice(0, segment.Batch.Rows))
		}
	default:
		for partition := range r.Partitions {
			add(partition)
		}
	}
	if len(spans.Batches) == 0 {
		return r.Segments[0].Batch.Slice(0, 0), nil
	}
	return join(ctx, r.engine, spans.Batches)
}
