package scheme

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/cleave-go/cleave/internal/arrowtype"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

// Boundaries is the table of a [Range]: one column for each key, and one row fewer than there are partitions. It is
// immutable and owns its values, so schemes can share it and nothing needs releasing.
type Boundaries routing.Boundaries

func (b *Boundaries) table() *routing.Boundaries { return (*routing.Boundaries)(b) }

// NewBoundaries copies a boundary table out of a record. Its columns go by position: their names are ignored.
func NewBoundaries(record arrow.RecordBatch) (*Boundaries, error) {
	if record == nil {
		return nil, fmt.Errorf("%w: the record of boundaries is nil", ErrInvalid)
	}
	keys := make([]routing.Key, record.NumCols())
	if err := checkKeyCount(len(keys)); err != nil {
		return nil, err
	}
	for k := range keys {
		t, err := scalar.FlatTypeOf(record.Column(k).DataType())
		if err != nil {
			return nil, fmt.Errorf("boundary column %q: %w", record.ColumnName(k), err)
		}
		keys[k] = routing.Key{Name: record.ColumnName(k), Column: k, Type: t}
	}
	if err := checkPartitions(int(record.NumRows()) + 1); err != nil {
		return nil, err
	}
	order := routing.Order{Keys: keys}
	var rows []routing.Row
	for i := range int(record.NumRows()) {
		row, err := order.Row(record, i)
		if err != nil {
			return nil, fmt.Errorf("boundary %w", err)
		}
		rows = append(rows, row)
	}
	return (*Boundaries)(order.Boundaries(rows)), nil
}

// BoundariesOf makes a boundary table with the given column types from the Go values that [Plan.Route] lists.
func BoundariesOf(columns []arrow.DataType, rows ...[]any) (*Boundaries, error) {
	return buildBoundaries(columns, scalar.FlatTypeOf, slices.Values(rows), scalar.Type.FromValue)
}

// buildBoundaries makes a table from types and values in any representation.
func buildBoundaries[T, V any](
	columns []T, toType func(T) (scalar.Type, error), rows iter.Seq[[]V], toCell func(scalar.Type, V) (scalar.Cell, error),
) (*Boundaries, error) {
	keys := make([]routing.Key, len(columns))
	for k, column := range columns {
		t, err := toType(column)
		if err != nil {
			return nil, fmt.Errorf("boundary column %d: %w", k, err)
		}
		keys[k].Type = t
	}
	var cells []routing.Row
	for values := range rows {
		i := len(cells)
		if len(values) != len(keys) {
			return nil, fmt.Errorf("%w: boundary %d has %d values for %d columns", ErrInvalid, i, len(values), len(columns))
		}
		cells = append(cells, make(routing.Row, len(values)))
		for k, v := range values {
			c, err := toCell(keys[k].Type, v)
			if err != nil {
				return nil, fmt.Errorf("boundary %d, column %d: %w", i, k, err)
			}
			cells[i][k] = c
		}
	}
	return (*Boundaries)(routing.Order{Keys: keys}.Boundaries(cells)), nil
}

// Len returns the number of boundary rows.
func (b *Boundaries) Len() int {
	_, rows := b.table().Contents()
	return len(rows)
}

// boundariesDocument writes numbers as strings, because many JSON tools round those beyond 2^53.
type boundariesDocument struct {
	Types []string `json:"types"`
	// Rows is an array of arrays. It stays as text and is handled a row at a time, since as Go values it would take many
	// times its size.
	Rows jsontext.Value `json:"rows"`
}

var errRows = fmt.Errorf(`%w: "rows" must be an array that has an array for each boundary`, ErrInvalid)

func (d *boundariesDocument) parse() (*Boundaries, error) {
	// The text has been checked as JSON, so reading it cannot fail.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(d.Rows))
	rows := func(yield func([]jsontext.Value) bool) {
		var row []jsontext.Value
		for decoder.PeekKind() == '[' {
			_, _ = decoder.ReadToken()
			row = row[:0]
			for decoder.PeekKind() != ']' {
				value, _ := decoder.ReadValue()
				row = append(row, value.Clone())
			}
			_, _ = decoder.ReadToken()
			if !yield(row) {
				return
			}
		}
	}
	if start, _ := decoder.ReadToken(); start.Kind() != '[' {
		return nil, errRows
	}
	b, err := buildBoundaries(d.Types, parseType, rows, parseCell)
	if err == nil && decoder.PeekKind() != ']' {
		return nil, errRows
	}
	return b, err
}

func parseType(name string) (scalar.Type, error) {
	if dataType := arrowtype.Parse(name); dataType != nil {
		return scalar.TypeOf(dataType)
	}
	return scalar.Type{}, fmt.Errorf("%w: unknown type %q; types are spelt like int64, utf8, decimal128(18,2) or timestamp[us,UTC]",
		ErrInvalid, name)
}

func (b *Boundaries) document() boundariesDocument {
	types, rows := b.table().Contents()
	types = slices.Clone(types)
	var d boundariesDocument
	for k := range types {
		// JSON cannot carry text that is not UTF-8. As binary it sorts the same, and binds to the same keys.
		if types[k].Family == scalar.TextFamily && slices.ContainsFunc(rows, func(row routing.Row) bool { return !utf8.Valid(row[k]) }) {
			types[k], _ = scalar.TypeOf(arrow.BinaryTypes.Binary)
		}
		d.Types = append(d.Types, types[k].String())
	}
	var text bytes.Buffer
	encoder := jsontext.NewEncoder(&text)
	write := func(token jsontext.Token) { _ = encoder.WriteToken(token) } // valid text, to a writer that never fails
	write(jsontext.BeginArray)
	for _, row := range rows {
		write(jsontext.BeginArray)
		for k, c := range row {
			write(spellCell(types[k], c))
		}
		write(jsontext.EndArray)
	}
	write(jsontext.EndArray)
	d.Rows = text.Bytes()
	return d
}

func spellCell(t scalar.Type, c scalar.Cell) jsontext.Token {
	switch {
	case c == nil:
		return jsontext.Null
	case t.Family == scalar.BoolFamily:
		return jsontext.Bool(c[0] != 0)
	default:
		return jsontext.String(t.Format(c))
	}
}

// parseCell takes a number or a bool with or without quotes. A string must have them.
func parseCell(t scalar.Type, value jsontext.Value) (scalar.Cell, error) {
	if value.Kind() == 'n' {
		return nil, nil
	}
	quoted := value.Kind() == '"'
	if quoted {
		value, _ = jsontext.AppendUnquote(nil, value) // the decoder has checked it
	}
	text := string(value)
	c, ok := t.Parse(text)
	if !ok || t.IsBytes() && !quoted {
		return nil, fmt.Errorf("%w: %.80q is not a value of type %s%s", ErrInvalid, text, t, spellingHints[t.Family])
	}
	return c, nil
}

var spellingHints = map[scalar.Family]string{
	scalar.DateFamily:      "; give days (date32) or milliseconds (date64) since 1970",
	scalar.TimeFamily:      "; give a count of its unit since midnight",
	scalar.TimestampFamily: "; give a count of its unit since 1970",
	scalar.TextFamily:      "; put it in quotes",
	scalar.BinaryFamily:    "; give its bytes in hexadecimal, in quotes",
}
