// Package keys binds a scheme to a table in files. Each key is placed by the type and the value that its term's system
// would read from those files, or by the type that it had in an earlier split. The stored column never changes.
package keys

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/dataset/internal/input"
	"github.com/cleave-go/cleave/dataset/internal/manifest"
	"github.com/cleave-go/cleave/internal/rebatch"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
)

// A Binding is a scheme bound to a table whose keys may have to be converted first. A converted key is one more
// column, after the table's own. It takes the key's name, and the column that it comes from gets another.
type Binding struct {
	Scheme scheme.Scheme
	Plan   *scheme.Plan
	Schema *arrow.Schema // with no metadata, which pieces have no use for

	keys        []key
	conversions []conversion
}

// A key is a column as one term places it.
type key struct {
	manifest.KeyType
	system   scheme.System // whose hash the term is, if it is any's
	calendar calendarRule
}

// Bind returns the binding by which the input's rows are placed in files of a format.
func Bind(ctx context.Context, in *input.Input, s scheme.Scheme, output manifest.Format) (*Binding, error) {
	if err := scheme.Validate(s); err != nil {
		return nil, err
	}
	var keys []key
	for _, term := range termsOf(s) {
		placed, err := termKeys(ctx, in, term, output)
		if err != nil {
			return nil, err
		}
		keys = append(keys, placed...)
	}
	if first, ok := s.(*earlierSplit); ok {
		s = first.Scheme // the keys are already known to meet
	}
	return newBinding(s, in.Schema, keys)
}

func termKeys(ctx context.Context, in *input.Input, term scheme.Scheme, output manifest.Format) ([]key, error) {
	if first, ok := term.(*earlierSplit); ok {
		return first.keysThatMeet(ctx, in, output)
	}
	keys, err := keysOf(term, in.Schema)
	if err != nil {
		return nil, err
	}
	return asRead(ctx, in, keys, output)
}

// Rebind returns the binding by which a split was placed, given the types in its manifest. If that has none, its keys
// were placed as they are.
func Rebind(s scheme.Scheme, schema *arrow.Schema, types []manifest.KeyType) (_ *Binding, err error) {
	var keys []key
	if types != nil {
		if keys, err = recordedKeys(s, schema, types); err != nil {
			return nil, err
		}
	}
	return newBinding(s, schema, keys)
}

// termsOf takes a scheme apart, without any mapping to workers. That of an earlier split stays whole.
func termsOf(s scheme.Scheme) (terms []scheme.Scheme) {
	switch s := s.(type) {
	case scheme.Composed:
		for _, term := range s {
			terms = append(terms, termsOf(term)...)
		}
		return terms
	case scheme.Mapped:
		return termsOf(s.Scheme)
	case *scheme.Composed:
		return termsOf(*s)
	case *scheme.Mapped:
		return termsOf(*s)
	case *scheme.Hash:
		return termsOf(*s)
	default:
		return []scheme.Scheme{s}
	}
}

// keysOf returns a scheme's keys, term by term, with their names and no types yet.
func keysOf(s scheme.Scheme, schema *arrow.Schema) (keys []key, _ error) {
	add := func(name string, system scheme.System, isSparkRange bool) {
		keys = append(keys, key{manifest.KeyType{Name: name}, system, calendarRuleOf(system, isSparkRange)})
	}
	unclear := func(name string) bool { return len(schema.FieldIndices(name)) != 1 }
	for _, term := range termsOf(s) {
		// A hash is not bound yet, since it may refuse a type that its system reads as another.
		if hash, ok := term.(scheme.Hash); ok && !slices.ContainsFunc(hash.Keys, unclear) {
			for _, name := range hash.Keys {
				add(name, hash.Like, false)
			}
			continue
		}
		plan, err := term.Bind(schema)
		if err != nil {
			return nil, err
		}
		for _, t := range routing.Of(plan).Terms {
			for _, column := range t.Plan().Columns() {
				add(schema.Field(column).Name, scheme.System(t.Like), t.UpperInclusive)
			}
		}
	}
	return keys, nil
}

