package mongreldb

import (
	"fmt"
	"slices"

	"github.com/cleave-go/cleave/internal/strictjson"
)

// Parse reads MongrelDB's JSON form of a partitioning. Like MongrelDB, it does not validate the result.
func Parse(data []byte) (Partitioning, error) {
	var form partitioningForm
	err := form.UnmarshalJSON(data)
	return form.Partitioning, asInvalid(err)
}

func asInvalid(err error) error {
	if err != nil {
		return fmt.Errorf("%w: %w", ErrInvalidPartitioning, err)
	}
	return nil
}

// variant writes one case of an enum, as {"name":payload}.
func variant(name string, payload any) ([]byte, error) {
	return strictjson.Marshal(map[string]any{name: payload})
}

// The payloads of the partitionings. They have no MarshalJSON, so they are written field by field.
type (
	hashForm      Hash
	rangeForm     Range
	tenantForm    Tenant
	timeRangeForm struct {
		Column   ColumnID     `json:"timestamp_column"`
		Interval intervalForm `json:"interval"`
	}
)

type intervalForm struct {
	Micros Interval `json:"micros"`
}

func (i *intervalForm) UnmarshalJSON(data []byte) error {
	type fields intervalForm
	return strictjson.Struct(data, (*fields)(i))
}

// MarshalJSON implements [Partitioning].
func (h Hash) MarshalJSON() ([]byte, error) { return variant("Hash", hashForm(h)) }

// MarshalJSON implements [Partitioning].
func (r Range) MarshalJSON() ([]byte, error) { return variant("Range", rangeForm(r)) }

// MarshalJSON implements [Partitioning].
func (t Tenant) MarshalJSON() ([]byte, error) { return variant("Tenant", tenantForm(t)) }

// MarshalJSON implements [Partitioning].
func (t TimeRange) MarshalJSON() ([]byte, error) {
	return variant("TimeRange", timeRangeForm{t.Column, intervalForm{t.Interval}})
}

// A partitioningForm reads any of the four.
type partitioningForm struct{ Partitioning }

func (p *partitioningForm) UnmarshalJSON(data []byte) error {
	var (
		h  Hash
		r  Range
		t  Tenant
		tr timeRangeForm
	)
	name, err := strictjson.Enum(data, map[string]any{"Hash": &h, "Range": &r, "Tenant": &t, "TimeRange": &tr})
	switch name {
	case "Hash":
		p.Partitioning = h
	case "Range":
		p.Partitioning = r
	case "Tenant":
		p.Partitioning = t
	case "TimeRange":
		p.Partitioning = TimeRange{tr.Column, tr.Interval.Micros}
	}
	return err
}

// UnmarshalJSON refuses an unknown field. It does not validate the record.
func (t *Table) UnmarshalJSON(data []byte) error {
	type fields Table
	var partitioning partitioningForm
	read := fields{Partitioning: &partitioning} // an interface is decoded into the pointer that it holds
	if err := strictjson.Struct(data, &read); err != nil {
		return asInvalid(err)
	}
	if read.Origin != "Declared" && read.Origin != "AutomaticDefault" {
		return invalid("the origin %.40q is neither Declared nor AutomaticDefault", read.Origin)
	}
	read.Partitioning = partitioning.Partitioning
	*t = Table(read)
	return nil
}

type boundsForm struct {
	Low  boundForm `json:"low"`
	High boundForm `json:"high"`
}

// MarshalJSON writes {"low":...,"high":...}, where each end is "Unbounded", {"Included":key} or {"Excluded":key}.
func (b Bounds) MarshalJSON() ([]byte, error) {
	return strictjson.Marshal(boundsForm{boundForm(b.Low), boundForm(b.High)})
}

// UnmarshalJSON requires both ends, and refuses any other field.
func (b *Bounds) UnmarshalJSON(data []byte) error {
	var form boundsForm
	if err := strictjson.Struct(data, &form); err != nil {
		return asInvalid(err)
	}
	*b = Bounds{Bound(form.Low), Bound(form.High)}
	return nil
}

type boundForm Bound

func (b boundForm) MarshalJSON() ([]byte, error) {
	switch {
	case !b.Bounded:
		return strictjson.Marshal("Unbounded")
	case b.Inclusive:
		return variant("Included", b.Key)
	default:
		return variant("Excluded", b.Key)
	}
}

func (b *boundForm) UnmarshalJSON(data []byte) error {
	name, err := strictjson.Enum(data, map[string]any{"Unbounded": nil, "Included": &b.Key, "Excluded": &b.Key})
	b.Bounded = name != "Unbounded"
	b.Inclusive = name == "Included"
	return err
}

// An octet is a byte whose slices are lists of numbers in JSON, not base64.
type octet byte

// MarshalJSON writes "Null", or the value under the name of its kind, such as {"Int":1} or {"Bytes":[0,255]}.
func (v Value) MarshalJSON() ([]byte, error) {
	switch v.kind {
	case kindNull:
		return strictjson.Marshal(kindNames[v.kind])
	case kindBytes:
		return variant(kindNames[v.kind], []octet(v.bytes))
	}
	text, err := variant(kindNames[v.kind], v.Any())
	if err != nil {
		return nil, fmt.Errorf("%w: the text %q is not UTF-8", ErrMalformedKey, v.bytes)
	}
	return text, nil
}

// UnmarshalJSON is the inverse of MarshalJSON.
func (v *Value) UnmarshalJSON(data []byte) error {
	var (
		read   Value
		truth  bool
		octets []octet
	)
	name, err := strictjson.Enum(data, map[string]any{
		"Null": nil, "Bool": &truth, "Int": &read.number, "TimestampMicros": &read.number, "Text": &read.bytes, "Bytes": &octets,
	})
	if err != nil {
		return fmt.Errorf("%w: %w", ErrMalformedKey, err)
	}
	read.kind = kind(slices.Index(kindNames, name))
	switch read.kind {
	case kindBool:
		read = Bool(truth)
	case kindBytes:
		read.bytes = string(octets)
	}
	*v = read
	return nil
}
