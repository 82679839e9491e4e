package routing

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/scalar"
)

// Kind is the arithmetic by which a term finds a row's bucket. Each backend has code for every kind.
type Kind uint8

// The kinds. Fingerprints hold their values, which never change.
const (
	ByHash     Kind = 1 // encode the keys, hash them, reduce the hash
	ByRange    Kind = 2 // count the boundaries that do not come after the keys
	ByPosition Kind = 3 // deal the rows out in turn
	BySlot     Kind = 4 // take the key's word as the number of a slot, of which there is no fixed count
	ByValue    Kind = 5 // go by the key itself, or its truncation: see [Term.AppendValue]
)

// A Term turns keys into a number. It gives a row a bucket, which is the row's id unless the term's table has owners.
type Term struct {
	Kind       Kind
	Partitions int // every id is below it; it counts a partition for nulls, and is 0 for BySlot and ByValue
	Buckets    int // how many the kind tells apart, without a partition for nulls
	Keys       []Key
	Like       string // the system whose placement it matches
	FirstLabel int64  // the label of id 0
	Table      *Table // the boundaries and the owners, if it has either

	// Neither of these plays a part in placing a row.
	Name   string         // of the term's field, unless its keys and its kind make that
	Result arrow.DataType // of the field, or nil for int64

	Rule                  // ByHash
	Hot            *Hot   // ByHash: optional
	Position       uint64 // ByHash: that of row 0 in its stream, if hot keys are spread
	UpperInclusive bool   // ByRange: count only the boundaries that come before the keys
	First          uint32 // ByPosition: the bucket of row 0
	Constant       bool   // ByPosition: there is one bucket, so the position does not count after all
	Width          int    // ByValue: that of the truncation, or 0 for none
	Months         int    // BySlot: if not 0, the word is a day, and a slot is this many months
	Span           int64  // BySlot: about how many values a slot holds, with time in microseconds; see [Compose]

	// Unowned is the error for a row whose bucket has [NoOwner]. It is blamed on the first key.
	Unowned error

	boundaries []Row   // ByRange: in the keys' own types
	labels     []int64 // of the ids, if the term has owners
}

// RangeTerm returns the term that counts the boundaries that do not come after a row's keys.
func RangeTerm(keys []Key, boundaries []Row) *Term {
	n := len(boundaries) + 1
	return &Term{Kind: ByRange, Partitions: n, Buckets: n, Keys: keys, Table: newTable(keys, boundaries), boundaries: boundaries}
}

// SlotTerm returns the term that gives a row the slot floor(key * multiplier / width). The key must be stored as an
// integer. Values whose slots cannot be told apart in 64 bits are taken out of its domain.
func SlotTerm(key Key, multiplier, width int64) *Term {
	e := Sized(AsInteger, 8)
	e.Multiplier, e.Divisor = scalar.Int128Of(multiplier), width
	key.EncodeInt64(e)
	if width == 1 { // the least int64 stands for null, and the next for no slot on a device
		key.Limit(big.NewInt(NullLabel+2), big.NewInt(math.MaxInt64), "it is too far below 0 to be a label")
	}
	return &Term{Kind: BySlot, Keys: []Key{key}, Span: width}
}

// Plan returns the plan that has this one term.
func (t *Term) Plan() *Plan {
	return &Plan{Terms: []*Term{t}, Partitions: t.Partitions, Hashed: t.Kind == ByValue}
}

// Owners returns the id of each bucket, or nil if each is its own.
func (t *Term) Owners() []uint32 { return t.Table.owners() }

// WithOwners returns the term that gives t's id i the id owners[i]. There is a label for each new id.
func (t *Term) WithOwners(owners []uint32, labels []int64) *Term {
	mapped := *t
	if t.Hot != nil {
		mapped.Hot, owners = t.Hot.withOwners(owners, len(labels))
	}
	mapped.Partitions, mapped.Table, mapped.labels = len(labels), t.Table.withOwners(owners), labels
	return &mapped
}

// inputs returns the key columns that the term reads.
func (t *Term) inputs() []Key {
	if n := len(t.Keys); n > 0 && t.Keys[n-1].From != nil {
		return t.Keys[n-1].From.Keys // which start with the others
	}
	return t.Keys
}

// clone returns a copy whose keys can be changed.
func (t *Term) clone() *Term {
	copied := *t
	copied.Keys = slices.Clone(t.Keys)
	return &copied
}

// readFrom makes a clone find its inputs side by side, from a column on.
func (t *Term) readFrom(first int) {
	for i := range t.Keys {
		key := &t.Keys[i]
		if key.From == nil {
			key.Column = first + i
			continue
		}
		key.From = key.From.clone()
		key.From.readFrom(first)
	}
}

func (t *Term) accepts(schema *arrow.Schema) error {
	keys := t.inputs()
	if err := checkKeys(keys, schema); err != nil || t.Like == "" {
		return err
	}
	for i := range keys { // some systems place a uuid otherwise than its bytes
		key := &keys[i]
		if field, _ := key.fieldIn(schema); key.Type.UUID != isUUIDIn(field, key.Type) {
			return key.Blame(fmt.Errorf("%w: it is a uuid either here or where the scheme was bound, but not in both", scalar.ErrType))
		}
	}
	return nil
}

// label returns that of an id.
func (t *Term) label(id int) int64 {
	switch {
	case t.labels != nil:
		return t.labels[id]
	case t.NullPartition && id == t.Buckets:
		return NullLabel
	default:
		return t.FirstLabel + int64(id)
	}
}

// number returns the id of one key, or for BySlot its slot.
func (t *Term) number(values []any) (int64, error) {
	var bucket uint32
	var err error
	switch t.Kind {
	case BySlot:
		return t.slotOf(values)
	case ByHash:
		bucket, err = t.bucketByHash(values)
	case ByRange:
		bucket, err = t.bucketByRange(values)
	case ByPosition:
		bucket = t.First
	}
	owners := t.Owners()
	switch {
	case err != nil || owners == nil:
		return int64(bucket), err
	case owners[bucket] == NoOwner:
		return 0, t.Keys[0].Blame(t.Unowned)
	default:
		return int64(owners[bucket]), nil
	}
}

func (t *Term) bucketByRange(values []any) (uint32, error) {
	if last := len(t.Keys) - 1; t.Keys[last].From != nil {
		id, err := t.Keys[last].From.number(values)
		if err != nil {
			return 0, err
		}
		values = append(values[:last:last], id)
	}
	row, err := rowOfValues(t.Keys, values)
	if err != nil {
		return 0, err
	}
	return uint32(sort.Search(len(t.boundaries), func(i int) bool {
		order := Order{t.Keys}.Compare(t.boundaries[i], row)
		return order > 0 || order == 0 && t.UpperInclusive
	})), nil
}

func (t *Term) slotOf(values []any) (int64, error) {
	row, err := rowOfValues(t.Keys, values)
	if err != nil || row[0] == nil {
		return NullLabel, err
	}
	return t.Slot(int64(t.Keys[0].Word(row[0]))), nil
}

// Slot returns the slot of a BySlot term's key, given its word (see [Form]).
func (t *Term) Slot(word int64) int64 {
	if t.Months == 0 {
		return word
	}
	year, month, _ := dateOf(word).Date()
	slot, _ := scalar.FloorDivide(int64(year-1970)*12+int64(month-1), int64(t.Months))
	return slot
}
