package conformance

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
)

// forEachMachine is forEach for the work that does not depend on the CPU's path.
func forEachMachine(t *testing.T, test func(s *subject)) {
	forEach(t, func(s *subject) {
		if s.name == "go-3" || s.resident {
			test(s)
		}
	})
}

func (s *subject) tryPack(record arrow.RecordBatch) (*batch.Packed, error) {
	b, err := s.batchOf(record)
	if err != nil {
		return nil, err
	}
	defer b.Release()
	return s.engine.Pack(s.Context(), b)
}

// tryConcat joins records, each cut out of a batch that has margin more rows at either end.
func (s *subject) tryConcat(margin int, records ...arrow.RecordBatch) (arrow.RecordBatch, error) {
	var pieces []*batch.Batch
	for i, record := range records {
		if first := slices.Index(records, record); first < i {
			pieces = append(pieces, pieces[first])
			continue
		}
		b := must(s.batchOf(record))(s)
		pieces = append(pieces, b.Slice(margin, b.Rows-margin))
		b.Release()
		defer pieces[len(pieces)-1].Release()
	}
	joined, err := s.engine.Concat(s.Context(), pieces...)
	if err != nil {
		return nil, err
	}
	defer joined.Release()
	return s.engine.Download(s.Context(), joined)
}

func everyType() []arrow.DataType { return slices.Concat(arrowgen.FlatTypes, arrowgen.OtherTypes) }

func TestConcatEveryType(t *testing.T) {
	known := answers{}
	forEachMachine(t, func(s *subject) {
		for i, dataType := range everyType() {
			g := generator(s.T, i)
			records := []arrow.RecordBatch{g.Record(6+g.IntN(scaled(300)), dataType), g.Record(6, dataType), g.Record(15, dataType)}
			for _, record := range records {
				s.Cleanup(record.Release)
			}
			if dictionary, ok := dataType.(*arrow.DictionaryType); ok && dictionary.Ordered {
				records = records[:1]
			}
			records = append(records, records[0])
			joined, at := must(s.tryConcat(3, records...))(s), int64(0)
			for _, record := range records {
				want, got := record.NewSlice(3, record.NumRows()-3), joined.NewSlice(at, at+record.NumRows()-6)
				s.check(sameRows(want, got))
				at += want.NumRows()
				want.Release()
				got.Release()
			}
			if !s.agrees(known, dataType.String(), joined, nil) {
				s.remember(known, dataType.String(), joined, nil)
			}
			joined.Release()
		}
	})
}

func TestPackEveryType(t *testing.T) {
	headers := map[int][]byte{}
	forEachMachine(t, func(s *subject) {
		for i, dataType := range slices.Repeat(everyType(), 2) {
			g := generator(s.T, i)
			record := g.Record(g.IntN(scaled(300))*(i/len(everyType())), dataType)
			packed := must(s.tryPack(record))(s)
			if want, seen := headers[i]; seen && !bytes.Equal(packed.Header, want) {
				s.Errorf("%s: the header differs from the host's", dataType)
			}
			headers[i] = packed.Header
			unpacked := must(s.engine.Unpack(s.Context(), packed))(s)
			packed.Release()
			got := must(s.engine.Download(s.Context(), unpacked))(s)
			s.check(sameRows(record, got))
			s.check(array.ValidateRecordFull(got))
			got.Release()
			unpacked.Release()
			record.Release()
		}
	})
}

func TestPiecesAsArrowIPC(t *testing.T) {
	types := slices.DeleteFunc(everyType(), func(t arrow.DataType) bool { return t.ID() == arrow.EXTENSION })
	forEachMachine(t, func(s *subject) {
		for i, dataType := range slices.Repeat(types, 2) {
			record, end := arrowgen.New(uint64(i)).Record(40, dataType), 9+21*(i/len(types))
			b := must(s.batchOf(record))(s)
			piece := b.Slice(9, end)
			var stream bytes.Buffer
			if err := s.engine.WriteIPC(s.Context(), &stream, piece); err != nil {
				s.Errorf("%d rows of %s: %v", piece.Rows, dataType, err)
			} else {
				s.check(sameRows(record.NewSlice(9, int64(end)), must(must(ipc.NewReader(&stream))(s).Read())(s)))
			}
			piece.Release()
			b.Release()
		}
	})
}

