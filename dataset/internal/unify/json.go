package unify

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/cleave-go/cleave/internal/pandas"
)

// An object is one of JSON, whose members are not yet parsed.
type object map[string]json.RawMessage

// Much of the metadata comes from Python, so all of it is read as pandas' is.
func parseObject(text string) object      { return pandas.ParseObject(text) }
func parse[T any](text json.RawMessage) T { return pandas.Parse[T](text) }

func encode(v any) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // all of it was parsed, or is plain
	return bytes.TrimSpace(text.Bytes())
}

func (o object) String() string { return pandas.RestoreNumbers(string(encode(o))) }

func (o object) text(key string) string { return parse[string](o[key]) }

// canonical returns one spelling for all those of some JSON, and any other text as it is.
func canonical(text string) string {
	value := jsontext.Value(text)
	if value.Format(jsontext.ReorderRawObjects(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) != nil {
		return text
	}
	return string(value)
}

// agreed returns the members that o and other have alike, or other if o is nil.
func (o object) agreed(other object) object {
	both := object{}
	for key, value := range other {
		if o == nil || bytes.Equal(o[key], value) || canonical(string(o[key])) == canonical(string(value)) {
			both[key] = json.RawMessage(max(string(o[key]), string(value))) // whatever the order of the files
		}
	}
	return both
}

// brief cuts text short for an error.
func brief(text string) string {
	const most = 200
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "..."
	}
	return text
}
