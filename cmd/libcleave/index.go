//go:build cgo

package main

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cmd/libcleave/internal/chunked"
	"github.com/cleave-go/cleave/internal/pandas"
	"github.com/cleave-go/cleave/internal/rebatch"
)

// withIndex calls use with a source whose rows keep their pandas index wherever they go. A RangeIndex exists only in
// the metadata, so it becomes a column. It is dropped instead if it gives only positions, or is another table's.
func withIndex[T any](source chunked.Source, use func(chunked.Source) (T, error)) (none T, _ error) {
	index := pandas.RangeIndexOf(source.Schema)
	if index == nil {
		return use(source)
	}
	given := source.Schema
	source.Schema = pandas.WithoutIndex(given)
	if index.OnlyPositions() {
		return use(source)
	}

	// A slice or a join of tables keeps the metadata of the first, so only counting the rows tells whose it is.
	var counted rebatch.Load
	defer counted.Release()
	rest := source.Chunks
	for chunk, err := range rest {
		if err != nil {
			return none, err
		}
		counted.Add(chunk)
		if uint64(counted.Rows) > index.Len() {
			break
		}
	}
	if uint64(counted.Rows) == index.Len() {
		source.Schema = index.AsColumn(given)
		if err := addIndex(source, counted.Batches, index); err != nil {
			return none, err
		}
	}
	source.Chunks = func(yield func(*batch.Batch, error) bool) {
		for _, chunk := range counted.Batches {
			if !yield(chunk, nil) {
				return
			}
		}
		if uint64(counted.Rows) > index.Len() {
			rest(yield)
		}
	}
	return use(source)
}

// addIndex appends the index to the chunks, as the last column of the source's schema.
func addIndex(source chunked.Source, chunks []*batch.Batch, index *pandas.RangeIndex) error {
	builder := array.NewRecordBuilder(pool, arrow.NewSchema(source.Schema.Fields()[source.Schema.NumFields()-1:], nil))
	defer builder.Release()
	values := builder.Field(0).(*array.Int64Builder)
	next := index.Start
	for _, chunk := range chunks {
		values.Reserve(chunk.Rows)
		for range chunk.Rows {
			values.UnsafeAppend(next)
			next += index.Step
		}
		record := builder.NewRecordBatch()
		var column *batch.Batch
		var err error
		if chunk.Device != nil {
			column, err = source.Engine.Upload(context.Background(), record)
		} else {
			column, err = batch.FromRecord(record)
		}
		record.Release()
		if err != nil {
			return err
		}
		chunk.Schema = source.Schema
		chunk.Columns = append(chunk.Columns, column.Columns...)
	}
	return nil
}
