package shuffle

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
)

var errOverflow = errors.New("the batches cannot be joined")

// concat joins host batches of one schema.
func concat(_ context.Context, _ *cleave.Engine, batches []*batch.Batch) (*batch.Batch, error) {
	if batches[0].Device != nil {
		return nil, errOverflow
	}
	schema, rows := batches[0].Schema, int64(0)
	chunks := make([][]arrow.Array, schema.NumFields())
	for _, b := range batches {
		record, err := b.Record()
		if err != nil {
			return nil, err
		}
		defer record.Release()
		for i := range chunks {
			chunks[i] = append(chunks[i], record.Column(i))
		}
		rows += record.NumRows()
	}
	columns := make([]arrow.Array, len(chunks))
	for i := range columns {
		var err error
		if columns[i], err = array.Concatenate(chunks[i], memory.DefaultAllocator); err != nil {
			return nil, err
		}
	}
	return batch.FromRecord(array.NewRecordBatch(schema, columns, rows))
}
