package unify

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/cespare/xxhash/v2"

	"github.com/cleave-go/cleave/dataset/internal/cast"
	"github.com/cleave-go/cleave/internal/arrowtype"
)

// Orders checks that files agree on the order of their ordered dictionaries, which no schema shows. A file may add
// entries only after those of the files before it, since that is how dictionaries are joined.
type Orders struct {
	schema  *arrow.Schema
	columns []int             // those that have such dictionaries
	byPath  map[string]*order // a path lists the places of a field and of its parents
}

// An order ranks the entries of one field's dictionaries.
type order struct {
	ranks map[uint64]rank // by the hash of the entry
	files []string        // those that have been checked
}

type rank struct {
	place int32
	file  int32 // the last that had the entry
}

// NewOrders checks records of a schema.
func NewOrders(schema *arrow.Schema) *Orders {
	o := &Orders{schema: schema, byPath: map[string]*order{}}
	for i, field := range schema.Fields() {
		if hasOrder(field) {
			o.columns = append(o.columns, i)
		}
	}
	return o
}

// isOrdered leaves out an enum of Polars, whose order is in the field's metadata.
func isOrdered(f arrow.Field) bool {
	d, ok := arrowtype.Storage(f.Type).(*arrow.DictionaryType)
	return ok && d.Ordered && valueOf(f.Metadata, polarsEnumKey) == ""
}

func hasOrder(f arrow.Field) bool {
	nested, ok := arrowtype.Storage(f.Type).(arrow.NestedType)
	return isOrdered(f) || ok && some(nested.Fields(), hasOrder)
}

// Check returns a [*Conflict] if a record of a file has another order than an earlier file. The first dictionary that
// has entries speaks for its file.
func (o *Orders) Check(file string, record arrow.RecordBatch) error {
	for _, i := range o.columns {
		field := o.schema.Field(i)
		if err := o.check(file, field.Name, fmt.Sprint(i), field, record.Column(i).Data()); err != nil {
			return err
		}
	}
	return nil
}

func (o *Orders) check(file, column, path string, f arrow.Field, data arrow.ArrayData) error {
	if isOrdered(f) {
		if o.byPath[path] == nil {
			o.byPath[path] = &order{ranks: map[uint64]rank{}}
		}
		return o.byPath[path].add(file, column, data.Dictionary())
	}
	for i, child := range arrowtype.Storage(f.Type).(arrow.NestedType).Fields() {
		if !hasOrder(child) {
			continue
		}
		if err := o.check(file, column, fmt.Sprint(path, ".", i), child, data.Children()[i]); err != nil {
			return err
		}
	}
	return nil
}

func (o *order) add(file, column string, dictionary arrow.ArrayData) error {
	if dictionary.Len() == 0 || len(o.files) > 0 && o.files[len(o.files)-1] == file {
		return nil
	}
	entries := array.MakeFromData(dictionary)
	defer entries.Release()
	if err := cast.Validate(entries); err != nil {
		return fmt.Errorf("column %q: %w", column, err)
	}
	this := int32(len(o.files))
	o.files = append(o.files, file)
	highest, highestEntry := int32(0), ""
	for i := range entries.Len() {
		entry := entries.ValueStr(i)
		key := xxhash.Sum64String(entry)
		before, known := o.ranks[key]
		if !known {
			before.place = int32(len(o.ranks))
		}
		o.ranks[key] = rank{before.place, this}
		if before.place >= highest {
			highest, highestEntry = before.place, entry
		} else if before.file != this { // or it only repeats an entry
			return &Conflict{
				Column: column, Path: file, Other: o.files[before.file],
				Here: fmt.Sprintf("orders %.80q before %.80q", highestEntry, entry), There: "not",
				Cure: "give both the same categories",
			}
		}
	}
	return nil
}