// recordedKeys returns a scheme's keys with the types that a manifest has for them, which go by position.
func recordedKeys(s scheme.Scheme, schema *arrow.Schema, types []manifest.KeyType) ([]key, error) {
	keys, err := keysOf(s, withTypes(schema, types))
	if err != nil {
		return nil, err
	}
	if len(keys) != len(types) {
		return nil, fmt.Errorf("%w: it has the types of %d keys, but its scheme has %d", manifest.Err, len(types), len(keys))
	}
	for i, t := range types {
		t.Name = keys[i].Name
		keys[i].KeyType = t
	}
	return keys, nil
}

// withTypes returns a schema in which the columns that some key types name have those types, where they are valid.
func withTypes(schema *arrow.Schema, types []manifest.KeyType) *arrow.Schema {
	fields := schema.Fields()
	for _, t := range types {
		if field, err := t.Field(true); err == nil && schema.HasField(t.Name) {
			fields[schema.FieldIndices(t.Name)[0]] = field
		}
	}
	return arrow.NewSchema(fields, nil)
}

// newBinding binds a scheme as though its columns had the types of its keys.
func newBinding(s scheme.Scheme, schema *arrow.Schema, keys []key) (*Binding, error) {
	columns, err := oneForEachColumn(keys)
	if err != nil {
		return nil, err
	}
	b, fields := &Binding{Scheme: s, keys: keys}, schema.Fields()
	for _, k := range columns {
		c, err := newConversion(schema, k)
		if err != nil {
			return nil, err
		}
		if c.changes() {
			name := k.Name
			for slices.ContainsFunc(fields, func(f arrow.Field) bool { return f.Name == name }) {
				name += " (as stored)"
			}
			fields[c.column].Name = name
			fields = append(fields, c.hashed)
			b.conversions = append(b.conversions, c)
		}
	}
	b.Schema = arrow.NewSchema(fields, nil)
	b.Plan, err = s.Bind(b.Schema)
	if err == nil && routing.Of(b.Plan).HasHot() {
		return nil, fmt.Errorf("%w: files are split so that each key has one partition, which a hot key has not; use its hash alone", scheme.ErrInvalid)
	}
	return b, err
}

// oneForEachColumn merges the keys that name one column, which can be converted in only one way.
func oneForEachColumn(keys []key) (merged []key, _ error) {
	for _, k := range keys {
		i := slices.IndexFunc(merged, func(other key) bool { return other.Name == k.Name })
		switch {
		case i < 0:
			merged = append(merged, k)
		case !k.Equal(merged[i].KeyType):
			return nil, fmt.Errorf("%w: one term would place key column %q as %s, and another as %s; store it as a type that "+
				"both read alike, or give one term a copy of the column", scheme.ErrType, k.Name, merged[i].placedAs(), k.placedAs())
		case k.calendar != merged[i].calendar:
			merged[i].calendar = refuseCalendar // the terms agree on every value that rebasing would not move
		}
	}
	return merged, nil
}

// placedAs spells the key's type for a message.
func (k key) placedAs() string {
	if k.HasIntegerDurations() {
		return k.String() + " taken for int64"
	}
	return k.String()
}

// Types returns those by which the keys are placed, term by term.
func (b *Binding) Types() (types []manifest.KeyType) {
	for _, k := range b.keys {
		types = append(types, k.KeyType)
	}
	return types
}

// WithPayloadOf returns the binding for a table that differs only in the types of columns that are not keys.
func (b *Binding) WithPayloadOf(schema *arrow.Schema) *Binding {
	other, fields := *b, b.Schema.Fields()
	for i, field := range schema.Fields() {
		fields[i].Type = field.Type
	}
	other.Schema = arrow.NewSchema(fields, nil)
	return &other
}

// Names returns that of each key column, once.
func (b *Binding) Names() (names []string) {
	for _, k := range b.keys {
		if !slices.Contains(names, k.Name) {
			names = append(names, k.Name)
		}
	}
	return names
}

// Convert returns a record in the binding's schema, of columns that start at row first of the table. Release it.
func (b *Binding) Convert(columns []arrow.Array, rows, first int64, allocator memory.Allocator) (arrow.RecordBatch, error) {
	columns = slices.Clip(columns)
	for _, c := range b.conversions {
		key, err := c.apply(columns[c.column], allocator)
		if err != nil {
			return nil, rebatch.Locate(err, b.Schema, first, int(rows))
		}
		defer key.Release()
		columns = append(columns, key)
	}
	return array.NewRecordBatch(b.Schema, columns, rows), nil
}
