// Package mongreldb places single rows as the MongrelDB database does: it encodes their keys, routes them by one of its
// four partitionings, and finds the tablets that store them. Package scheme does the same for whole batches.
package mongreldb

import (
	"errors"
	"fmt"
)

// The errors of this package match one of these with [errors.Is]. They are MongrelDB's own.
var (
	ErrInvalidPartitioning    = errors.New("invalid partitioning")
	ErrMissingPartitionColumn = errors.New("missing partition column")
	ErrPartitionColumnType    = errors.New("wrong type of partition column")
	ErrMalformedKey           = errors.New("malformed key")
	ErrNegativeSlot           = errors.New("the time is before 1970, so it has no slot")
)

// A kind is the type of a value. Values of different kinds sort in this order, and in a key each starts with a tag that
// is its kind plus one.
type kind uint8

const (
	kindNull      kind = 0
	kindBool      kind = 1
	kindInt       kind = 2
	kindTimestamp kind = 3
	kindText      kind = 4
	kindBytes     kind = 5
)

// kindNames are MongrelDB's names, in JSON too.
var kindNames = []string{
	kindNull: "Null", kindBool: "Bool", kindInt: "Int", kindTimestamp: "TimestampMicros", kindText: "Text", kindBytes: "Bytes",
}

// A Value is one column of a key. Values compare with ==. The zero value is [Null].
type Value struct {
	kind   kind
	number int64
	bytes  string
}

// Null returns the null of every column type.
func Null() Value { return Value{} }

// Bool returns a boolean value.
func Bool(v bool) Value { return Value{kind: kindBool, number: bit(v)} }

func bit(v bool) int64 {
	if v {
		return 1
	}
	return 0
}

// Int returns an integer value.
func Int(v int64) Value { return Value{kind: kindInt, number: v} }

// TimestampMicros returns a time, given in microseconds since 1970.
func TimestampMicros(v int64) Value { return Value{kind: kindTimestamp, number: v} }

// Text returns a text value, which should be UTF-8.
func Text(v string) Value { return Value{kind: kindText, bytes: v} }

// Bytes returns a binary value that holds a copy of v.
func Bytes(v []byte) Value { return Value{kind: kindBytes, bytes: string(v)} }

// Any returns the value as nil, a bool, an int64, a string or a []byte.
func (v Value) Any() any {
	switch v.kind {
	case kindBool:
		return v.number != 0
	case kindInt, kindTimestamp:
		return v.number
	case kindText:
		return v.bytes
	case kindBytes:
		return []byte(v.bytes)
	default:
		return nil
	}
}

func (v Value) String() string { return fmt.Sprintf("%s(%#v)", kindNames[v.kind], v.Any()) }
