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

// withIndex calls use with a source whose rows keep their pandas index wherever they go. A RangeIndex exists only in
// the metadata, so it becomes a column. It is dropped instead if it gives only positions, or is another table's.
func withIndex[T any](source chunked.Source, use func(chunked.Source) (T, error)) (none T, _ error) {
	given, index := source.Schema, pandas.RangeIndexOf(source.Schema)
	if index == nil {
		return use(source)
	}
	source.Schema = pandas.WithoutIndex(given)
	if index.OnlyPositions() {
		return use(source)
	}

	// A slice or a join of tables keeps the metadata of the first, so only counting the rows tells whose it is.
	var counted rebatch.Load
	defer counted.Release()
	rest, ended := source.Chunks, true
	for chunk, err := range rest {
		if err != nil {
			return none, err
		}
		counted.Add(chunk)
		if uint64(counted.Rows) > index.Len() {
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
	if uint64(counted.Rows) == index.Len() {
		source.Schema = index.AsColumn(given)
		source = (&rangeCount{index: index}).label(source)
	}
	return use(source)
}

// stageSchema returns a schema as a stage has it, and the range that has become its last column, if one has. All the
// senders must agree on it before they have seen a row, so only the name counts: an unnamed range is dropped.
func stageSchema(given *arrow.Schema) (*arrow.Schema, *pandas.RangeIndex) {
	switch index := pandas.RangeIndexOf(given); {
	case index == nil:
		return given, nil
	case index.Name() == nil:
		return pandas.WithoutIndex(given), nil
	default:
		return index.AsColumn(given), index
	}
}

// A rangeCount hands out the labels of a range, to one source or to several in turn: each batch of a table has the
// metadata of the whole.
type rangeCount struct {
	index *pandas.RangeIndex // or nil
	rows  uint64
}

// next returns a stream's next source with its [stageSchema].
func (c *rangeCount) next(source chunked.Source) (chunked.Source, error) {
	schema, index := stageSchema(source.Schema)
	source.Schema = schema
	if !c.isWithin(index) {
		if err := c.end(); err != nil {
			return source, err
		}
		*c = rangeCount{index: index}
	}
	if index == nil {
		return source, nil
	}
	return c.label(source), nil
}

// isWithin reports whether this is the range that is being counted, and it has labels left.
func (c *rangeCount) isWithin(index *pandas.RangeIndex) bool {
	return index != nil && c.index != nil && c.rows < index.Len() &&
		index.Start == c.index.Start && index.Stop == c.index.Stop && index.Step == c.index.Step
}

// end fails if some rows have had labels from a range that was not theirs.
func (c *rangeCount) end() error {
	if c.rows == 0 || c.rows == c.index.Len() {
		return nil
	}
	return fmt.Errorf("%w: its pandas metadata gives the index %q %d rows, but it has %d; "+
		"store that index as a column before the table is cut or joined, or remove the metadata",
		batch.ErrMalformed, *c.index.Name(), c.index.Len(), c.rows)
}

// label returns a source whose chunks have the last column of its schema, which is the index.
func (c *rangeCount) label(source chunked.Source) chunked.Source {
	chunks := source.Chunks
	source.Chunks = func(yield func(*batch.Batch, error) bool) {
		for chunk, err := range chunks {
			if err == nil {
				first := c.index.Start + int64(c.rows)*c.index.Step
				if c.rows += uint64(chunk.Rows); c.rows > c.index.Len() {
					err = c.end()
				} else {
					err = addLabels(source, chunk, first, c.index.Step)
				}
				if err != nil {
					chunk.Release()
				}
			}
			if !yield(chunk, err) {
				return
			}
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
