package scheme

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// Kind is the way in which a plan finds a row's bucket.
type Kind uint8

// The kinds of plan.
const (
	ByHash     Kind = iota + 1 // encode the keys, hash them, reduce the hash
	ByRange                    // count the boundaries that do not come after the keys
	ByPosition                 // deal the rows out in turn
	BySlot                     // take the key's word as the number of a time slot; see [Plan.Sparse]
)

// A Plan is a scheme bound to a schema. Only Bind makes one. The backends trust it, so it must not be changed.
//
// A row is given a bucket, which is its id unless the plan's table has owners.
type Plan struct {
	Kind       Kind
	Partitions int // every id is below it; it counts a partition for nulls
	Buckets    int // how many the kind tells apart, without a partition for nulls
	Keys       []Key
	Like       System // whose placement it matches
	Table      *Table // the boundaries and the owners, if it has either

	Rule                  // ByHash
	UpperInclusive bool   // ByRange: count only the boundaries that come before the keys
	First          uint32 // ByPosition: the bucket of row 0
	Months         int    // BySlot: if not 0, the word is a day, and a slot is this many months

	// Unowned is the error for a row whose bucket has [NoOwner]. It is blamed on the first key.
	Unowned error

	boundaries []Row   // ByRange: in the keys' own types
	labels     []Label // of the ids, if the plan has owners
}

// inputs returns the key columns for which [Plan.Route] takes values.
func (p *Plan) inputs() []Key {
	if n := len(p.Keys); n > 0 && p.Keys[n-1].From != nil {
		return p.Keys[n-1].From.Keys // which start with the others
	}
	return p.Keys
}

// Columns returns the schema index of each key column.
func (p *Plan) Columns() []int {
	columns := make([]int, len(p.inputs()))
	for i, key := range p.inputs() {
		columns[i] = key.Column
	}
	return columns
}

// KeysOnly returns the plan for batches that hold just the columns that [Plan.Columns] lists.
func (p *Plan) KeysOnly() *Plan {
	narrowed := *p
	narrowed.Keys = slices.Clone(p.Keys)
	for i := range narrowed.Keys {
		if key := &narrowed.Keys[i]; key.From != nil {
			key.From = key.From.KeysOnly()
		} else {
			key.Column = i
		}
	}
	return &narrowed
}

// Route returns the id of one key's partition, given one value for each key column:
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
//	struct, list                a []any of its fields or elements
//	dictionary, run-end         as for its values
//
// A value that the column cannot hold exactly is an error. A round-robin plan has no keys: it returns the partition
// of row 0, and [Plan.StartingAt] reaches the others. A sparse plan has ids only within a batch: use [Plan.Locate].
func (p *Plan) Route(values ...any) (uint32, error) {
	id, err := p.bucket(values)
	if err != nil || p.Owners() == nil {
		return id, err
	}
	if id = p.Owners()[id]; id == NoOwner {
		return 0, p.Keys[0].blame(p.Unowned)
	}
	return id, nil
}

func (p *Plan) bucket(values []any) (uint32, error) {
	switch p.Kind {
	case ByHash:
		return p.bucketByHash(values)
	case ByRange:
		return p.bucketByRange(values)
	case ByPosition:
		return p.First, checkValueCount(nil, values)
	default:
		return 0, fmt.Errorf("%w: a time slot has an id only within a batch; Locate gives its number", ErrInvalid)
	}
}

// Accepts reports an error unless schema has the plan's keys where it had them when it was bound. The other columns
// play no part in placing a row, and may differ.
func (p *Plan) Accepts(schema *arrow.Schema) error {
	keys := p.inputs()
	if err := checkKeys(keys, schema); err != nil || p.Like == "" {
		return err
	}
	for i := range keys { // some systems place a uuid otherwise than its bytes
		if key := &keys[i]; key.Type.uuid != key.Type.isUUIDIn(schema.Field(key.Column)) {
			return key.blame(fmt.Errorf("%w: it is a uuid either here or where the scheme was bound, but not in both", ErrType))
		}
	}
	return nil
}