// Whatever its type, a partition must not carry another's strings with it.
func TestAPieceCarriesOnlyItsOwnBytes(t *testing.T) {
	const own, other = `"this piece's own string"`, `"another partition's string"`
	within := func(format string) string {
		return fmt.Sprintf("["+format+","+format+","+format+"]", other, own, other)
	}
	field, codes := []arrow.Field{{Name: "a", Type: utf8}}, []arrow.UnionTypeCode{0}
	record := recordOf(
		fromJSON(t, utf8, within("%s")),
		fromJSON(t, arrow.BinaryTypes.StringView, within("%s")),
		fromJSON(t, &arrow.DictionaryType{IndexType: int8s, ValueType: utf8}, within("%s")),
		fromJSON(t, arrow.RunEndEncodedOf(int64s, utf8), within("%s")),
		fromJSON(t, arrow.ListViewOf(utf8), within("[%s]")),
		fromJSON(t, arrow.ListOf(&arrow.DictionaryType{IndexType: int8s, ValueType: utf8}), within("[%s]")),
		fromJSON(t, arrow.StructOf(field...), within(`{"a": %s}`)),
		fromJSON(t, arrow.DenseUnionOf(field, codes), within("[0, %s]")),
	)
	forEachMachine(t, func(s *subject) {
		b := must(s.batchOf(record))(s)
		defer b.Release()
		piece := b.Slice(1, 2)
		defer piece.Release()
		var stream bytes.Buffer
		s.check(s.engine.WriteIPC(s.Context(), &stream, piece))
		bodies := [][]byte{stream.Bytes()}
		if packed := must(s.engine.Pack(s.Context(), piece))(s); packed.Device == nil {
			bodies = append(bodies, slices.Clone(batch.Bytes(packed.Body)))
			packed.Release()
		} else {
			packed.Release()
		}
		for _, body := range bodies {
			if bytes.Count(body, []byte("own string")) != len(b.Columns) || bytes.Contains(body, []byte("another")) {
				s.Errorf("the piece is %q", body)
			}
		}
	})
}

func dictionaryOf(t testing.TB, ordered bool, entries string, indices ...int8) arrow.RecordBatch {
	dataType := &arrow.DictionaryType{IndexType: int8s, ValueType: utf8, Ordered: ordered}
	buffers := []*memory.Buffer{nil, bufferOf(indices...)}
	return recordOf(array.NewDataWithDictionary(dataType, len(indices), buffers, 0, 0, fromJSON(t, utf8, entries).(*array.Data)))
}

func TestConcatDictionaries(t *testing.T) {
	forEachMachine(t, func(s *subject) {
		for want, records := range map[string][]arrow.RecordBatch{
			`["b" "c" (null) "a"] [1 0 3 0 2]`: {dictionaryOf(s, false, `["a", "b", "c"]`, 2, 1), dictionaryOf(s, false, `[null, "x", "a", "b"]`, 2, 3, 0)},
			`["a" "b" "c"] [1 1]`:              {dictionaryOf(s, true, `["a", "b"]`, 1), dictionaryOf(s, true, `["a", "b", "c"]`, 1)},
		} {
			joined := must(s.tryConcat(0, records...))(s)
			column := joined.Column(0).(*array.Dictionary)
			if got := fmt.Sprint(column.Dictionary(), " ", column.Indices()); got != want {
				s.Errorf("got %s, not %s", got, want)
			}
			joined.Release()
		}
	})
}

func TestConcatOverflow(t *testing.T) {
	hundred := func(first int) arrow.RecordBatch {
		entries := sequence(100, func(i int) string { return fmt.Sprintf(`"%d",`, first+i) })
		return dictionaryOf(t, false, fmt.Sprint(append(entries, `""`)), sequence(100, func(i int) int8 { return int8(i) })...)
	}
	nulls := []arrow.ArrayData{array.NewNull(1 << 30).Data()}
	list := recordOf(array.NewData(arrow.ListOf(arrow.Null), 1, []*memory.Buffer{nil, bufferOf[int32](0, 1<<30)}, nulls, 0, 0))
	runs := recordOf(array.NewRunEndEncodedArray(
		array.MakeFromData(fromJSON(t, arrow.PrimitiveTypes.Int16, `[20000]`)), array.NewNull(1), 20000, 0).Data())
	forEachMachine(t, func(s *subject) {
		overflowing := map[string][]arrow.RecordBatch{
			"indices":              {hundred(0), hundred(29)},
			"ordered dictionaries": {dictionaryOf(s, true, `["a", "b"]`, 0), dictionaryOf(s, true, `["b", "a"]`, 0)},
			"list offsets":         {list, list},
			"run ends":             {runs, runs},
		}
		if !s.onGPU() {
			megabyte := column(s, "utf8", string(make([]byte, 1<<20)))
			overflowing["string offsets"] = slices.Repeat([]arrow.RecordBatch{megabyte}, 2048)
		}
		for name, records := range overflowing {
			if _, err := s.tryConcat(0, records...); !errors.Is(err, batch.ErrOverflow) {
				s.Errorf("%s: got %v", name, err)
			}
		}
		must(s.tryConcat(0, hundred(0), hundred(28)))(s).Release()
	})
}
