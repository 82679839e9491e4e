//go:build cgo

package main

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cmd/libcleave/internal/chunked"
	"github.com/cleave-go/cleave/internal/pandas"
)

// withLabels calls use with a source whose rows keep their pandas labels wherever they go: a RangeIndex becomes a
// column, or is dropped if it gives only positions or is of some other table.
func withLabels[T any](source chunked.Source, use func(chunked.Source) (T, error)) (none T, _ error) {
	index := pandas.RangeIndexOf(source.Schema)
	if index == nil {
		return use(source)
	}
	if index.OnlyPositions() {
		source.Schema = pandas.WithoutIndex(source.Schema)
		return use(source)
	}

	// A slice or a join of tables keeps the metadata of the first, so only counting the rows tells whose it is.
	var counted []*batch.Batch
	defer func() {
		for _, chunk := range counted {
			chunk.Release()
		}
	}()
	rows, rest := uint64(0), source.Chunks
	for chunk, err := range rest {
		if err != nil {
			return none, err
		}
		if counted, rows = append(counted, chunk), rows+uint64(chunk.Rows); rows > index.Len() {
			break
		}
	}
	if rows != index.Len() {
		source.Schema = pandas.WithoutIndex(source.Schema)
	} else {
		source.Schema = index.AsColumn(source.Schema)
		if err := addLabels(source, counted, index); err != nil {
			return none, err
		}
	}
	source.Chunks = func(yield func(*batch.Batch, error) bool) {
		for len(counted) > 0 {
			chunk := counted[0]
			if counted = counted[1:]; !yield(chunk, nil) {
				return
			}
		}
		if rows > index.Len() {
			rest(yield)
		}
	}
	return use(source)
}

// addLabels gives the chunks the last column of the source's schema.
func addLabels(source chunked.Source, chunks []*batch.Batch, index *pandas.RangeIndex) error {
	builder := array.NewRecordBuilder(pool, arrow.NewSchema(source.Schema.Fields()[source.Schema.NumFields()-1:], nil))
	defer builder.Release()
	labels, next := builder.Field(0).(*array.Int64Builder), index.Start
	for _, chunk := range chunks {
		labels.Reserve(chunk.Rows)
		for range chunk.Rows {
			labels.UnsafeAppend(next)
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
		if record.Release(); err != nil {
			return err
		}
		chunk.Schema, chunk.Columns = source.Schema, append(chunk.Columns, column.Columns...)
	}
	return nil
}
