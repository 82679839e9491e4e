package conformance

import (
	"bytes"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	arrow17 "github.com/apache/arrow/go/v17/arrow"
	ipc17 "github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/arrowv17"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/scheme"
)

// fitsV17 leaves out the decimals that v17 lacks, and extension types, which it would read as their storage.
func fitsV17(record arrow.RecordBatch) bool {
	for _, field := range record.Schema().Fields() {
		name := field.Type.String()
		if field.Type.ID() == arrow.EXTENSION || strings.Contains(name, "decimal32") || strings.Contains(name, "decimal64") {
			return false
		}
	}
	return true
}

// toV17 takes the schema through IPC, so that Arrow and not the adapter says which types correspond.
func (s *subject) toV17(rule scheme.Scheme, record arrow.RecordBatch) (*arrowv17.Partitioner, arrow17.Record) {
	var stream bytes.Buffer
	s.check(ipc.NewWriter(&stream, ipc.WithSchema(record.Schema())).Close())
	schema := must(ipc17.NewReader(&stream))(s).Schema()
	return must(arrowv17.New(s.engine, rule, schema))(s), must(arrowv17.Export(record, schema))(s)
}

func (s *subject) routeV17(rule scheme.Scheme, record arrow.RecordBatch, options []cleave.CallOption) (*batch.IDs, error) {
	p, old := s.toV17(rule, record)
	defer old.Release()
	return p.Route(s.Context(), old, options...)
}

func (s *subject) partitionV17(rule scheme.Scheme, record arrow.RecordBatch, options []cleave.CallOption) (*batch.Parts, error) {
	p, old := s.toV17(rule, record)
	defer old.Release()
	parts, err := p.Partition(s.Context(), old, options...)
	if err != nil {
		return nil, err
	}
	for id, part := range parts.All() {
		back, want := must(arrowv17.Import(part))(s), parts.Parts.Record(id)
		s.check(sameRows(want, back))
		back.Release()
		want.Release()
	}
	return parts.Parts, nil
}
