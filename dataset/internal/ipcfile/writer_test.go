package ipcfile

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// A faultyWriter fails one write, and takes those after it.
type faultyWriter struct {
	bytes.Buffer
	sound int // writes before that
	fail  func() error
}

func (w *faultyWriter) Write(p []byte) (int, error) {
	if w.sound--; w.sound == -1 {
		return 0, w.fail()
	}
	return w.Buffer.Write(p)
}

// try returns the error of a call, or the one that it panics with.
func try(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = cause.(error)
		}
	}()
	return call()
}

func TestNothingIsWrittenAfterAFailure(t *testing.T) {
	full, record := errors.New("the disk is full"), entries(false, 1)
	own, _ := NewTemplate(record.Schema(), "none")
	for _, start := range []func(io.Writer) *Writer{own.NewFile, own.NewStream} {
		for _, fail := range []func() error{func() error { return full }, func() error { panic(full) }} {
			for sound := 0; ; sound++ {
				out := &faultyWriter{sound: sound, fail: fail}
				w := start(out)
				err := try(func() error { return errors.Join(w.Learn(record), w.Write(record, record)) })
				if out.sound >= 0 {
					break
				}
				if !errors.Is(err, full) || errors.Is(err, ErrCorrupt) {
					t.Fatalf("write %d: got %v", sound, err)
				}
				if size := out.Len(); w.Write(record) == nil || w.Close() == nil || out.Len() != size {
					t.Fatalf("write %d failed, and the writer went on from %d bytes to %d", sound, size, out.Len())
				}
			}
		}
	}
}

func TestAStreamHasNoEndAfterARecordThatCannotBeWritten(t *testing.T) {
	known := entries(false, 1)
	own, _ := NewTemplate(known.Schema(), "none")
	var out bytes.Buffer
	w := own.NewStream(&out)
	if err := errors.Join(w.Learn(known), w.Write(known)); err != nil {
		t.Fatal(err)
	}
	if w.Write(entries(false, 2)) == nil || w.Close() == nil {
		t.Error("an entry that was never learned is no error")
	}
	if _, err := readAll(OpenStream(&out, 0, memory.DefaultAllocator)); err == nil {
		t.Error("the stream is whole")
	}
}

func TestADamagedDictionaryIsAnError(t *testing.T) {
	buffers := []*memory.Buffer{
		nil, memory.NewBufferBytes(arrow.Int32Traits.CastToBytes([]int32{0, 99, 2})), memory.NewBufferBytes([]byte("ab")),
	}
	words := array.MakeFromData(array.NewData(arrow.BinaryTypes.String, 2, buffers, nil, 0, 0))
	dataType := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: words.DataType()}
	column := array.NewDictionaryArray(dataType, entries(false, 1).Column(0).(*array.Dictionary).Indices(), words)
	schema := arrow.NewSchema([]arrow.Field{{Name: "word", Type: dataType}}, nil)
	if _, err := write((*Template).NewFile, array.NewRecordBatch(schema, []arrow.Array{column}, 1)); !errors.Is(err, ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}
