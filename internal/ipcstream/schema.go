package ipcstream

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/arrowtype"
)

// withSchema is a record under another spelling of its schema.
type withSchema struct {
	arrow.RecordBatch
	schema *arrow.Schema
}

func (r withSchema) Schema() *arrow.Schema { return r.schema }

// Metadata keeps that of the record, which Arrow's writer asks for.
func (r withSchema) Metadata() arrow.Metadata { return arrowtype.MetadataOf(r.RecordBatch) }

// writableSchema spells each extension type that is stored as a dictionary as IPC does, by its storage and its field's
// metadata. Arrow's writer panics for the type itself. It returns the same schema if that has none.
func writableSchema(schema *arrow.Schema) (*arrow.Schema, error) {
	var s speller
	fields := s.fields(schema.Fields())
	if s.err != nil || s.changes == 0 {
		return schema, s.err
	}
	metadata := schema.Metadata()
	return arrow.NewSchemaWithEndian(fields, &metadata, schema.Endianness()), nil
}

type speller struct {
	changes int
	err     error
}

func (s *speller) fields(fields []arrow.Field) []arrow.Field {
	spelled := make([]arrow.Field, len(fields))
	for i, f := range fields {
		spelled[i] = s.field(f)
	}
	return spelled
}

func (s *speller) field(f arrow.Field) arrow.Field {
	before, spelled := s.changes, f
	switch t := f.Type.(type) {
	case arrow.ExtensionType:
		spelled.Type = t.StorageType()
		spelled = s.field(spelled)
		if spelled.Type.ID() == arrow.DICTIONARY {
			s.changes++
		}
		spelled.Metadata = arrow.NewMetadata(
			append(slices.Clone(f.Metadata.Keys()), ipc.ExtensionTypeKeyName, ipc.ExtensionMetadataKeyName),
			append(slices.Clone(f.Metadata.Values()), t.ExtensionName(), t.Serialize()))
	case *arrow.DictionaryType:
		if arrowtype.Storage(t.ValueType).ID() == arrow.DICTIONARY {
			s.refuse(f, "Arrow IPC has no dictionary of a dictionary")
		}
		spelled.Type = t.ValueType
		spelled = s.field(spelled)
		spelled.Type = &arrow.DictionaryType{IndexType: t.IndexType, ValueType: spelled.Type, Ordered: t.Ordered}
	case arrow.NestedType:
		parts := arrowtype.PartsOf(t)
		parts.Fields = s.fields(parts.Fields)
		if t.ID() == arrow.RUN_END_ENCODED && parts.Fields[1].HasMetadata() { // that field is of Arrow's own making
			s.refuse(f, "Arrow's Go writer cannot write runs of this extension type")
		}
		spelled.Type, _ = parts.Build() // only the spelling of the fields has changed
	}
	if s.changes == before {
		return f
	}
	return spelled
}

func (s *speller) refuse(f arrow.Field, cause string) {
	err := fmt.Errorf("%w %s: %s; Pack takes every type", batch.ErrUnsupported, f.Type, cause)
	s.err = &batch.ColumnError{Column: f.Name, Row: batch.NoRow, Err: err}
}
