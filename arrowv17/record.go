package arrowv17

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	arrow17 "github.com/apache/arrow/go/v17/arrow"
	array17 "github.com/apache/arrow/go/v17/arrow/array"
	memory17 "github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/arrowtype"
)

// Import returns a v18 record that shares the buffers of a v17 one. Release both, in either order.
func Import(record arrow17.Record) (arrow.RecordBatch, error) {
	schema, err := Schema(record.Schema())
	if err != nil {
		return nil, err
	}
	columns := make([]arrow.Array, len(record.Columns()))
	for i, column := range record.Columns() {
		data := importData(column.Data(), schema.Field(i).Type)
		defer data.Release()
		if columns[i], err = makeArray(data); err != nil {
			return nil, &batch.ColumnError{Column: record.ColumnName(i), Row: batch.NoRow, Err: err}
		}
		defer columns[i].Release()
	}
	return array.NewRecordBatch(schema, columns, record.NumRows()), nil
}

// refuse, when deferred, makes an error of the panics with which v18 refuses some types and arrays that v17 lets pass.
func refuse(err *error, kind error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%w: %v", kind, cause)
	}
}

func makeArray(data arrow.ArrayData) (_ arrow.Array, err error) {
	defer refuse(&err, batch.ErrMalformed)
	return array.MakeFromData(data), nil
}

func importData(from arrow17.ArrayData, dataType arrow.DataType) *array.Data {
	buffers := make([]*memory.Buffer, len(from.Buffers()))
	for i, b := range from.Buffers() {
		if b != nil {
			buffers[i] = memory.NewBufferWithAllocator(b.Bytes(), borrow(b))
			defer buffers[i].Release()
		}
	}
	storage := arrowtype.Storage(dataType)
	children := make([]arrow.ArrayData, len(from.Children()))
	for i, child := range from.Children() {
		children[i] = importData(child, storage.(arrow.NestedType).Fields()[i].Type)
		defer children[i].Release()
	}
	data := array.NewData(dataType, from.Len(), buffers, children, from.NullN(), from.Offset())
	if entries, _ := from.Dictionary().(*array17.Data); entries != nil {
		dictionary := importData(entries, storage.(*arrow.DictionaryType).ValueType)
		defer dictionary.Release()
		data.SetDictionary(dictionary)
	}
	return data
}

// Export returns a v17 record that shares the buffers of a v18 one. The schema is the v17 one from which the record's
// own came. Release both records, in either order.
func Export(record arrow.RecordBatch, schema *arrow17.Schema) (arrow17.Record, error) {
	want, err := Schema(schema)
	if err != nil {
		return nil, err
	}
	if !want.Equal(record.Schema()) {
		return nil, fmt.Errorf("%w: it has %s, not %s", batch.ErrMalformed, record.Schema(), want)
	}
	return export(record, schema), nil
}

func export(record arrow.RecordBatch, schema *arrow17.Schema) arrow17.Record {
	columns := make([]arrow17.Array, len(record.Columns()))
	for i, column := range record.Columns() {
		data := exportData(column.Data(), schema.Field(i).Type)
		columns[i] = array17.MakeFromData(data)
		data.Release()
		defer columns[i].Release()
	}
	return array17.NewRecord(schema, columns, record.NumRows())
}

func exportData(from arrow.ArrayData, dataType arrow17.DataType) *array17.Data {
	buffers := make([]*memory17.Buffer, len(from.Buffers()))
	for i, b := range from.Buffers() {
		if b != nil {
			buffers[i] = memory17.NewBufferWithAllocator(b.Bytes(), borrow(b))
			defer buffers[i].Release()
		}
	}
	storage := dataType
	if e, ok := dataType.(arrow17.ExtensionType); ok {
		storage = e.StorageType()
	}
	children := make([]arrow17.ArrayData, len(from.Children()))
	for i, child := range from.Children() {
		children[i] = exportData(child, storage.(arrow17.NestedType).Fields()[i].Type)
		defer children[i].Release()
	}
	data := array17.NewData(dataType, from.Len(), buffers, children, from.NullN(), from.Offset())
	if entries, _ := from.Dictionary().(*array.Data); entries != nil {
		dictionary := exportData(entries, storage.(*arrow17.DictionaryType).ValueType)
		defer dictionary.Release()
		data.SetDictionary(dictionary)
	}
	return data
}

// A loan is the allocator, in either version, of a buffer whose bytes belong to a buffer of the other.
type loan struct{ owner batch.Buffer }

func borrow(owner batch.Buffer) loan {
	owner.Retain()
	return loan{owner}
}

func (l loan) Free([]byte)                 { l.owner.Release() }
func (loan) Allocate(int) []byte           { panic("arrowv17: a shared buffer cannot grow") }
func (loan) Reallocate(int, []byte) []byte { panic("arrowv17: a shared buffer cannot grow") }
