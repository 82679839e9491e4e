package mongreldb

import (
	"bytes"
	"fmt"
	"hash/fnv"
	"math"
	"slices"
	"sort"
)

// A ColumnID names a column of a table.
type ColumnID uint16

// A Row holds the values of a row by column. A null is present; a column that is left out is an error.
type Row map[ColumnID]Value

// A Partitioning is a [Hash], a [Range], a [Tenant] or a [TimeRange].
type Partitioning interface {
	// Validate reports what is wrong with the declaration.
	Validate() error
	// PartitionKey validates the declaration and encodes a row's key.
	PartitionKey(Row) (Key, error)
	// Route validates the declaration and returns the slot of a partition key, counted from 0.
	Route(Key) (uint64, error)
	// RoutedKey returns the address of a partition key among the tablets' bounds.
	RoutedKey(Key) (Key, error)
	// MarshalJSON writes MongrelDB's form, which [Parse] reads.
	MarshalJSON() ([]byte, error)
}

func partitionKey(p Partitioning, row Row, columns ...ColumnID) (Key, error) {
	if err := p.Validate(); err != nil {
		return nil, err
	}
	var key Key
	for _, column := range columns {
		v, ok := row[column]
		if !ok {
			return nil, fmt.Errorf("%w %d", ErrMissingPartitionColumn, column)
		}
		key = v.appendTo(key)
	}
	return key, nil
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalidPartitioning, fmt.Sprintf(format, args...))
}

// Hash places a row by the hash of its key.
type Hash struct {
	Columns []ColumnID `json:"columns"`
	Buckets uint32     `json:"buckets"`
}

// Validate implements [Partitioning].
func (h Hash) Validate() error {
	switch {
	case len(h.Columns) == 0:
		return invalid("no columns")
	case h.Buckets == 0:
		return invalid("no buckets")
	}
	return nil
}

// PartitionKey implements [Partitioning].
func (h Hash) PartitionKey(row Row) (Key, error) { return partitionKey(h, row, h.Columns...) }

// Route returns the key's 64-bit FNV-1a hash modulo the bucket count.
func (h Hash) Route(key Key) (uint64, error) {
	if err := h.Validate(); err != nil {
		return 0, err
	}
	hash := fnv.New64a()
	hash.Write(key)
	return hash.Sum64() % uint64(h.Buckets), nil
}

// RoutedKey returns the key's slot, as 8 big-endian bytes.
func (h Hash) RoutedKey(key Key) (Key, error) {
	slot, err := h.Route(key)
	if err != nil {
		return nil, err
	}
	return slotKey(slot), nil
}

// Range places a row by comparing its key with strictly increasing splits, which may be any bytes.
type Range struct {
	Columns []ColumnID `json:"columns"`
	Splits  []Key      `json:"splits"`
}

// Validate implements [Partitioning].
func (r Range) Validate() error {
	if len(r.Columns) == 0 {
		return invalid("no columns")
	}
	for i := 1; i < len(r.Splits); i++ {
		if bytes.Compare(r.Splits[i-1], r.Splits[i]) >= 0 {
			return invalid("split %d is not above split %d", i, i-1)
		}
	}
	return nil
}

// PartitionKey implements [Partitioning].
func (r Range) PartitionKey(row Row) (Key, error) { return partitionKey(r, row, r.Columns...) }

// Route counts the splits that are not above the key.
func (r Range) Route(key Key) (uint64, error) {
	if err := r.Validate(); err != nil {
		return 0, err
	}
	return uint64(sort.Search(len(r.Splits), func(i int) bool { return bytes.Compare(r.Splits[i], key) > 0 })), nil
}

// RoutedKey returns the key itself.
func (Range) RoutedKey(key Key) (Key, error) { return key, nil }

// RangeBounds returns the keys of a slot, or false if there is no such slot.
func (r Range) RangeBounds(slot uint64) (Bounds, bool) {
	var b Bounds
	if slot > uint64(len(r.Splits)) {
		return b, false
	}
	if slot > 0 {
		b.Low = Included(r.Splits[slot-1])
	}
	if slot < uint64(len(r.Splits)) {
		b.High = Excluded(r.Splits[slot])
	}
	return b, true
}

// Tenant keeps each tenant's rows under routed keys of their own. As in MongrelDB, only the tenant is hashed, so all
// its rows have one slot.
type Tenant struct {
	Column           ColumnID `json:"tenant_column"`
	BucketsPerTenant uint32   `json:"buckets_per_tenant"`
}

func (t Tenant) hash() Hash { return Hash{[]ColumnID{t.Column}, t.BucketsPerTenant} }

// Validate implements [Partitioning].
func (t Tenant) Validate() error { return t.hash().Validate() }

// PartitionKey implements [Partitioning].
func (t Tenant) PartitionKey(row Row) (Key, error) { return partitionKey(t, row, t.Column) }

// Route returns the tenant's hash modulo the bucket count.
func (t Tenant) Route(key Key) (uint64, error) { return t.hash().Route(key) }

// RoutedKey returns the key followed by its slot, as 8 big-endian bytes.
func (t Tenant) RoutedKey(key Key) (Key, error) {
	slot, err := t.hash().RoutedKey(key)
	if err != nil {
		return nil, err
	}
	return slices.Concat(key, slot), nil
}

// TenantBounds returns the routed keys of one tenant, for a tablet that isolates it.
func (t Tenant) TenantBounds(tenant Value) Bounds {
	return slotBounds(Encode(tenant), 0, uint64(t.BucketsPerTenant))
}

// An Interval is a length of time in microseconds, such as Interval(time.Hour.Microseconds()).
type Interval uint64

// TimeRange places a row by the interval, counted from 1970, in which its timestamp lies.
type TimeRange struct {
	Column   ColumnID
	Interval Interval
}

// Validate implements [Partitioning].
func (t TimeRange) Validate() error {
	if t.Interval == 0 {
		return invalid("the interval is 0")
	}
	return nil
}

// PartitionKey implements [Partitioning]. The value must be a timestamp; null is not one.
func (t TimeRange) PartitionKey(row Row) (Key, error) {
	key, err := partitionKey(t, row, t.Column)
	if err == nil && row[t.Column].kind != kindTimestamp {
		return nil, fmt.Errorf("%w: column %d is %s, not a timestamp", ErrPartitionColumnType, t.Column, kindNames[row[t.Column].kind])
	}
	return key, err
}

// Route returns the number of whole intervals since 1970. An earlier time is an error.
func (t TimeRange) Route(key Key) (uint64, error) {
	if err := t.Validate(); err != nil {
		return 0, err
	}
	values, err := key.Decode()
	switch {
	case err != nil:
		return 0, err
	case len(values) != 1 || values[0].kind != kindTimestamp:
		return 0, fmt.Errorf("%w: %s is not one timestamp", ErrMalformedKey, key)
	case t.Interval > math.MaxInt64:
		return 0, invalid("the interval is above 2^63-1 microseconds")
	case values[0].number < 0:
		return 0, fmt.Errorf("%w: %d microseconds", ErrNegativeSlot, values[0].number)
	default:
		return uint64(values[0].number) / uint64(t.Interval), nil
	}
}

// RoutedKey returns the key itself, even for a time that has no slot.
func (TimeRange) RoutedKey(key Key) (Key, error) { return key, nil }
