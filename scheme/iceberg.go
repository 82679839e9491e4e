package scheme

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/strictjson"
)

// ParseIceberg reads an Iceberg partition spec, given the table's schema. Both are JSON as table metadata of any version
// has it. The result binds to an Arrow schema by the names that the table's columns have in that schema.
//
// Each field of the spec becomes a [Named] term, and a spec with no fields one term that has no field. A transform that is
// unknown or has several sources is refused, as is a source within a list or a map, or one that is a variant or a shape.
func ParseIceberg(spec, schema []byte) (Composed, error) {
	fields, err := parseSpec(spec)
	if err != nil {
		return nil, fmt.Errorf("%w: the partition spec: %w", ErrInvalid, err)
	}
	sources, err := parseSources(schema)
	if err != nil {
		return nil, fmt.Errorf("%w: the table's schema: %w", ErrInvalid, err)
	}
	if len(fields) == 0 {
		return Composed{void{}}, nil
	}
	var terms Composed
	for _, field := range fields {
		term, err := field.term(sources)
		if err != nil {
			return nil, fmt.Errorf("%w: partition field %q: %w", ErrInvalid, field.Name, err)
		}
		named := Named{field.Name, term}
		if err := named.validate(); err != nil {
			return nil, fmt.Errorf("partition field %q: %w", field.Name, err)
		}
		terms = append(terms, named)
	}
	if err := terms.validate(); err != nil {
		return nil, err
	}
	return terms, nil
}

type specField struct {
	Name      string `json:"name"`
	Transform string `json:"transform"`
	Source    *int   `json:"source-id"`
	Sources   []int  `json:"source-ids"` // version 3
}

func parseSpec(data []byte) (fields []specField, _ error) {
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) { // version 1's "partition-spec"
		err := strictjson.UnmarshalKnown(data, &fields)
		return fields, err
	}
	var spec struct {
		Fields []specField `json:"fields"`
	}
	if err := strictjson.UnmarshalKnown(data, &spec); err != nil {
		return nil, err
	}
	if spec.Fields == nil {
		return nil, errors.New(`it has no "fields"`)
	}
	return spec.Fields, nil
}

var withNumber = regexp.MustCompile(`^(\w+)\[\s*(\d+)\s*\]$`)

func (f specField) term(sources sources) (Scheme, error) {
	transform := strings.ToLower(f.Transform)
	of := ofColumn[transform]
	if parts := withNumber.FindStringSubmatch(transform); parts != nil && ofNumber[parts[1]] != nil {
		if n, err := strconv.Atoi(parts[2]); err == nil && n > 0 {
			of = func(key string) Scheme { return ofNumber[parts[1]](n, key) }
		}
	}
	ids := f.Sources
	if ids == nil && f.Source != nil {
		ids = []int{*f.Source}
	}
	switch {
	case of == nil:
		return nil, fmt.Errorf("the transform %q is unknown", f.Transform)
	case len(ids) != 1:
		return nil, fmt.Errorf("the transform %q takes one source, not %d", f.Transform, len(ids))
	}
	name, err := sources.nameOf(ids[0])
	if err != nil && transform == "void" { // version 1 keeps the field of a column that has been dropped
		return void{}, nil
	}
	return of(name), err
}

// sources has the fields of a table's schema that lie within nothing but structs.
type sources struct {
	byID  map[int]source
	names map[string]int // how many have each
}

type source struct {
	name      string // the path, with dots
	primitive string // the type, or "" if it is nested
}

func parseSources(schema []byte) (sources, error) {
	var table map[string]any
	if err := strictjson.UnmarshalKnown(schema, &table); err != nil {
		return sources{}, err
	}
	s := sources{map[int]source{}, map[string]int{}}
	return s, s.add(table, "", 0)
}

// add adds the fields of a struct, whose names all start with prefix.
func (s sources) add(parent map[string]any, prefix string, depth int) error {
	fields, ok := parent["fields"].([]any)
	switch {
	case !ok:
		return errors.New(`a struct has no "fields"`)
	case depth > routing.MaxDepth:
		return fmt.Errorf("it is nested more than %d deep", routing.MaxDepth)
	}
	for _, item := range fields {
		field, _ := item.(map[string]any)
		id, hasID := field["id"].(float64)
		name, hasName := field["name"].(string)
		if !hasID || !hasName {
			return errors.New(`a field lacks its "id" or its "name"`)
		}
		if _, taken := s.byID[int(id)]; taken {
			return fmt.Errorf("two fields have the id %d", int(id))
		}
		primitive, _ := field["type"].(string)
		s.byID[int(id)] = source{prefix + name, primitive}
		s.names[prefix+name]++
		if nested, _ := field["type"].(map[string]any); nested["type"] == "struct" {
			if err := s.add(nested, prefix+name+".", depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s sources) nameOf(id int) (string, error) {
	source, found := s.byID[id]
	switch kind, _, _ := strings.Cut(source.primitive, "("); {
	case !found:
		return "", fmt.Errorf("the schema has no field with the id %d, outside any list or map", id)
	case kind == "":
		return "", fmt.Errorf("its source %q is not of a primitive type", source.name)
	case kind == "variant" || kind == "geometry" || kind == "geography":
		return "", fmt.Errorf("its source %q is a %s, which has no partition value", source.name, kind)
	case s.names[source.name] > 1:
		return "", fmt.Errorf("its source %q shares that name with another field", source.name)
	}
	return source.name, nil
}
