package ipcfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
)

func write(start func(*Template, io.Writer) *Writer, records ...arrow.RecordBatch) ([]byte, error) {
	template, err := NewTemplate(records[0].Schema(), "none")
	var out bytes.Buffer
	w := start(template, &out)
	for _, record := range records {
		err = errors.Join(err, w.Learn(record))
	}
	if err == nil {
		err = errors.Join(w.Write(records...), w.Close())
	}
	return out.Bytes(), err
}

func values(records ...arrow.RecordBatch) (all []byte) {
	for _, record := range records {
		for i := range int(record.NumRows()) {
			all = reference.AppendValue(all, record.Column(0).Data(), i)
		}
	}
	return all
}

func readAll(r *Reader, err error) (records []arrow.RecordBatch, _ error) {
	for err == nil {
		var record arrow.RecordBatch
		if record, err = r.Next(); err == nil {
			records = append(records, record)
		}
	}
	if errors.Is(err, ErrCorrupt) {
		return records, err
	}
	return records, nil
}

// unreadable matches the types that IPC cannot state as a dictionary's values, or that arrow-go cannot read as such.
var unreadable = regexp.MustCompile("^dictionary|^extension|run_end|union")

func TestDictionariesOfEveryTypeAreUnified(t *testing.T) {
	for seed, valueType := range slices.Concat(arrowgen.FlatTypes, arrowgen.OtherTypes) {
		if unreadable.MatchString(valueType.String()) {
			continue
		}
		dataType := arrow.ListOf(&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: valueType})
		g := arrowgen.New(uint64(seed))
		want := []arrow.RecordBatch{g.Record(5, dataType), g.Record(0, dataType), g.Record(9, dataType), g.Record(5, dataType)}
		content, err := write((*Template).NewFile, want...)
		if err != nil {
			t.Errorf("%s: %v", valueType, err)
			continue
		}
		got, err := readAll(OpenFile(io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))), memory.DefaultAllocator))
		if err != nil || !bytes.Equal(values(got...), values(want...)) {
			t.Errorf("%s: the values differ, or %v", valueType, err)
		}
	}
}

// entries returns a record of one row, whose dictionary has the given numbers.
func entries(ordered bool, numbers ...int32) arrow.RecordBatch {
	dataType := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.PrimitiveTypes.Int32, Ordered: ordered}
	indices, values := array.NewInt8Builder(memory.DefaultAllocator), array.NewInt32Builder(memory.DefaultAllocator)
	indices.Append(0)
	values.AppendValues(numbers, nil)
	schema := arrow.NewSchema([]arrow.Field{{Name: "colour", Type: dataType}}, nil)
	return array.NewRecordBatch(schema, []arrow.Array{array.NewDictionaryArray(dataType, indices.NewArray(), values.NewArray())}, 1)
}

func TestDictionariesThatCannotBeOneAreRefused(t *testing.T) {
	var many []arrow.RecordBatch
	for i := range int32(129) {
		many = append(many, entries(false, i))
	}
	for want, records := range map[string][]arrow.RecordBatch{
		"<nil>":                               many[:128],
		"129 entries overflow its int8":       many,
		"ordered dictionaries disagree on th": {entries(true, 1, 3), entries(true, 1, 2, 3)},
	} {
		if _, err := write((*Template).NewFile, records...); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOnlyAWholeStreamIsRead(t *testing.T) {
	whole, err := write((*Template).NewStream, entries(false, 1), entries(false, 2))
	if err != nil {
		t.Fatal(err)
	}
	twice := slices.Concat(whole, whole)
	for size := range len(whole) + 10 {
		_, err := readAll(OpenStream(bytes.NewReader(twice[:size]), 0, memory.DefaultAllocator))
		if (err == nil) != (size == len(whole)) {
			t.Errorf("%d of %d bytes: %v", size, len(whole), err)
		}
	}
}

func TestADamagedSchemaIsAnErrorAndNoCrash(t *testing.T) {
	record := arrowgen.New(1).Record(0, arrowgen.OtherTypes[:len(arrowgen.OtherTypes)-1]...)
	var out bytes.Buffer
	if err := ipc.NewWriter(&out, ipc.WithSchema(record.Schema())).Close(); err != nil {
		t.Fatal(err)
	}
	sound, refused := out.Bytes(), 0
	for at := 3; at < min(len(sound), 6000); at += 4 {
		damaged := bytes.Clone(sound)
		damaged[at] ^= 0x7F
		if _, err := OpenStream(bytes.NewReader(damaged), 0, memory.DefaultAllocator); errors.Is(err, ErrCorrupt) {
			refused++
		}
	}
	if refused < 100 {
		t.Errorf("only %d were refused", refused)
	}
}
