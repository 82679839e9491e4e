package batch

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// FromRecord returns a checked host batch that shares the buffers of record. Release it as well as record.
func FromRecord(record arrow.RecordBatch) (*Batch, error) {
	b := &Batch{Schema: record.Schema(), Rows: int(record.NumRows())}
	if r, ok := record.(arrow.RecordBatchWithMetadata); ok {
		b.Metadata = r.Metadata()
	}
	all := make([]int, b.Schema.NumFields())
	for i := range all {
		all[i] = i
	}
	return b.adopt(record, all)
}

// FromColumns is [FromRecord] for some of the columns. The types of the others do not matter.
func FromColumns(record arrow.RecordBatch, columns []int) (*Batch, error) {
	b := &Batch{Schema: selectFields(record.Schema(), columns), Rows: int(record.NumRows())}
	return b.adopt(record, columns)
}

func (b *Batch) adopt(record arrow.RecordBatch, columns []int) (*Batch, error) {
	if err := checkRows(b.Rows); err != nil {
		return nil, err
	}
	b.Columns = make([]Column, len(columns))
	for i, index := range columns {
		var data arrow.ArrayData
		if index < len(record.Columns()) { // Arrow lets a record with no rows have no arrays
			data = record.Column(index).Data()
		}
		if err := b.Columns[i].adopt(b.Schema.Field(i), data, b.Rows); err != nil {
			b.Release()
			return nil, err
		}
	}
	return b, nil
}

func (c *Column) adopt(field arrow.Field, data arrow.ArrayData, rows int) error {
	layout, err := LayoutOf(field.Type)
	if err != nil {
		return &ColumnError{field.Name, NoRow, err}
	}
	*c = Column{Name: field.Name, Type: field.Type, Layout: layout}
	if rows == 0 {
		return nil
	}
	if data == nil || data.Len() < rows {
		return c.malformed("it is shorter than its record")
	}
	c.Offset = data.Offset()
	for i, slot := range c.arrowSlots() {
		if buffers := data.Buffers(); i < len(buffers) && buffers[i] != nil && buffers[i].Len() > 0 {
			buffers[i].Retain()
			*slot = buffers[i]
		}
	}
	if c.Shape != Empty && data.Len() == rows {
		c.Nulls = data.NullN()
	}
	if err := c.check(rows, false); err != nil {
		return err
	}
	c.countNulls(rows)
	return nil
}

// countNulls goes by the bitmap, as Arrow's accessors do, not by the declared count. It drops a bitmap of all ones.
func (c *Column) countNulls(rows int) {
	switch {
	case c.Shape == Empty:
		c.Nulls = rows
	case c.Validity == nil:
		c.Nulls = 0
	default:
		c.Nulls = rows - bitutil.CountSetBits(Bytes(c.Validity), c.Offset, rows)
		if c.Nulls == 0 {
			c.Validity.Release()
			c.Validity = nil
		}
	}
}

// arrowSlots returns the buffers that an Arrow array of the column's layout has.
func (c *Column) arrowSlots() []*Buffer {
	switch c.Shape {
	case Empty:
		return nil
	case Variable:
		return []*Buffer{&c.Validity, &c.Offsets, &c.Values}
	default:
		return []*Buffer{&c.Validity, &c.Values}
	}
}

// Record returns a record that shares the buffers of a host batch. Release it as well as b.
func (b *Batch) Record() (arrow.RecordBatch, error) {
	if b.Device != nil {
		return nil, fmt.Errorf("%w: the batch is on %s; download it first", ErrDevice, b.Device.Name())
	}
	if err := b.Check(); err != nil {
		return nil, err
	}
	for i := range b.Columns {
		if err := b.Columns[i].checkLastOffset(b.Rows); err != nil {
			return nil, err
		}
	}
	return b.record(0, b.Rows), nil
}

// checkLastOffset makes an error of what Arrow would panic on.
func (c *Column) checkLastOffset(rows int) error {
	if c.Shape != Variable || rows == 0 {
		return nil
	}
	last := c.OffsetAt(rows)
	if last < 0 || last > int64(Len(c.Values)) {
		return c.OffsetsError(rows - 1)
	}
	return nil
}

// OffsetAt returns where row i of a Variable host column starts in Values, unchecked. Row Rows is the end.
func (c *Column) OffsetAt(i int) int64 {
	if c.Width == 4 {
		return int64(View[int32](Bytes(c.Offsets))[c.Offset+i])
	}
	return View[int64](Bytes(c.Offsets))[c.Offset+i]
}

// record returns rows from up to to of a sound host batch.
func (b *Batch) record(from, to int) arrow.RecordBatch {
	arrays := make([]arrow.Array, len(b.Columns))
	for i := range b.Columns {
		c := &b.Columns[i]
		buffers := make([]*memory.Buffer, 1, 3)
		for j, slot := range c.arrowSlots() {
			host, _ := (*slot).(*memory.Buffer)
			buffers = append(buffers[:j], host)
		}
		nulls := c.Nulls
		switch {
		case c.Shape == Empty:
			nulls = to - from
		case c.Validity == nil:
			nulls = 0
		case nulls == UnknownNulls || to-from != b.Rows:
			nulls = to - from - bitutil.CountSetBits(Bytes(c.Validity), c.Offset+from, to-from)
		}
		data := array.NewData(c.Type, to-from, buffers, nil, nulls, c.Offset+from)
		arrays[i] = array.MakeFromData(data)
		data.Release()
		defer arrays[i].Release()
	}
	return array.NewRecordBatchWithMetadata(b.Schema, arrays, int64(to-from), b.Metadata)
}
