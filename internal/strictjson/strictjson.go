// Package strictjson reads JSON that other systems define with serde, which is stricter than encoding/json: names are
// case-sensitive and may not repeat, fields are required, and null is not a zero value.
package strictjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Members returns the members of an object that passes [Check].
func Members(data []byte) (members map[string]json.RawMessage, err error) {
	if err := Check(data); err != nil {
		return nil, err
	}
	if json.Unmarshal(data, &members) != nil || members == nil {
		return nil, fmt.Errorf("%.40s is not an object", data)
	}
	return members, nil
}

// Variant reads one case of an enum: "name", whose payload is nil, or {"name": payload}.
func Variant(data []byte) (name string, payload json.RawMessage, err error) {
	if Decode(data, &name) == nil {
		return name, nil, nil
	}
	members, err := Members(data)
	if err != nil {
		return "", nil, err
	}
	if len(members) != 1 {
		return "", nil, fmt.Errorf("%.40s must have one member", data)
	}
	name = slices.Collect(maps.Keys(members))[0]
	return name, members[name], nil
}

// Decode is json.Unmarshal, except that it refuses null and a list that holds one.
func Decode(data []byte, into any) error {
	isNull := func(value json.RawMessage) bool { return string(bytes.TrimSpace(value)) == "null" }
	var elements []json.RawMessage
	if isNull(data) || json.Unmarshal(data, &elements) == nil && slices.ContainsFunc(elements, isNull) {
		return errors.New("null is not allowed")
	}
	return json.Unmarshal(data, into)
}

// Fields says where each member of an object goes.
type Fields map[string]any

// Optional marks a field that may be missing or null.
type Optional struct{ Into any }

// Read decodes an object that has no other members.
func (f Fields) Read(data []byte) error { return f.read(data, true) }

// ReadKnown decodes an object, and ignores its other members.
func (f Fields) ReadKnown(data []byte) error { return f.read(data, false) }

func (f Fields) read(data []byte, closed bool) error {
	members, err := Members(data)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if closed && f[name] == nil {
			return fmt.Errorf("unknown field %q", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		switch optional, isOptional := f[name].(Optional); {
		case members[name] == nil && isOptional:
		case members[name] == nil:
			return fmt.Errorf("missing field %q", name)
		case isOptional:
			err = json.Unmarshal(members[name], optional.Into)
		default:
			err = Decode(members[name], f[name])
		}
		if err != nil {
			return fmt.Errorf("field %q: %w", name, err)
		}
	}
	return nil
}

// Marshal is json.Marshal without the escapes for HTML.
func Marshal(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes()), err
}
