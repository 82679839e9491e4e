package unify

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/cespare/xxhash/v2"

	"github.com/cleave-go/cleave/dataset/internal/cast"
	"github.com/cleave-go/cleave/internal/arrowtype"
)

// Orders checks that files agree on the order of their ordered dictionaries, which no schema shows. A file may add
// entries only after those of the files before it, since that is how dictionaries are joined.
type Orders []*order

// An order ranks the entries of one field's dictionaries.
type order struct {
	column string
	path   []int           // the places of the column, and of each field within it
	ranks  map[uint64]rank // by the hash of the entry
	files  []string        // those that have been checked
}

type rank struct {
	place int32
	file  int32 // the last that had the entry
}

// NewOrders checks records of a schema. It leaves out an enum of Polars, whose order is in the field's metadata.
func NewOrders(schema *arrow.Schema) (orders Orders) {
	var find func(column string, path []int, f arrow.Field)
	find = func(column string, path []int, f arrow.Field) {
		switch t := arrowtype.Storage(f.Type).(type) {
		case *arrow.DictionaryType:
			if t.Ordered && valueOf(f.Metadata, polarsEnumKey) == "" {
				orders = append(orders, &order{column: column, path: path, ranks: map[uint64]rank{}})
			}
		case arrow.NestedType:
			for i, child := range t.Fields() {
				find(column, append(slices.Clip(path), i), child)
			}
		}
	}
	for i, field := range schema.Fields() {
		find(field.Name, []int{i}, field)
	}
	return orders
}

// Check returns a [*Conflict] if a record of a file has another order than an earlier file. The first dictionary that
// has entries speaks for its file.
func (orders Orders) Check(file string, record arrow.RecordBatch) error {
	for _, o := range orders {
		data := record.Column(o.path[0]).Data()
		for _, i := range o.path[1:] {
			data = data.Children()[i]
		}
		if err := o.add(file, data.Dictionary()); err != nil {
			return err
		}
	}
	return nil
}

func (o *order) add(file string, dictionary arrow.ArrayData) error {
	if dictionary.Len() == 0 || len(o.files) > 0 && o.files[len(o.files)-1] == file {
		return nil
	}
	entries := array.MakeFromData(dictionary)
	defer entries.Release()
	if err := cast.Validate(entries); err != nil {
		return fmt.Errorf("column %q: %w", o.column, err)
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
				Column: o.column, Path: file, Other: o.files[before.file],
				Here: fmt.Sprintf("orders %.80q before %.80q", highestEntry, entry), There: "not",
				Cure: "give both the same categories",
			}
		}
	}
	return nil
}
