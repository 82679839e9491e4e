package scheme

import (
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

// Value places a row by a column's own value or by its truncation, as Iceberg's identity and truncate transforms do. Null
// is a value, and so are all NaNs together; -0.0 and 0.0 are two. The key may be of any type that is not nested.
//
// Its plan is sparse, and its labels are hashes: see [Plan.Sparse] and [Label].
type Value struct {
	Key string `json:"key"`
	// Truncate, unless it is 0, is a width. An integer is rounded down to a multiple of it, and so is a decimal, in units of
	// its last digit. Text is cut after so many code points, and binary after so many bytes.
	Truncate int `json:"truncate,omitempty"`
}

// Bind implements [Scheme].
func (v Value) Bind(schema *arrow.Schema) (*Plan, error) { return bind(v, schema) }

// MarshalJSON implements [Scheme].
func (v Value) MarshalJSON() ([]byte, error) { return marshal(v, valueDocument(v)) }

// UnmarshalJSON is [Parse] for JSON that must hold a Value.
func (v *Value) UnmarshalJSON(data []byte) error { return unmarshal(data, v) }

func init() { register[valueDocument](Value{}) }

func (Value) kind() string { return "value" }

func (v Value) validate() error {
	if v.Truncate < 0 || v.Truncate > math.MaxInt32 {
		return fmt.Errorf("%w: the width of a truncation is %d; it must be from 1 to %d", ErrInvalid, v.Truncate, math.MaxInt32)
	}
	return nil
}

func (v Value) plan(schema *arrow.Schema) (*routing.Plan, error) {
	key, err := routing.BindField(v.Key, schema)
	if err != nil {
		return nil, err
	}
	if reason := v.refusal(key.Type); reason != "" {
		return nil, fmt.Errorf("%w: key column %q is %s, which %s", ErrType, key.Name, key.TypeName(), reason)
	}
	if key.Type.Family == scalar.DecimalFamily {
		encodeUnscaled(&key, routing.AsStored)
	}
	term := routing.ValueTerm(key, v.Truncate)
	term.Name = v.Key
	if v.Truncate > 0 {
		term.Name += "_trunc"
	}
	return term.Plan(), nil
}

// refusal says why a type cannot be the key, or is empty.
func (v Value) refusal(t scalar.Type) string {
	truncates := t.Family == scalar.IntegerFamily || t.Family == scalar.DecimalFamily || t.Class == scalar.Bytes || t.Class == scalar.Null
	switch {
	case t.Nested():
		return "has no one value; hash it, or name a field of a struct, as in a.b"
	case t.Precision > maxDigits:
		return fmt.Sprintf("has more than %d digits", maxDigits)
	case v.Truncate > 0 && !truncates:
		return "has no truncation; use an integer, a decimal, text or binary"
	}
	return ""
}

type valueDocument Value

func (d valueDocument) scheme() (Scheme, error) { return Value(d), nil }
