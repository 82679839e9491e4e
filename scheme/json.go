package scheme

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/cleave-go/cleave/internal/textfile"

	"github.com/cleave-go/cleave/internal/strictjson"
)

// version is that of the JSON form.
const version = 1

// A document is the JSON form of one kind of scheme. It is a stored format: a field may be added, but none may change
// its meaning.
type document interface {
	scheme() (Scheme, error)
}

// A header starts every document.
type header struct {
	Version int    `json:"version"`
	Kind    string `json:"kind"`
}

// documents makes an empty one of each kind. Every scheme's file adds its own.
var documents = map[string]func() document{}

var errTooLong = fmt.Errorf("%w: a scheme file may have at most %d MiB", ErrLimit, strictjson.MaxSize>>20)

// Read parses a scheme file of at most 256 MiB, which may start with a byte order mark.
func Read(r io.Reader) (Scheme, error) {
	data, err := textfile.Read(r, strictjson.MaxSize)
	if errors.Is(err, textfile.ErrTooLong) {
		err = errTooLong
	}
	if err != nil {
		return nil, err
	}
	return Parse(data)
}

// Parse reads and validates the JSON form of a scheme. Names are case-sensitive, and an unknown or repeated one is an
// error.
func Parse(data []byte) (Scheme, error) { return parseWithin(data) }

// parseWithin refuses the given kinds. It does so before it parses them, since a deep nest of schemes would take time in
// the square of its depth.
func parseWithin(data []byte, refused ...string) (Scheme, error) {
	if len(data) > strictjson.MaxSize {
		return nil, errTooLong
	}
	var h header
	if err := strictjson.UnmarshalKnown(data, &h); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	switch {
	case h.Version != version:
		return nil, fmt.Errorf(`%w: "version" is %d, but this release reads version %d`, ErrInvalid, h.Version, version)
	case documents[h.Kind] == nil:
		return nil, fmt.Errorf(`%w: "kind" is %q; it must be one of %q`, ErrInvalid, h.Kind, slices.Sorted(maps.Keys(documents)))
	case slices.Contains(refused, h.Kind):
		return nil, fmt.Errorf(`%w: "kind" cannot be %q here`, ErrInvalid, h.Kind)
	}
	d := documents[h.Kind]()
	if err := strictjson.Unmarshal(data, d); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	s, err := d.scheme()
	if err == nil {
		err = Validate(s)
	}
	if err != nil {
		return nil, strictjson.Within(data, err)
	}
	return s, nil
}

func marshal(s declaration) ([]byte, error) {
	if err := s.validate(); err != nil {
		return nil, err
	}
	d, err := s.document()
	if err != nil {
		return nil, err
	}
	return json.Marshal(d)
}

func unmarshal[S Scheme](data []byte, into *S) error {
	parsed, err := Parse(data)
	if err != nil {
		return err
	}
	s, ok := parsed.(S)
	if !ok {
		return fmt.Errorf("%w: the JSON holds a %T, not a %T", ErrInvalid, parsed, s)
	}
	*into = s
	return nil
}
