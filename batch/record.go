package batch

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
)

// FromRecord returns a checked host batch that shares the buffers of record. Release it as well as record.
func FromRecord(record arrow.RecordBatch) (*Batch, error) {
	b := &Batch{Schema: record.Schema(), Rows: int(record.NumRows()), Metadata: arrowtype.MetadataOf(record)}
	all := make([]int, b.Schema.NumFields())
	for i := range all {
		all[i] = i
	}
	return b.adopt(record, all)
}

// FromColumns is [FromRecord] for some of the columns. The others are not looked at.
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
		var err error
		b.Columns[i], err = NewColumn(b.Schema.Field(i))
		if err == nil && index < len(record.Columns()) { // Arrow lets a record with no rows have no arrays
			err = b.Columns[i].adopt(record.Column(index).Data(), b.Rows)
		}
		if err != nil {
			b.Release()
			return nil, err
		}
	}
	return b, nil
}

// adopt fills a new column from the first rows of data.
func (c *Column) adopt(data arrow.ArrayData, rows int) error {
	if data.Len() < rows {
		return c.malformed("it is shorter than its record")
	}
	if err := c.adoptChildren(data); err != nil || rows == 0 {
		return err
	}
	buffers := data.Buffers()
	next := func() (adopted Buffer) {
		if len(buffers) == 0 {
			return nil
		}
		if b := buffers[0]; b != nil && b.Len() > 0 {
			b.Retain()
			adopted = b
		}
		buffers = buffers[1:]
		return adopted
	}
	c.Offset, c.Validity = data.Offset(), next()
	for _, field := range layout.InArrowOrder(c.Shape, &c.Offsets, &c.Values) {
		*field = next()
	}
	for c.Shape == layout.Viewed && len(buffers) > 0 {
		c.Data = append(c.Data, next())
	}
	if c.Shape.Nullable() && data.Len() == rows {
		c.Nulls = data.NullN()
	}
	if err := c.check(rows, false); err != nil {
		return err
	}
	// The bitmap counts, as it does for Arrow's accessors, and not the declared number.
	c.Nulls = c.countNulls(0, rows)
	if c.Validity != nil && (c.Nulls == 0 || c.Shape == layout.Empty) {
		mem.Drop(&c.Validity)
	}
	return nil
}

func (c *Column) adoptChildren(data arrow.ArrayData) error {
	children := data.Children()
	if dictionary, _ := data.Dictionary().(*array.Data); dictionary != nil {
		children = []arrow.ArrayData{dictionary}
	}
	for k := range min(len(c.Children), len(children)) {
		child := &c.Children[k]
		if own, _ := layout.Of(children[k].DataType()); own != child.Layout {
			return child.malformed("it is %s, but its field is %s", children[k].DataType(), child.Type)
		}
		child.Len = children[k].Len()
		if err := child.adopt(children[k], child.Len); err != nil {
			return err
		}
	}
	return nil
}

func (c *Column) countNulls(from, rows int) int {
	switch {
	case c.Shape == layout.Empty:
		return rows
	case c.Validity == nil || rows == 0:
		return 0
	default:
		return rows - bitutil.CountSetBits(Bytes(c.Validity), c.Offset+from, rows)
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
		if err := b.Columns[i].checkLastOffsets(b.Rows); err != nil {
			return nil, err
		}
	}
	return b.record(0, b.Rows), nil
}

// checkLastOffsets makes an error of what Arrow would panic on.
func (c *Column) checkLastOffsets(rows int) error {
	for k := range c.Children {
		if err := c.Children[k].checkLastOffsets(c.Children[k].Len); err != nil {
			return err
		}
	}
	if c.Shape != layout.Variable || rows == 0 {
		return nil
	}
	if end := layout.OffsetAt(Bytes(c.Offsets), c.Width, c.Offset+rows); end < 0 || end > int64(mem.Len(c.Values)) {
		return &ColumnError{c.Name, rows - 1, fmt.Errorf("%w: its last offset points outside the data", ErrMalformed)}
	}
	return nil
}

