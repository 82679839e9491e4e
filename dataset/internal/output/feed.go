package output

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/parallel"
	"github.com/cleave-go/cleave/shuffle"
)

// feed passes records to a stage, while the next is being made. They cross as batches, because arrow-go changes the
// arrays of a nested dictionary, which records share, each time that it reads one.
func feed(ctx context.Context, from table, to *shuffle.Writer) error {
	group, ctx := parallel.NewGroup(ctx, 2)
	batches := make(chan *batch.Batch)
	group.Go(func() error {
		write := func(b *batch.Batch) error {
			defer b.Release()
			return to.WriteBatch(b)
		}
		for b := range batches {
			if err := write(b); err != nil {
				return err
			}
		}
		return nil
	})
	group.Go(func() error {
		defer close(batches)
		return from.each(func(record arrow.RecordBatch) error {
			b, err := batch.FromRecord(record)
			if err != nil {
				return err
			}
			select {
			case batches <- b:
				return nil
			case <-ctx.Done():
				b.Release()
				return context.Cause(ctx)
			}
		})
	})
	return group.Wait()
}
