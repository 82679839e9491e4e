package conformance

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reference"
)

// answers holds a digest of the first subject's bytes for each trial of a test, which the others must match.
type answers map[any][sha256.Size]byte

// verify checks parts against the reference, and then against the other subjects byte for byte. It releases them.
func (s *subject) verify(known answers, trial any, record arrow.RecordBatch, ids []uint32, parts *batch.Parts) {
	s.Helper()
	defer parts.Release()
	moved := must(parts.Batch.Record())(s)
	defer moved.Release()
	if !s.agrees(known, trial, moved, parts.Offsets) {
		s.check(reference.CheckMove(record, ids, moved, parts.Offsets))
		s.remember(known, trial, moved, parts.Offsets)
	}
}

func (s *subject) agrees(known answers, trial any, result arrow.RecordBatch, offsets []int32) bool {
	want, ok := known[trial]
	return ok && want == s.digest(result, offsets)
}

// remember takes a result that has passed the reference as the answer, unless another subject gave other bytes.
func (s *subject) remember(known answers, trial any, result arrow.RecordBatch, offsets []int32) {
	s.Helper()
	if err := array.ValidateRecordFull(result); err != nil {
		s.Fatalf("trial %v: the result is not valid Arrow: %v", trial, err)
	}
	if _, ok := known[trial]; ok {
		s.Fatalf("trial %v: the values are right, but the bytes differ from pure Go's; %s", trial, result.Schema())
	}
	known[trial] = s.digest(result, offsets)
}

func (s *subject) digest(result arrow.RecordBatch, offsets []int32) [sha256.Size]byte {
	h := sha256.New()
	h.Write(mem.View[byte](offsets))
	fmt.Fprint(h, result.Schema())
	for _, column := range result.Columns() {
		s.digestData(h, column.Data())
	}
	return [sha256.Size]byte(h.Sum(nil))
}

func (s *subject) digestData(h hash.Hash, data arrow.ArrayData) {
	fmt.Fprint(h, data.Len(), data.Offset(), data.NullN())
	for _, buffer := range data.Buffers() {
		if buffer == nil || buffer.Len() == 0 {
			fmt.Fprint(h, "none")
			continue
		}
		fmt.Fprint(h, buffer.Len())
		h.Write(buffer.Bytes())
		if slices.ContainsFunc(buffer.Buf()[buffer.Len():], func(b byte) bool { return b != 0 }) {
			s.Fatalf("a buffer of a %s has padding that is not zero", data.DataType())
		}
	}
	for _, child := range data.Children() {
		s.digestData(h, child)
	}
}

func sameRows(want, got arrow.RecordBatch) error {
	return reference.CheckRows(want, sequence(int(want.NumRows()), func(i int) int { return i }), got)
}

func sequence[T any](n int, value func(i int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = value(i)
	}
	return values
}

func counts(ids []uint32, partitions int) []int {
	all := make([]int, partitions)
	for _, id := range ids {
		all[id]++
	}
	return all
}
