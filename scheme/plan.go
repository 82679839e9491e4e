package scheme

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// Kind is the way in which a plan finds a row's partition.
type Kind uint8

// The kinds of plan.
const (
	ByHash     Kind = iota + 1 // encode the keys, hash them, reduce the hash
	ByRange                    // count the boundaries that do not come after the keys
	ByPosition                 // deal the rows out in turn
)

// A Plan is a scheme bound to a schema. Only Bind makes one. The backends trust it, so it must not be changed.
type Plan struct {
	Kind       Kind
	Partitions int
	Keys       []Key

	Seed  uint32 // ByHash: where the hash starts
	Table *Table // ByRange: the boundaries, ready for searching
	First uint32 // ByPosition: the partition of row 0

	boundaries []Row // ByRange: in the keys' own types
}

// A Key is one key column of a plan.
type Key struct {
	Name     string
	Column   int // its index in the schema
	DataType arrow.DataType
	Type     Type

	Encoding Encoding // ByHash

	Descending bool // ByRange
	NullsFirst bool // ByRange: the final position, whatever the direction
}

// Columns returns the schema index of each key.
func (p *Plan) Columns() []int {
	columns := make([]int, len(p.Keys))
	for i := range p.Keys {
		columns[i] = p.Keys[i].Column
	}
	return columns
}

// KeysOnly returns the plan for batches that hold just the columns that [Plan.Columns] lists.
func (p *Plan) KeysOnly() *Plan {
	narrowed := *p
	narrowed.Keys = slices.Clone(p.Keys)
	for i := range narrowed.Keys {
		narrowed.Keys[i].Column = i
	}
	return &narrowed
}

// Route returns the partition of one key, given as one value for each key column:
//
//	any column                  nil, for null
//	bool                        bool
//	integer, float, decimal     any Go integer or float, float16.Num, *big.Int or *big.Rat
//	decimal                     also decimal.Decimal32 to Decimal256, unscaled as the column stores it
//	date                        arrow.Date32 or arrow.Date64
//	time                        arrow.Time32 or arrow.Time64, in the column's unit
//	timestamp                   time.Time, or arrow.Timestamp in the column's unit
//	duration                    time.Duration, or arrow.Duration in the column's unit
//	string, binary              string, []byte or a byte array such as a UUID
//
// A value that the column cannot hold exactly is an error. A round-robin plan has no keys: it returns the partition
// of row 0, and [Plan.StartingAt] reaches the others.
func (p *Plan) Route(values ...any) (uint32, error) {
	row, err := rowOfValues(p.Keys, values)
	if err != nil {
		return 0, err
	}
	switch p.Kind {
	case ByHash:
		return p.reduce(p.hash(row)), nil
	case ByRange:
		return p.search(row), nil
	default:
		return p.First, nil
	}
}

// Accepts reports an error unless schema has the plan's keys where it had them when it was bound. The other columns
// play no part in placing a row, and may differ.
func (p *Plan) Accepts(schema *arrow.Schema) error {
	return checkKeys(p.Keys, schema)
}

func checkKeys(keys []Key, schema *arrow.Schema) error {
	for i := range keys {
		key := &keys[i]
		if key.Column >= schema.NumFields() || schema.Field(key.Column).Name != key.Name {
			return fmt.Errorf("%w %q at index %d, where it was when the scheme was bound; the columns are %s",
				ErrColumn, key.Name, key.Column, columnNames(schema))
		}
		if got := schema.Field(key.Column).Type; !arrow.TypeEqual(got, key.DataType) {
			return fmt.Errorf("%w: key column %q is %s, but was %s when the scheme was bound",
				ErrType, key.Name, got, key.DataType)
		}
	}
	return nil
}

// bindKey finds the column with the given name and classifies its type.
func bindKey(name string, schema *arrow.Schema) (Key, error) {
	found := schema.FieldIndices(name)
	switch {
	case len(found) == 0:
		return Key{}, fmt.Errorf("%w %q; the columns are %s", ErrColumn, name, columnNames(schema))
	case len(found) > 1:
		return Key{}, fmt.Errorf("%w %q: %d columns have that name; rename all but one", ErrColumn, name, len(found))
	}
	dataType := schema.Field(found[0]).Type
	t, err := typeOf(dataType)
	if err != nil {
		return Key{}, fmt.Errorf("key column %q: %w", name, err)
	}
	return Key{Name: name, Column: found[0], DataType: dataType, Type: t}, nil
}

func columnNames(schema *arrow.Schema) string {
	names := make([]string, schema.NumFields())
	for i := range names {
		names[i] = strconv.Quote(schema.Field(i).Name)
	}
	return "[" + strings.Join(names, ", ") + "]"
}
