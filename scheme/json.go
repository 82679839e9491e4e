package scheme

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/cleave-go/cleave/internal/strictjson"
	"github.com/cleave-go/cleave/internal/textfile"
)

// version is that of the JSON form.
const version = 1

// A header has the members with which every scheme's JSON starts.
type header struct {
	Version int    `json:"version"`
	Kind    string `json:"kind"`
}

// A document has the other members, for one kind of scheme. It is a stored format: a field may be added, but none may
// change its meaning. A scheme whose own fields will do has tags, and its document is a copy of its type.
type document interface {
	scheme() (Scheme, error)
}

// decoders has one for each kind. Every scheme's file registers its own.
var decoders = map[string]func([]byte) (Scheme, error){}

// register says that schemes like s are read as a D.
func register[D document](s declaration) {
	decoders[s.kind()] = func(data []byte) (Scheme, error) {
		var file struct {
			header
			Document D `json:",embed"` //nolint:staticcheck // the option is that of the library under strictjson
		}
		if err := strictjson.Unmarshal(data, &file); err != nil {
			return nil, err
		}
		return file.Document.scheme()
	}
}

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
func Parse(data []byte) (Scheme, error) {
	if len(data) > strictjson.MaxSize {
		return nil, errTooLong
	}
	s, err := decode(data, nil)
	switch {
	case err == nil:
		err = Validate(s)
	case !errors.Is(err, ErrInvalid):
		err = fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// decode does not validate the scheme. It refuses a kind before it reads the rest, since a deep nest of schemes would
// take time in the square of its depth.
func decode(data []byte, refused refusals) (Scheme, error) {
	var h header
	if err := strictjson.UnmarshalKnown(data, &h); err != nil {
		return nil, err
	}
	switch {
	case h.Version != version:
		return nil, fmt.Errorf(`"version" is %d, but this release reads version %d`, h.Version, version)
	case decoders[h.Kind] == nil:
		return nil, fmt.Errorf(`"kind" is %q; it must be one of %q`, h.Kind, slices.Sorted(maps.Keys(decoders)))
	case refused[h.Kind] != nil:
		return nil, refused[h.Kind]
	}
	return decoders[h.Kind](data)
}

// marshal writes one object, with the members of the header and then those of the document.
func marshal(s declaration, d document) ([]byte, error) {
	if err := s.validate(); err != nil {
		return nil, err
	}
	object, err := json.Marshal(d)
	if err != nil {
		return nil, err
	}
	start := fmt.Appendf(nil, `{"version":%d,"kind":%q,`, version, s.kind())
	return append(start, object[1:]...), nil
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
