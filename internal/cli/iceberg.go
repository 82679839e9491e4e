package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"

	"github.com/cleave-go/cleave/internal/strictjson"
	"github.com/cleave-go/cleave/internal/textfile"
	"github.com/cleave-go/cleave/scheme"
)

// tableMetadata is what Iceberg's *.metadata.json says of partitioning. Version 1 may have just one spec and one schema.
type tableMetadata struct {
	Spec     json.RawMessage   `json:"partition-spec"`
	Specs    []json.RawMessage `json:"partition-specs"`
	SpecID   int               `json:"default-spec-id"`
	Schema   json.RawMessage   `json:"schema"`
	Schemas  []json.RawMessage `json:"schemas"`
	SchemaID int               `json:"current-schema-id"`
}

// readIcebergSpec returns the default spec in a table's metadata, over its current schema.
func readIcebergSpec(path string) (scheme.Scheme, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var m tableMetadata
	data, err := textfile.Read(f, strictjson.MaxSize)
	if err == nil {
		err = strictjson.UnmarshalKnown(data, &m)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w; name the table's latest metadata/*.metadata.json, uncompressed", path, err)
	}
	spec, schema := withID(m.Specs, "spec-id", m.SpecID, m.Spec), withID(m.Schemas, "schema-id", m.SchemaID, m.Schema)
	if spec == nil || schema == nil {
		return nil, fmt.Errorf("%s lacks a default partition spec or a current schema; name the table's latest metadata/*.metadata.json", path)
	}
	terms, err := scheme.ParseIceberg(spec, schema)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return terms, nil
}

// withID returns the object whose member of that name is id, or else the only one.
func withID(objects []json.RawMessage, name string, id int, only json.RawMessage) json.RawMessage {
	for _, object := range objects {
		var members map[string]json.RawMessage
		if strictjson.Unmarshal(object, &members) == nil && string(members[name]) == strconv.Itoa(id) {
			return object
		}
	}
	return only
}
