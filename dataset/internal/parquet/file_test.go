package parquet

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/cleave-go/cleave/dataset/internal/blame"
)

type readerAtFunc func(p []byte, at int64) (int, error)

func (f readerAtFunc) ReadAt(p []byte, at int64) (int, error) { return f(p, at) }

func TestAPanicOutsideThePagesIsNoDamage(t *testing.T) {
	exhausted := errors.New("no memory is left")
	for want, fail := range map[string]func(){
		"no memory is left": func() { panic(exhausted) },
		"panic: a string":   func() { panic("a string") },
		"panic: EOF":        func() { panic(io.EOF) },
		"out of range":      func() { _ = memory.DefaultAllocator.Allocate(1)[1] },
	} {
		err := func() (err error) { defer blame.Catch(&err); fail(); return nil }()
		if !strings.Contains(err.Error(), want) || errors.Is(err, ErrCorrupt) || errors.Is(err, io.EOF) ||
			errors.Is(err, exhausted) != (want == exhausted.Error()) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAReadersPanicIsNoDamage(t *testing.T) {
	field := arrow.Field{Metadata: arrow.NewMetadata([]string{AnnotationKey}, []string{int96Annotation})}
	content := write(t, recordWith(field, parse(&arrow.TimestampType{Unit: arrow.Microsecond}, `[1]`)))
	for sound := range 3 { // the footer's length, the footer, a page
		f, err := Open(io.NewSectionReader(readerAtFunc(func(p []byte, at int64) (int, error) {
			if sound--; sound < 0 {
				panic("the reader's bug")
			}
			return bytes.NewReader(content).ReadAt(p, at)
		}), 0, int64(len(content))))
		if err == nil {
			err = Survey{}.Add(t.Context(), f)
		}
		if err == nil || err.Error() != "panic: the reader's bug" {
			t.Errorf("got %v", err)
		}
	}
}

func TestLevelsLongerThanTheirPageAreDamage(t *testing.T) {
	content := must(tryWrite("none", []arrow.RecordBatch{recordOf(parse(arrow.FixedWidthTypes.Boolean, `[true]`))}))
	page := bytes.NewReader(content[len(magic):])
	if err := thrift.NewDecoder(protocol.NewReader(page)).Decode(new(format.PageHeader)); err != nil {
		t.Fatal(err)
	}
	content[len(content)-page.Len()+2] = 1 // the third byte of their size
	if err := scan(t, content, 1<<20, nil); !errors.Is(err, ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

func TestAnUnknownPhysicalTypeIsDamage(t *testing.T) {
	content := foreign(t, parse(arrow.BinaryTypes.Binary, `[null]`), func(f *fileMetaData) { f.Schema[1].Type.V = 8 })
	if err := scan(t, content, 1<<20, nil); !errors.Is(err, ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

func TestWhatIsNotSupportedIsNoDamage(t *testing.T) {
	for want, change := range map[string]func(*format.ColumnChunk){
		`column "c": the codec LZO`:        func(c *format.ColumnChunk) { c.MetaData.Codec = format.LZO },
		`column "c": data in another file`: func(c *format.ColumnChunk) { c.FilePath = "other" },
	} {
		content := foreign(t, parse(arrow.PrimitiveTypes.Int64, `[1]`), func(f *fileMetaData) { change(&f.RowGroups[0].Columns[0]) })
		for _, allocator := range []memory.Allocator{memory.DefaultAllocator, budgetOf(t, 0, new(int))} {
			_, _, err := columnsOf(bytes.NewReader(content), len(content), allocator)
			if !errors.Is(err, ErrUnsupported) || errors.Is(err, ErrCorrupt) || !strings.HasPrefix(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}
