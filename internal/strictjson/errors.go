package strictjson

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A fault is an error at a place in a text.
type fault struct {
	text    []byte // nil if the place is not known
	offset  int
	prefix  string // such as "line 3: "
	message string
	cause   error
}

func (f *fault) Error() string { return f.prefix + f.message }
func (f *fault) Unwrap() error { return f.cause }

func faultAt(text []byte, offset int, message string, cause error) error {
	line := 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n"))
	return &fault{text, offset, fmt.Sprintf("line %d: ", line), message, cause}
}

// faultOfWhole blames the line on which the text's value starts.
func faultOfWhole(text []byte, message string) error {
	return faultAt(text, len(text)-len(bytes.TrimLeft(text, " \t\r\n")), message, nil)
}

// faultInPart restates an error about the part of text that begins at start, so that it has one line: that in text.
func faultInPart(text []byte, start int, err error) error {
	inner, ok := errors.AsType[*fault](err)
	if !ok {
		return faultAt(text, start, err.Error(), err)
	}
	if bytes.HasPrefix(text[start:], inner.text) {
		start += inner.offset
	}
	return faultAt(text, start, inner.withoutLine(err), err)
}

// withoutLine returns the message of an error that wraps f, less the line that f gave it.
func (f *fault) withoutLine(wrapper error) string {
	return strings.Replace(wrapper.Error(), f.Error(), f.message, 1)
}

// Within corrects the line of an error that came from decoding a part of data, such as a json.RawMessage. If the part
// occurs more than once, the error is left with no line. Any other error, and nil, is returned as it is.
func Within(data []byte, err error) error {
	inner, ok := errors.AsType[*fault](err)
	if !ok {
		return err
	}
	start := bytes.Index(data, inner.text)
	if start < 0 || start != bytes.LastIndex(data, inner.text) {
		return &fault{message: inner.withoutLine(err), cause: err}
	}
	return faultInPart(data, start, err)
}

// explain rewords an error of the library, whose own messages speak of offsets and Go types.
func explain(data []byte, err error) error {
	if e, ok := errors.AsType[*json.SemanticError](err); ok {
		return faultInPart(data, int(e.ByteOffset), explainValue(e))
	}
	e, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return err
	}
	message := e.Err.Error()
	r, size := utf8.DecodeRune(data[e.ByteOffset:])
	switch {
	case errors.Is(e, jsontext.ErrDuplicateName):
		message = fmt.Sprintf("%.80q occurs twice", e.JSONPointer.LastToken())
	case r == utf8.RuneError && size == 1:
		message = "the text is not UTF-8; save it as UTF-8"
	}
	return faultAt(data, int(e.ByteOffset), message, e.Err)
}

// explainValue says what is wrong with a value that is well-formed JSON.
func explainValue(e *json.SemanticError) error {
	subject := "the value"
	if e.JSONPointer != "" {
		subject = fmt.Sprintf("%.80q", e.JSONPointer[1:])
	}
	//nolint:errorlint // if it is wrapped, an UnmarshalJSON method has worded it
	switch e.Err {
	case json.ErrUnknownName:
		return fmt.Errorf("unknown field %.80q", e.JSONPointer.LastToken())
	case errNull:
		return fmt.Errorf("%s cannot be null", subject)
	case nil:
		return fmt.Errorf("%s must be %s, not %s", subject, describe(e.GoType), kindNames[e.JSONKind])
	case strconv.ErrSyntax, strconv.ErrRange:
		return fmt.Errorf("%s must be %s, not %.40s", subject, describe(e.GoType), []byte(e.JSONValue))
	}
	if e.JSONPointer == "" {
		return e.Err
	}
	return fmt.Errorf("in %s: %w", subject, e.Err)
}

var kindNames = map[jsontext.Kind]string{
	'n': "null", 'f': "false", 't': "true", '"': "a string", '0': "a number", '{': "an object", '[': "an array",
}

// describe says what JSON a Go type takes.
func describe(t reflect.Type) string {
	zero := reflect.Zero(t)
	kind := t.Kind()
	switch {
	case kind == reflect.String:
		return "a string"
	case kind == reflect.Bool:
		return "true or false"
	case zero.CanUint():
		return fmt.Sprintf("a whole number from 0 to %d", uint64(math.MaxUint64)>>(64-t.Bits()))
	case zero.CanInt():
		return fmt.Sprintf("a whole number that fits %d bits", t.Bits())
	case zero.CanFloat():
		return "a number"
	case kind == reflect.Slice || kind == reflect.Array:
		return "an array"
	default:
		return "an object"
	}
}
