//go:build cgo

package main

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cmd/libcleave/internal/chunked"
	"github.com/cleave-go/cleave/internal/pandas"
	"github.com/cleave-go/cleave/internal/rebatch"
)

// An indexRule has rows keep their pandas index wherever they go. A RangeIndex exists only in the metadata, so it
// becomes a column. It is dropped instead if it gives only positions, or is another table's.
type indexRule struct {
	// columns, unless it is 0, is the number that the rows should have. An unnamed range is kept or dropped to suit.
	columns int
	// bounded has the range of a long source taken on trust, so that the source need not be held.
	bounded bool
}

// trustedAfter is the rows of a long source.
const trustedAfter = 1 << 16

// withIndex calls use with a source to which the usual rule has been applied.
func withIndex[T any](source chunked.Source, use func(chunked.Source) (T, error)) (result T, _ error) {
	err := indexRule{}.apply(source, func(s chunked.Source) (err error) {
		result, err = use(s)
		return err
	})
	return result, err
}

// schemaWithIndex returns the schema that the usual rule gives a source whose range is its own.
func schemaWithIndex(schema *arrow.Schema) *arrow.Schema {
	switch index := pandas.RangeIndexOf(schema); {
	case index == nil:
		return schema
	case index.OnlyPositions():
		return pandas.WithoutIndex(schema)
	default:
		return index.AsColumn(schema)
	}
}

func (rule indexRule) apply(source chunked.Source, use func(chunked.Source) error) error {
	given, index := source.Schema, pandas.RangeIndexOf(source.Schema)
	if index == nil {
		return use(source)
	}
	source.Schema = pandas.WithoutIndex(given)
	if rule.columns == 0 && index.OnlyPositions() || rule.columns == given.NumFields() && index.Name() == nil {
		return use(source)
	}

	// A slice or a join of tables keeps the metadata of the first, so only counting the rows tells whose it is.
	var counted rebatch.Load
	defer counted.Release()
	rest, ended := source.Chunks, true
	for chunk, err := range rest {
		if err != nil {
			return err
		}
		long := rule.bounded && counted.Rows > trustedAfter
		counted.Add(chunk)
		if long || uint64(counted.Rows) > index.Len() {
			ended = false
			break
		}
	}
	source.Chunks = func(yield func(*batch.Batch, error) bool) {
		for _, chunk := range counted.Batches {
			if !yield(chunk, nil) {
				return
			}
		}
		if !ended {
			rest(yield)
		}
	}
	if rows := uint64(counted.Rows); rows == index.Len() || rows < index.Len() && !ended {
		source = labelled(source, index.AsColumn(given), index)
	}
	return use(source)
}

// labelled returns a source whose last column, in a schema, is the index.
func labelled(source chunked.Source, schema *arrow.Schema, index *pandas.RangeIndex) chunked.Source {
	chunks := source.Chunks
	source.Schema = schema
	source.Chunks = func(yield func(*batch.Batch, error) bool) {
		var rows int64
		for chunk, err := range chunks {
			if err == nil {
				if err = addLabels(source, chunk, index.Start+rows*index.Step, index.Step); err != nil {
					chunk.Release()
				}
				rows += int64(chunk.Rows)
			}
			if !yield(chunk, err) {
				return
			}
		}
		if uint64(rows) != index.Len() {
			yield(nil, fmt.Errorf("%w: its pandas metadata gives an index of %d rows, but it has %d; remove that metadata",
				batch.ErrMalformed, index.Len(), rows))
		}
	}
	return source
}

// addLabels gives a chunk the last column of the source's schema.
func addLabels(source chunked.Source, chunk *batch.Batch, first, step int64) (err error) {
	last := source.Schema.Field(source.Schema.NumFields() - 1)
	builder := array.NewRecordBuilder(pool, arrow.NewSchema([]arrow.Field{last}, nil))
	defer builder.Release()
	values := builder.Field(0).(*array.Int64Builder)
	values.Reserve(chunk.Rows)
	for row := range int64(chunk.Rows) {
		values.UnsafeAppend(first + row*step)
	}
	record := builder.NewRecordBatch()
	defer record.Release()
	var column *batch.Batch
	if chunk.Device != nil {
		column, err = source.Engine.Upload(context.Background(), record)
	} else {
		column, err = batch.FromRecord(record)
	}
	if err != nil {
		return err
	}
	chunk.Schema = source.Schema
	chunk.Columns = append(chunk.Columns, column.Columns...)
	return nil
}
