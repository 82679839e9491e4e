package mongreldb

import (
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/cleave-go/cleave/internal/strictjson"
)

// Parse reads MongrelDB's JSON form of a partitioning. Like MongrelDB, it does not validate the result.
func Parse(data []byte) (Partitioning, error) {
	p, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalidPartitioning, err)
	}
	return p, nil
}

func parse(data []byte) (Partitioning, error) {
	name, payload, err := strictjson.Variant(data)
	if err != nil {
		return nil, err
	}
	switch name {
	case "Hash":
		var h Hash
		err = strictjson.Fields{"columns": &h.Columns, "buckets": &h.Buckets}.ReadKnown(payload)
		return h, err
	case "Range":
		var r Range
		err = strictjson.Fields{"columns": &r.Columns, "splits": &r.Splits}.ReadKnown(payload)
		return r, err
	case "Tenant":
		var t Tenant
		err = strictjson.Fields{"tenant_column": &t.Column, "buckets_per_tenant": &t.BucketsPerTenant}.ReadKnown(payload)
		return t, err
	case "TimeRange":
		var t TimeRange
		err = strictjson.Fields{"timestamp_column": &t.Column, "interval": &t.Interval}.ReadKnown(payload)
		return t, err
	default:
		return nil, fmt.Errorf("%q is not Hash, Range, Tenant or TimeRange", name)
	}
}

// variant writes an enum's case with two fields, in MongrelDB's order.
func variant(name, first string, a any, second string, b any) ([]byte, error) {
	x, err := json.Marshal(a)
	if err != nil {
		return nil, err
	}
	y, err := json.Marshal(b)
	return fmt.Appendf(nil, `{%q:{%q:%s,%q:%s}}`, name, first, x, second, y), err
}

// list keeps a nil slice from being written as null.
func list[T any](s []T) []T { return append([]T{}, s...) }

// MarshalJSON implements [Partitioning].
func (h Hash) MarshalJSON() ([]byte, error) {
	return variant("Hash", "columns", list(h.Columns), "buckets", h.Buckets)
}

// MarshalJSON implements [Partitioning].
func (r Range) MarshalJSON() ([]byte, error) {
	return variant("Range", "columns", list(r.Columns), "splits", list(r.Splits))
}

// MarshalJSON implements [Partitioning].
func (t Tenant) MarshalJSON() ([]byte, error) {
	return variant("Tenant", "tenant_column", t.Column, "buckets_per_tenant", t.BucketsPerTenant)
}

// MarshalJSON implements [Partitioning].
func (t TimeRange) MarshalJSON() ([]byte, error) {
	return variant("TimeRange", "timestamp_column", t.Column, "interval", t.Interval)
}

// MarshalJSON writes {"micros":n}.
func (i Interval) MarshalJSON() ([]byte, error) { return fmt.Appendf(nil, `{"micros":%d}`, i), nil }

// UnmarshalJSON is the inverse of MarshalJSON.
func (i *Interval) UnmarshalJSON(data []byte) error {
	return strictjson.Fields{"micros": (*uint64)(i)}.Read(data)
}

var boundNames = []string{KindUnbounded: "Unbounded", KindIncluded: "Included", KindExcluded: "Excluded"}

// MarshalJSON writes "Unbounded", {"Included":key} or {"Excluded":key}.
func (b Bound) MarshalJSON() ([]byte, error) {
	switch b.Kind {
	case KindUnbounded:
		return json.Marshal(boundNames[b.Kind])
	case KindIncluded, KindExcluded:
		return json.Marshal(map[string]Key{boundNames[b.Kind]: b.Key})
	default:
		return nil, fmt.Errorf("%w: unknown kind %d", ErrInvalidBounds, b.Kind)
	}
}

// UnmarshalJSON is the inverse of MarshalJSON.
func (b *Bound) UnmarshalJSON(data []byte) error {
	name, payload, err := strictjson.Variant(data)
	kind := slices.Index(boundNames, name)
	if err != nil || kind < 0 || (BoundKind(kind) == KindUnbounded) != (payload == nil) {
		return fmt.Errorf(`%w: %.40s is not "Unbounded", {"Included":...} or {"Excluded":...}`, ErrInvalidBounds, data)
	}
	*b = Bound{Kind: BoundKind(kind)}
	if payload == nil {
		return nil
	}
	return strictjson.Decode(payload, &b.Key)
}

// UnmarshalJSON requires both ends, and refuses any other field.
func (b *Bounds) UnmarshalJSON(data []byte) error {
	return strictjson.Fields{"low": &b.Low, "high": &b.High}.Read(data)
}

// UnmarshalJSON refuses an unknown field. It does not validate the record.
func (t *Table) UnmarshalJSON(data []byte) error {
	var read Table
	var partitioning json.RawMessage
	err := strictjson.Fields{
		"table_id": &read.ID, "partitioning": &partitioning, "origin": &read.Origin,
		"colocated_with": strictjson.Optional{Into: &read.ColocatedWith},
	}.Read(data)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrInvalidPartitioning, err)
	}
	if read.Origin != Declared && read.Origin != AutomaticDefault {
		return invalid("the origin %q is neither %s nor %s", read.Origin, Declared, AutomaticDefault)
	}
	if read.Partitioning, err = Parse(partitioning); err == nil {
		*t = read
	}
	return err
}

// MarshalJSON writes "Null", or the value under the name of its kind, such as {"Int":1} or {"Bytes":[0,255]}.
func (v Value) MarshalJSON() ([]byte, error) {
	payload := v.Any()
	switch v.kind {
	case KindNull:
		return json.Marshal(kinds[KindNull].variant)
	case KindText:
		if !utf8.ValidString(v.bytes) {
			return nil, fmt.Errorf("%w: the text %q is not UTF-8", ErrMalformedKey, v.bytes)
		}
	case KindBytes:
		numbers := make([]int, len(v.bytes))
		for i := range numbers {
			numbers[i] = int(v.bytes[i])
		}
		payload = numbers
	}
	return strictjson.Marshal(map[string]any{kinds[v.kind].variant: payload})
}

// UnmarshalJSON is the inverse of MarshalJSON.
func (v *Value) UnmarshalJSON(data []byte) error {
	name, payload, err := strictjson.Variant(data)
	kind := slices.IndexFunc(kinds, func(k struct{ name, variant string }) bool { return k.variant == name })
	if err != nil || kind < 0 || (Kind(kind) == KindNull) != (payload == nil) {
		return fmt.Errorf("%w: %.40s is not a value", ErrMalformedKey, data)
	}
	*v = Value{kind: Kind(kind)}
	switch v.kind {
	case KindBool:
		var truth bool
		err = strictjson.Decode(payload, &truth)
		*v = Bool(truth)
	case KindInt, KindTimestampMicros:
		err = strictjson.Decode(payload, &v.number)
	case KindText:
		err = strictjson.Decode(payload, &v.bytes)
	case KindBytes:
		var raw []byte
		if payload[0] != '[' { // encoding/json would take a string for base64
			return fmt.Errorf("%w: %.40s is not a list of bytes", ErrMalformedKey, payload)
		}
		err = strictjson.Decode(payload, &raw)
		*v = Bytes(raw)
	}
	return err
}
