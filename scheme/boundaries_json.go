package scheme

import (
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

// boundariesDocument writes numbers as strings, because many JSON tools round those beyond 2^53. Its values stay as they
// were written until their types are known.
type boundariesDocument struct {
	Types []string           `json:"types"`
	Rows  [][]jsontext.Value `json:"rows"`
}

func parseType(name string) (scalar.Type, error) {
	if dataType := arrowtype.Parse(name); dataType != nil {
		return scalar.TypeOf(dataType)
	}
	return scalar.Type{}, fmt.Errorf("%w: unknown type %q; types are spelt like int64, utf8, decimal128(18,2) or timestamp[us,UTC]",
		ErrInvalid, name)
}

func (b *Boundaries) document() *boundariesDocument {
	types, rows := b.table().Contents()
	d := &boundariesDocument{Rows: make([][]jsontext.Value, len(rows))}
	for k, t := range types {
		// JSON cannot carry text that is not UTF-8. As binary it sorts the same, and binds to the same keys.
		if t.Family == scalar.TextFamily && slices.ContainsFunc(rows, func(row routing.Row) bool { return !utf8.Valid(row[k]) }) {
			t, _ = scalar.TypeOf(arrow.BinaryTypes.Binary)
		}
		d.Types = append(d.Types, t.String())
		for i, row := range rows {
			value, _ := json.Marshal(spellCell(t, row[k])) // nil, a bool or a string
			d.Rows[i] = append(d.Rows[i], value)
		}
	}
	return d
}

func spellCell(t scalar.Type, c scalar.Cell) any {
	switch {
	case c == nil:
		return nil
	case t.Family == scalar.BoolFamily:
		return c[0] != 0
	default:
		return t.Format(c)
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
