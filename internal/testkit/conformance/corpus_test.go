package conformance

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/scheme"
)

// CLEAVE_TEST_CORPUS names a folder whose arrow/ has IPC files and streams, such as those of apache/arrow-testing.
func TestCorpusSplitsAndComesBackWhole(t *testing.T) {
	folder := os.Getenv("CLEAVE_TEST_CORPUS")
	if folder == "" || testing.Short() {
		t.Skip("needs CLEAVE_TEST_CORPUS, and no -short")
	}
	paths := must(filepath.Glob(filepath.Join(folder, "arrow", "*")))(t)
	if len(paths) == 0 {
		t.Fatalf("%s has no arrow/ with files", folder)
	}
	forEachMachine(t, func(s *subject) {
		for _, path := range paths {
			// A file is a stream between a mark and a footer.
			reader := must(ipc.NewReader(bytes.NewReader(bytes.TrimPrefix(must(os.ReadFile(path))(s), []byte("ARROW1\x00\x00")))))(s)
			for reader.Next() {
				if err := s.splitAndRejoin(reader.RecordBatch()); err != nil {
					s.Errorf("%s: %v", path, err)
				}
			}
			s.check(reader.Err())
		}
	})
}

// splitAndRejoin sends each partition through the packed format.
func (s *subject) splitAndRejoin(record arrow.RecordBatch) error {
	const n = 3
	parts, err := s.tryPartition(scheme.RoundRobin{Partitions: n}, record)
	if err != nil {
		return err
	}
	defer parts.Release()
	pieces := sequence(n, func(i int) arrow.RecordBatch {
		part := parts.Record(i)
		defer part.Release()
		packed := must(s.tryPack(part))(s)
		defer packed.Release()
		unpacked := must(s.engine.Unpack(s.Context(), packed))(s)
		defer unpacked.Release()
		piece := must(s.engine.Download(s.Context(), unpacked))(s)
		s.Cleanup(piece.Release)
		return piece
	})
	joined, err := s.tryConcat(0, pieces...)
	if err != nil {
		return err
	}
	defer joined.Release()
	return reference.CheckMove(record, sequence(int(record.NumRows()), func(i int) uint32 { return uint32(i % n) }), joined, parts.Offsets)
}
