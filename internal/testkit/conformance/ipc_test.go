package conformance

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
)

func writeIPC(t *testing.T, w io.Writer, record arrow.RecordBatch) error {
	b := must(batch.FromRecord(record))(t)
	defer b.Release()
	return cleave.Default().WriteIPC(t.Context(), w, b)
}

// readsWhole reports whether Arrow's reader comes to the end of a stream with no error.
func readsWhole(stream []byte) bool {
	r, err := ipc.NewReader(bytes.NewReader(stream))
	if err != nil {
		return false
	}
	defer r.Release()
	for r.Next() {
	}
	return r.Err() == nil
}

// A flakyWriter fails one write, and takes all the others.
type flakyWriter struct {
	bytes.Buffer
	untilFault int
}

var errFlaky = errors.New("the link is down")

func (w *flakyWriter) Write(p []byte) (int, error) {
	if w.untilFault--; w.untilFault == -1 {
		return 0, errFlaky
	}
	return w.Buffer.Write(p)
}

var colours = &arrow.DictionaryType{IndexType: int8s, ValueType: utf8}

func TestAFailedWriteLeavesNoValidStream(t *testing.T) {
	for _, rows := range []int{0, 10, 6000} {
		record := arrowgen.New(1).Record(rows, colours, int64s, utf8, int64s)
		for fault := 0; ; fault++ {
			w := &flakyWriter{untilFault: fault}
			err := writeIPC(t, w, record)
			if w.untilFault >= 0 { // it was never reached
				must(0, err)(t)
				must(0, sameRows(record, must(must(ipc.NewReader(&w.Buffer))(t).Read())(t)))(t)
				break
			}
			if whole := readsWhole(w.Bytes()); whole || !errors.Is(err, errFlaky) {
				t.Errorf("%d rows, write %d: %d bytes, whole: %t, and the error %v", rows, fault, w.Len(), whole, err)
			}
		}
	}
}

func TestWhatIPCCannotHoldIsRefusedBeforeTheFirstByte(t *testing.T) {
	deep := int8s
	for range layout.MaxDepth {
		deep = arrow.StructOf(arrow.Field{Name: "a", Type: deep})
	}
	for _, dataType := range []arrow.DataType{
		deep, &arrow.DictionaryType{IndexType: int8s, ValueType: colours},
		arrow.RunEndEncodedOf(int64s, arrowtype.Extension("example.colour", "", colours)),
	} {
		var stream bytes.Buffer
		if err := writeIPC(t, &stream, arrowgen.New(1).Record(3, dataType)); err == nil || stream.Len() > 0 {
			t.Errorf("%.50s: %d bytes were written, with the error %v", dataType, stream.Len(), err)
		}
	}
}

func TestAnExtensionStoredAsADictionaryIsWritten(t *testing.T) {
	colour := arrowtype.Extension("example.colour", "rgb", colours)
	must(0, arrow.RegisterExtensionType(colour))(t)
	defer func() { must(0, arrow.UnregisterExtensionType(colour.ExtensionName()))(t) }()
	field := arrow.Field{Name: "a", Type: colour, Nullable: true}
	for _, dataType := range []arrow.DataType{
		colour, arrow.ListOf(colour), arrow.LargeListOf(colour), arrow.ListViewOf(colour), arrow.LargeListViewOf(colour),
		arrow.FixedSizeListOf(2, colour), arrow.MapOf(utf8, colour), arrow.StructOf(field),
		arrow.DenseUnionOf([]arrow.Field{field}, []int8{3}), arrow.RunEndEncodedOf(int64s, arrow.ListOf(colour)),
		&arrow.DictionaryType{IndexType: int8s, ValueType: arrow.ListOf(colour)},
	} {
		var stream bytes.Buffer
		record := arrowgen.New(1).Record(20, dataType)
		must(0, writeIPC(t, &stream, record))(t)
		if err := sameRows(record, must(must(ipc.NewReader(&stream))(t).Read())(t)); err != nil {
			t.Errorf("%s: %v", dataType, err)
		}
	}
}
