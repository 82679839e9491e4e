package shuffle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle/internal/store"
)

// Labels returns those of the partitions that this rank owns, empty ones too, so that the two sides of a join have the
// same. Of slots it returns those that have rows, ascending.
//
// Like the other methods that read, it does not wait: until every frame has come, the error matches [ErrIncomplete].
func (c *Collector) Labels() (labels []scheme.Label, _ error) {
	from, err := c.startReading()
	if err != nil {
		return nil, err
	}
	defer c.endReading()
	plan := c.stage.Plan()
	if plan.Sparse() {
		slots, err := from.Labels()
		for _, slot := range slots {
			labels = append(labels, scheme.Label(slot))
		}
		slices.SortFunc(labels, routing.CompareLabels)
		return labels, err
	}
	for partition := range plan.Partitions {
		if c.stage.ownership.ownerOf(partition) == c.stage.options.Rank {
			labels = append(labels, plan.Label(partition, nil))
		}
	}
	return labels, nil
}

// Tuple is [batch.Parts.Tuple] for one of [Collector.Labels].
func (c *Collector) Tuple(ctx context.Context, label scheme.Label) ([]any, error) {
	if plan := routing.Of(c.stage.Plan()); !plan.Hashed {
		return plan.Typed(int64(label), ""), c.checkOwned(label)
	}
	for b, err := range c.Batches(ctx, label) {
		if err != nil {
			return nil, err
		}
		return c.stage.firstTuple(ctx, b)
	}
	return nil, fmt.Errorf("%w: no row has the label %v", errOptions, label)
}

func (s *Stage) firstTuple(ctx context.Context, b *batch.Batch) ([]any, error) {
	row := b.Slice(0, 1)
	defer row.Release()
	ids, err := s.partitioner.RouteBatch(ctx, row)
	if err != nil {
		return nil, err
	}
	defer ids.Release()
	return ids.Tuple(0), nil
}

// Batches yields the rows of a partition that this rank owns, by sender and then in input order, or else an error. It
// lends each batch for one turn: to keep it, take a [batch.Batch.Record] or a [batch.Batch.Slice] of it. Partitions may
// be read in any order, at the same time, and again.
func (c *Collector) Batches(ctx context.Context, label scheme.Label) iter.Seq2[*batch.Batch, error] {
	return func(yield func(*batch.Batch, error) bool) {
		err := c.read(ctx, label, func(b *batch.Batch) error {
			if !yield(b, nil) {
				return errEnough
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			yield(nil, err)
		}
	}
}

var errEnough = errors.New("the caller wants no more batches")

// Batch returns all that [Collector.Batches] yields as one batch, which lies outside the budget, and has no rows if the
// partition is empty. If no one batch can hold them, the error matches [batch.ErrOverflow]. Release the batch.
func (c *Collector) Batch(ctx context.Context, label scheme.Label) (*batch.Batch, error) {
	var batches []*batch.Batch
	defer func() { mem.ReleaseAll(batches) }()
	err := c.read(ctx, label, func(b *batch.Batch) error {
		batches = append(batches, b.Slice(0, b.Rows))
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case len(batches) == 0:
		return c.noRows(ctx)
	case len(batches) == 1:
		return batches[0].Slice(0, batches[0].Rows), nil
	}
	if slices.ContainsFunc(batches, func(b *batch.Batch) bool { return !b.Metadata.Equal(batches[0].Metadata) }) {
		batches[0].Metadata = arrow.Metadata{} // which is what Concat keeps
	}
	return c.stage.options.Engine.Concat(ctx, batches...)
}

func (c *Collector) noRows(ctx context.Context) (*batch.Batch, error) {
	engine := c.stage.options.Engine
	if !c.options.OnDevice {
		return engine.Compact(ctx, c.template.Batch)
	}
	record, err := c.template.Record()
	if err != nil {
		return nil, err
	}
	defer record.Release()
	return engine.Upload(ctx, record)
}

// read lends each batch of a partition to use.
func (c *Collector) read(ctx context.Context, label scheme.Label, use func(*batch.Batch) error) error {
	if err := c.checkOwned(label); err != nil {
		return err
	}
	from, err := c.startReading()
	if err != nil {
		return err
	}
	defer c.endReading()
	u := c.newUnpacker(ctx, use)
	defer u.release()
	for piece, err := range from.Read(int64(label)) {
		if err == nil {
			err = u.add(piece)
		}
		if err := cmp.Or(err, ctx.Err(), c.stopped()); err != nil {
			return err
		}
	}
	return u.flush()
}

func (c *Collector) checkOwned(label scheme.Label) error {
	switch _, owner, ok := c.stage.ownership.find(label); {
	case !ok:
		return fmt.Errorf("%w: the scheme has no partition labelled %v", errOptions, label)
	case owner != c.stage.options.Rank:
		return fmt.Errorf("%w: partition %v belongs to rank %d, and this is rank %d", errOptions, label, owner, c.stage.options.Rank)
	}
	return nil
}

// startReading returns the store of a complete collector, which lasts until endReading.
func (c *Collector) startReading() (*store.Store, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.unready(); err != nil {
		return nil, err
	}
	c.readers++
	return c.store, nil
}

func (c *Collector) endReading() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.readers--
	c.freeIfStopped()
}

func (c *Collector) stopped() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}
