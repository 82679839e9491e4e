// Package mongreldb places single rows as MongrelDB does: it encodes their keys, routes them by one of its four
// partitionings, and finds their tablets. Package scheme does the same for whole batches.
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
	ErrInvalidBounds          = errors.New("invalid bounds")
)

// Kind is the type of a value. Values of different kinds sort in this order.
type Kind uint8

// The kinds.
const (
	KindNull Kind = iota
	KindBool
	KindInt
	KindTimestampMicros
	KindText
	KindBytes
)

var kinds = []struct{ name, variant string }{
	KindNull:            {"null", "Null"},
	KindBool:            {"bool", "Bool"},
	KindInt:             {"int", "Int"},
	KindTimestampMicros: {"timestamp-micros", "TimestampMicros"},
	KindText:            {"text", "Text"},
	KindBytes:           {"bytes", "Bytes"},
}

func (k Kind) String() string {
	if int(k) >= len(kinds) {
		return fmt.Sprintf("kind %d", uint8(k))
	}
	return kinds[k].name
}

// Tag returns the byte with which the encoding of a value of this kind starts.
func (k Kind) Tag() byte { return byte(k) + 1 }

// A Value is one column of a key. Values compare with ==. The zero value is [Null].
type Value struct {
	kind   Kind
	number int64
	bytes  string
}

// Null returns the null of every column type.
func Null() Value { return Value{} }

// Bool returns a boolean value.
func Bool(v bool) Value {
	if v {
		return Value{kind: KindBool, number: 1}
	}
	return Value{kind: KindBool}
}

// Int returns an integer value.
func Int(v int64) Value { return Value{kind: KindInt, number: v} }

// TimestampMicros returns a time, given in microseconds since 1970.
func TimestampMicros(v int64) Value { return Value{kind: KindTimestampMicros, number: v} }

// Text returns a text value, which should be UTF-8.
func Text(v string) Value { return Value{kind: KindText, bytes: v} }

// Bytes returns a binary value that holds a copy of v.
func Bytes(v []byte) Value { return Value{kind: KindBytes, bytes: string(v)} }

// Kind returns the value's type.
func (v Value) Kind() Kind { return v.kind }

// Any returns the value as nil, a bool, an int64, a string or a []byte.
func (v Value) Any() any {
	switch v.kind {
	case KindBool:
		return v.number != 0
	case KindInt, KindTimestampMicros:
		return v.number
	case KindText:
		return v.bytes
	case KindBytes:
		return []byte(v.bytes)
	default:
		return nil
	}
}

func (v Value) String() string { return fmt.Sprintf("%s(%#v)", v.kind, v.Any()) }
