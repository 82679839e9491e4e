// Package picodata finds the bucket of a prepared statement's row on the client, so that the statement can be sent
// straight to the replica set that owns it. For whole batches, use a [scheme.Hash] that is like [scheme.Picodata].
package picodata

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/scheme"
)

// ErrNotComputable marks a statement whose bucket the client cannot know. Send it to any instance, which routes it.
var ErrNotComputable = errors.New("the bucket cannot be computed")

// An OID names a PostgreSQL type.
type OID uint32

// The types that a distribution key can have, and the Go values that fit them.
const (
	Boolean  OID = 16   // bool
	Integer  OID = 20   // any integer that fits an int64
	Text     OID = 25   // a string in UTF-8
	Double   OID = 701  // a float, or an integer that one can hold
	Datetime OID = 1184 // time.Time
	Decimal  OID = 1700 // an integer, or a string such as "1.50" or "1E+2", whose trailing zeros count
	UUID     OID = 2950 // 16 bytes, as an array or a slice
)

// A KeyParameter is one column of the distribution key, as the server's metadata of a statement lists it.
type KeyParameter struct {
	Index int // of the parameter, counted from 1
	Type  OID
}

// Options say how the parameters are sent, and to which release. The zero value is the binary format and release
// 26.1.1 or later.
type Options struct {
	// TextDecimals keeps a decimal's positive exponent, which the binary format multiplies out.
	TextDecimals bool
	// TextDatetimes keeps a time's UTC offset and its nanoseconds. The binary format has UTC and whole microseconds.
	TextDatetimes bool
	// LegacyDoubles hashes a whole double as a double, as releases up to 25.5 did, and not as an integer.
	LegacyDoubles bool
}

// Bucket returns the bucket, from 1 to buckets, of a statement with the given key and bound parameters. Picodata has 3000
// buckets unless it is told otherwise. Every error matches [ErrNotComputable] and gives the reason.
func Bucket(key []KeyParameter, parameters []any, buckets int, options Options) (uint32, error) {
	bucket, err := locate(key, parameters, buckets, options)
	if err != nil {
		return 0, fmt.Errorf("%w: %w", ErrNotComputable, err)
	}
	return uint32(bucket), nil
}

// locate makes a scheme for this one row, since a decimal's scale and a time's offset belong to its value.
func locate(key []KeyParameter, parameters []any, buckets int, options Options) (scheme.Label, error) {
	hash := scheme.Hash{Partitions: buckets, Like: scheme.Picodata, Picodata: scheme.PicodataOptions{
		LegacyDoubles: options.LegacyDoubles, BinaryDecimals: !options.TextDecimals, OffsetMinutes: map[string]int{},
	}}
	fields, values := make([]arrow.Field, len(key)), make([]any, len(key))
	for i, k := range key {
		if k.Index < 1 || k.Index > len(parameters) {
			return 0, fmt.Errorf("the key needs parameter $%d, but %d are bound", k.Index, len(parameters))
		}
		c, err := options.column(k.Type, parameters[k.Index-1])
		if err != nil {
			return 0, fmt.Errorf("parameter $%d: %w", k.Index, err)
		}
		name := strconv.Itoa(i + 1)
		hash.Keys = append(hash.Keys, name)
		fields[i] = arrow.Field{Name: name, Type: c.dataType}
		values[i] = c.value
		if c.minutes != 0 {
			hash.Picodata.OffsetMinutes[name] = c.minutes
		}
	}
	plan, err := hash.Bind(arrow.NewSchema(fields, nil))
	if err != nil {
		return 0, err
	}
	return plan.Locate(values...)
}
