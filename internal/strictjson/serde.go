package strictjson

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Struct is [Unmarshal] for an object that another system defines with Rust's serde, where nothing has a zero value:
// only a pointer may be null or missing. Each field needs a tag that is its name alone, and a field that is itself a
// struct needs an UnmarshalJSON that calls Struct.
func Struct(data []byte, into any) error {
	return unmarshalSerde(data, into, json.RejectUnknownMembers(true))
}

// Enum reads one case of a serde enum, and returns its name. A case is written {"name": payload}, and cases says where
// its payload goes; if that is nil, the case is written "name". A payload is read as by [Struct], but may have unknown
// members.
func Enum(data []byte, cases map[string]any) (name string, err error) {
	var members map[string]jsontext.Value
	if jsontext.Value(data).Kind() == '"' {
		err = Unmarshal(data, &name)
	} else {
		err = Unmarshal(data, &members)
	}
	if err != nil {
		return "", err
	}
	for member := range members {
		name = member
	}
	into, known := cases[name]
	payload := members[name]
	switch {
	case !known || len(members) > 1 || (into == nil) != (payload == nil):
		return "", faultOfWhole(data, "the value must be one of "+spellCases(cases))
	case into == nil:
		return name, nil
	}
	if err := unmarshalSerde(payload, into, json.RejectUnknownMembers(false)); err != nil {
		return "", faultInPart(data, bytes.LastIndex(data, payload), fmt.Errorf("in %q: %w", name, err))
	}
	return name, nil
}

func spellCases(cases map[string]any) string {
	names := slices.Sorted(maps.Keys(cases))
	for i, name := range names {
		names[i] = `"` + name + `"`
		if cases[name] != nil {
			names[i] = "{" + names[i] + ": ...}"
		}
	}
	return strings.Join(names, ", ")
}

func unmarshalSerde(data []byte, into any, unknown json.Options) error {
	err := json.Unmarshal(data, into, unknown, refuseNull)
	target := reflect.TypeOf(into).Elem()
	if err != nil || target.Kind() != reflect.Struct {
		return explain(data, err)
	}
	var members map[string]jsontext.Value
	_ = json.Unmarshal(data, &members) // it has just been read as an object
	for field := range target.Fields() {
		if name := field.Tag.Get("json"); members[name] == nil && field.Type.Kind() != reflect.Pointer {
			return faultOfWhole(data, fmt.Sprintf("missing field %q", name))
		}
	}
	return nil
}

var errNull = errors.New("null is not allowed")

// refuseNull sees each value before it is decoded.
var refuseNull = json.WithUnmarshalers(json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, into any) error {
	if decoder.PeekKind() == 'n' && reflect.TypeOf(into).Elem().Kind() != reflect.Pointer {
		return errNull
	}
	return errors.ErrUnsupported // decode it as usual
}))