// record returns rows from up to to of a sound host batch.
func (b *Batch) record(from, to int) arrow.RecordBatch {
	arrays := make([]arrow.Array, len(b.Columns))
	for i := range b.Columns {
		data := b.Columns[i].data(from, to-from, b.Rows)
		arrays[i] = array.MakeFromData(data)
		data.Release()
	}
	return b.recordOf(arrays, to-from)
}

// recordOf takes over the references of the arrays, but not the slice.
func (b *Batch) recordOf(arrays []arrow.Array, rows int) arrow.RecordBatch {
	record := array.NewRecordBatchWithMetadata(b.Schema, arrays, int64(rows), b.Metadata)
	mem.ReleaseAll(arrays)
	return record
}

// A slicer makes many records of one sound host batch. They share its lists of buffers and its children.
type slicer struct {
	of     *Batch
	whole  []*array.Data
	arrays []arrow.Array // scratch
}

func newSlicer(b *Batch) *slicer {
	s := &slicer{of: b, whole: make([]*array.Data, len(b.Columns)), arrays: make([]arrow.Array, len(b.Columns))}
	for i := range b.Columns {
		s.whole[i] = b.Columns[i].data(0, b.Rows, b.Rows)
	}
	return s
}

func (s *slicer) record(from, to int) arrow.RecordBatch {
	sliced := make([]array.Data, len(s.whole)) // allocating is most of the cost
	for i, whole := range s.whole {
		c := &s.of.Columns[i]
		sliced[i].Reset(c.Type, to-from, whole.Buffers(), whole.Children(), c.countNulls(from, to-from), c.Offset+from)
		if c.Shape == layout.Indexed {
			sliced[i].SetDictionary(whole.Dictionary())
		}
		s.arrays[i] = array.MakeFromData(&sliced[i]) // which takes the only reference
	}
	return s.of.recordOf(s.arrays, to-from)
}

func (s *slicer) release() { mem.ReleaseAll(s.whole) }

// data returns some rows of a host column that has length rows in all.
func (c *Column) data(from, rows, length int) *array.Data {
	if offsets, _ := c.RowSizes(); length == 0 && offsets > 0 { // its own are unchecked, and Arrow reads one even so
		empty := *c
		empty.Offset = 0
		empty.Offsets, empty.Values = memory.NewBufferBytes(make([]byte, offsets)), memory.NewBufferBytes(nil)
		c = &empty
	}
	buffers := append(make([]*memory.Buffer, 0, 3), hostBuffer(c.Validity))
	for _, field := range layout.InArrowOrder(c.Shape, &c.Offsets, &c.Values) {
		buffers = append(buffers, hostBuffer(*field))
	}
	for _, b := range c.Data {
		if b == nil {
			b = memory.NewBufferBytes(nil) // Arrow's accessors expect every data buffer to exist
		}
		buffers = append(buffers, hostBuffer(b))
	}
	nulls := c.Nulls
	if nulls == array.UnknownNullCount || rows != length || c.Validity == nil {
		nulls = c.countNulls(from, rows)
	}

	var children []arrow.ArrayData
	for k := range c.Children {
		child := c.Children[k].data(0, c.Children[k].Len, c.Children[k].Len)
		defer child.Release()
		children = append(children, child)
	}
	if c.Shape == layout.Indexed {
		return array.NewDataWithDictionary(c.Type, rows, buffers, nulls, c.Offset+from, children[0].(*array.Data))
	}
	switch { // Arrow forbids nulls in these places, and panics if it is told of any
	case c.Shape == layout.Runs:
		children[0].(*array.Data).SetNullN(0)
	case c.Shape == layout.List && arrowtype.Storage(c.Type).ID() == arrow.MAP:
		children[0].(*array.Data).SetNullN(0)
		children[0].Children()[0].(*array.Data).SetNullN(0)
	}
	return array.NewData(c.Type, rows, buffers, children, nulls, c.Offset+from)
}

func hostBuffer(b Buffer) *memory.Buffer {
	host, _ := b.(*memory.Buffer) // or nil
	return host
}
