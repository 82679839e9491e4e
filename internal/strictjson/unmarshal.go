package strictjson

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxSize is the most bytes in a JSON file.
const MaxSize = 256 << 20

// Unmarshal decodes one of cleave's own formats. Names are case-sensitive, and may be neither repeated nor unknown.
// The text must be valid Unicode. An error gives its line.
func Unmarshal(data []byte, into any) error {
	return explain(data, json.Unmarshal(data, into, json.RejectUnknownMembers(true)))
}

// UnmarshalKnown is [Unmarshal] for a reader that wants only some of an object's members.
func UnmarshalKnown(data []byte, into any) error { return explain(data, json.Unmarshal(data, into)) }

// explain words a decoding error for someone who edits the file.
func explain(data []byte, err error) error {
	at := func(offset int64, cause error) error {
		return fmt.Errorf("line %d: %w", 1+bytes.Count(data[:min(int(offset), len(data))], []byte("\n")), cause)
	}
	if err != nil && !utf8.Valid(data) {
		return errors.New("the text is not UTF-8; save it as UTF-8")
	}
	if e, ok := err.(*jsontext.SyntacticError); ok { //nolint:errorlint // one that is wrapped is about a part of the text
		if errors.Is(e.Err, jsontext.ErrDuplicateName) {
			return at(e.ByteOffset, fmt.Errorf("%q occurs twice", e.JSONPointer.LastToken()))
		}
		return at(e.ByteOffset, e.Err)
	}
	e, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return err
	case errors.Is(e.Err, json.ErrUnknownName):
		return at(e.ByteOffset, fmt.Errorf("unknown field %q", e.JSONPointer.LastToken()))
	case e.Err != nil:
		return at(e.ByteOffset, fmt.Errorf("in %q: %w", e.JSONPointer, e.Err))
	default:
		return at(e.ByteOffset, fmt.Errorf("a JSON %s does not suit %q", kindNames[e.JSONKind], e.JSONPointer))
	}
}

var kindNames = map[jsontext.Kind]string{
	'n': "null", 'f': "bool", 't': "bool", '"': "string", '0': "number", '{': "object", '[': "array",
}
