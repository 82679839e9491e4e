// Package batch holds columns in Arrow's layout, in host or device memory, and what the backends make of them: the
// ids of a routed batch and the parts of a moved one.
package batch

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cleave-go/cleave/internal/mem"
)

// A Device is a place, other than the host, in which buffers live. Devices are compared with ==.
type Device interface {
	Name() string
}

// A Batch is a record batch that may live on a device. It holds one reference to each of its buffers, and is
// immutable until it is released.
type Batch struct {
	Schema   *arrow.Schema
	Metadata arrow.Metadata // the record's own, apart from its schema's
	Rows     int
	Columns  []Column
	Device   Device // nil on the host
}

// Release gives up the batch's buffers. Releasing it again does nothing.
func (b *Batch) Release() {
	for i := range b.Columns {
		b.Columns[i].EachBuffer(mem.Drop)
	}
}

// Select returns a batch of the given columns of b, sharing their buffers. Release it as well as b.
func (b *Batch) Select(columns []int) *Batch {
	selected := &Batch{Schema: selectFields(b.Schema, columns), Rows: b.Rows, Device: b.Device}
	for _, i := range columns {
		c := b.Columns[i]
		c.retain()
		selected.Columns = append(selected.Columns, c)
	}
	return selected
}

// Slice returns rows from up to to of b, sharing its buffers. Release it as well as b. It panics unless
// 0 <= from <= to <= b.Rows.
func (b *Batch) Slice(from, to int) *Batch {
	if from < 0 || to < from || to > b.Rows {
		panic(fmt.Sprintf("batch: rows [%d:%d] out of range with %d rows", from, to, b.Rows))
	}
	sliced := *b
	sliced.Rows, sliced.Columns = to-from, slices.Clone(b.Columns)
	for i := range b.Columns {
		c := &sliced.Columns[i]
		c.retain()
		c.Offset += from
		if c.Nulls != 0 && sliced.Rows != b.Rows {
			c.Nulls = array.UnknownNullCount
		}
	}
	return &sliced
}

func selectFields(schema *arrow.Schema, columns []int) *arrow.Schema {
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		fields[i] = schema.Field(column)
	}
	return arrow.NewSchema(fields, nil)
}
