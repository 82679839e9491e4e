package dataset

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/dataset/internal/input"
	"github.com/cleave-go/cleave/dataset/internal/unify"
	"github.com/cleave-go/cleave/scheme"
)

func TestFilesMustAgreeOnTheOrderOfCategories(t *testing.T) {
	t.Chdir(t.TempDir())
	ordered := &arrow.DictionaryType{IndexType: typed["int32"], ValueType: typed["string"], Ordered: true}
	for _, nest := range []struct {
		dataType arrow.DataType
		format   string
	}{{ordered, "%"}, {arrow.ListOf(ordered), "[%]"}} {
		file := func(name string, form container, categories string) string {
			values := `["` + strings.ReplaceAll(categories, " ", `","`) + `"]`
			return save(t, name, form, keyed(arrow.Field{Type: nest.dataType}, strings.Replace(nest.format, "%", values, 1)))
		}
		first := file("first", parquetFile, "low mid high")
		for second, refusal := range map[string]string{
			"low mid high": "", "low high": "", "mid high top": "",
			"high low": `orders "high" before "low"`, "low lower mid": `orders "lower" before "mid"`,
		} {
			in := open(t, checkedOptions(t, 0), first, file("second", ipcFile, second))
			err := in.files.Each(t.Context(), func(arrow.RecordBatch) error { return nil })
			if refusal == "" {
				check(t, err)
			} else if wantError(t, err, `second: `, `column "k"`, refusal, "not in first"); !errors.Is(err, ErrSchema) {
				t.Errorf("%v is no ErrSchema", err)
			}
		}
	}
}

func TestAFoldersDateIsInTodaysCalendar(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, key := range []string{"int32", "date32"} {
		path := save(t, filepath.Join(key, "day=0001-01-01", "a"), parquetFile, keyed(of(key), "[0]", sparkVersion, "2.4.8"))
		if c := unify.CalendarOf(open(t, Options{}, path).Schema().Metadata()); c.OldDates {
			t.Errorf("beside %s, Spark would move the day", key)
		}
	}
	path := save(t, "early/day=0001-01-01/a", parquetFile, keyed(of("date32"), "[-200000]", sparkVersion, "2.4.8"))
	_, err := Open(t.Context(), []string{path}, Options{})
	wantError(t, err, `column "day" has early dates in today's calendar`, `"k" has them in Spark's old calendar`)
}

func TestAFoldersTextIsNeverRoundedOrGivenAZone(t *testing.T) {
	for _, c := range []struct{ dataType, text, want string }{
		{"decimal128(5,2)", "-1.5", "-1.5"},
		{"decimal128(5,2)", "7", "7"},
		{"decimal128(38,18)", "12345678901234567890.123456789012345678", "12345678901234567890.123456789012345678"},
		{"uint64", "18446744073709551615", "18446744073709551615"},
		{"int8", "+007.0", "7"},
		{"int8", "7.5", ""},
		{"int8", "128", ""},
		{"decimal128(5,2)", "1.555", ""},
		{"decimal128(5,2)", "1e-3", ""},
		{"timestamp[s]", "2020-01-01 10:00:00", "2020-01-01T10:00:00"},
		{"timestamp[s,UTC]", "2020-01-01 10:00:00", ""},
	} {
		dataType := of(c.dataType).Type
		got, err := input.FolderColumn(c.text, dataType, 1, memory.DefaultAllocator)
		if (err != nil) != (c.want == "") ||
			err == nil && !array.Equal(got, keyed(of(c.dataType), `["`+c.want+`"]`).Column(0)) {
			t.Errorf("%s as %s is %v, %v", c.text, dataType, got, err)
		}
	}
}

func TestAnOutputsFolderIsCheckedAgainstEveryRow(t *testing.T) {
	s := scheme.RoundRobin{Partitions: 1}
	for _, c := range []struct{ dataType, values, want string }{
		{"int8", "[" + strings.Repeat("1,", 9000) + "2]", `"k" has others`},
		{"time32[s]", "[1]", `"k" is time32[s]`},
	} {
		in := saved(t, ipcFile, keyed(of(c.dataType), c.values))
		_, err := Split(t.Context(), in, s, filepath.Join(t.TempDir(), "k=1"), SplitOptions{})
		wantError(t, err, c.want)
	}
}

func TestASplitWhoseFolderGivesItsKeyVerifies(t *testing.T) {
	first, _ := splitRows(t, saved(t, ipcFile, keyed(of("int64"), "[7]")), hashK(scheme.Spark), "")
	t.Chdir(t.TempDir())
	second := saved(t, ipcFile, keyed(of("float64"), "[7]"))
	must(Split(t.Context(), second, must(ReadScheme(first)), "k=7.0", SplitOptions{}))
	wantSound(t, "k=7.0")
	if os.Symlink("k=7.0", "latest") == nil {
		wantSound(t, "latest")
	}
	check(t, os.Rename("k=7.0", "moved"))
	_, _, err := Verify(t.Context(), "moved", nil, 0)
	wantError(t, err, "a folder named k=...")
}

func TestAStructKeyWhoseFieldsHaveMovedIsRefused(t *testing.T) {
	pair := func(a, b string) *Input {
		fields := arrow.StructOf(field64(a), field64(b))
		return saved(t, ipcFile, keyed(arrow.Field{Type: fields}, `[{"`+a+`": 1, "`+b+`": 2}]`))
	}
	dir, _ := splitRows(t, pair("a", "b"), hashK(""), Parquet)
	for range 2 {
		s := must(ReadScheme(dir))
		for _, moved := range []*Input{pair("b", "a"), pair("B", "A")} {
			_, err := moved.bind(t, s)
			wantError(t, err, "but is struct<a: int64, b: int64>")
		}
		must(pair("A", "other").bind(t, s))
		forgetKeys(t, dir)
	}
}

func field64(name string) arrow.Field {
	return arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int64}
}
