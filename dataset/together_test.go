package dataset

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/scheme"
)

// typed names the columns of the tables below: "k:int32 v:string".
var typed = map[string]arrow.DataType{
	"null": arrow.Null, "bool": arrow.FixedWidthTypes.Boolean,
	"int32": arrow.PrimitiveTypes.Int32, "int64": arrow.PrimitiveTypes.Int64, "float": arrow.PrimitiveTypes.Float64,
	"string": arrow.BinaryTypes.String, "large": arrow.BinaryTypes.LargeString,
	"category": &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String},
	"dates":    arrow.ListOf(arrow.FixedWidthTypes.Date32), "instant": arrow.FixedWidthTypes.Timestamp_us,
	"vector": arrow.FixedSizeListOf(1000, arrow.PrimitiveTypes.Float32),
}

// A sheet is a file's columns, the values of each as JSON, and any key and value of its metadata.
type sheet struct{ columns, values, key, value string }

func (s sheet) record() arrow.RecordBatch {
	var fields []arrow.Field
	var arrays []arrow.Array
	for i, column := range strings.Fields(s.columns) {
		name, kind, _ := strings.Cut(column, ":")
		a, _, err := array.FromJSON(memory.DefaultAllocator, typed[kind],
			strings.NewReader(strings.Split(s.values, ";")[i]))
		fields = append(fields, arrow.Field{Name: name, Type: typed[kind], Nullable: true})
		arrays = append(arrays, must(a, err))
	}
	metadata := arrow.NewMetadata([]string{s.key}, []string{s.value})
	return array.NewRecordBatch(arrow.NewSchema(fields, &metadata), arrays, int64(arrays[0].Len()))
}

func checkedOptions(t *testing.T, batchBytes int) Options {
	allocator := memory.NewCheckedAllocator(memory.NewGoAllocator())
	t.Cleanup(func() { allocator.AssertSize(t, 0) })
	return Options{Allocator: allocator, BatchBytes: batchBytes}
}

func TestFilesReadTogether(t *testing.T) {
	const old = "org.apache.spark.version"
	const index = `{"index_columns": [{"kind": "range", "name": %s, "start": %d, "stop": %d, "step": %d}]}`
	for name, c := range map[string]struct {
		files   map[string]sheet
		want    sheet
		refusal []string
	}{
		"order": {
			files: map[string]sheet{
				"a": {columns: "k:int64 v:int64", values: "[1];[2]"},
				"b": {columns: "v:int64 k:int64", values: "[4];[3]"},
			},
			want: sheet{columns: "k:int64 v:int64", values: "[1, 3];[2, 4]"},
		},
		"gaps": {
			files: map[string]sheet{
				"a": {columns: "k:int32 v:null", values: "[1];[null]"},
				"b": {columns: "K:int64 v:category w:bool", values: `[2];["x"];[true]`},
				"c": {columns: "v:large", values: `["y", "z"]`},
			},
			want: sheet{
				columns: "k:int64 v:large w:bool",
				values:  `[1, 2, null, null];[null, "x", "y", "z"];[null, true, null, null]`,
			},
		},
		"repeated names": {
			files: map[string]sheet{
				"a": {columns: "a:int32 a:string", values: `[1];["x"]`},
				"b": {columns: "a:float", values: "[0.5]"},
			},
			want: sheet{columns: "a:float a:string", values: `[1, 0.5];["x", null]`},
		},
		"a folder's key in another case": {
			files: map[string]sheet{"Day=1/a": {columns: "day:int64", values: "[1]"}},
			want:  sheet{columns: "day:int64", values: "[1]"},
		},
		"folders in two cases": {
			files: map[string]sheet{
				"Day=1/a": {columns: "k:bool", values: "[true]"},
				"day=2/a": {columns: "k:bool", values: "[true]"},
			},
			want: sheet{columns: "k:bool day:int32", values: "[true, true];[1, 2]"},
		},
		"folders for what some files hold": {
			files: map[string]sheet{
				"a":                          {columns: "k:int32 m:int64 s:category b:bool", values: `[1];[5];["x"];[false]`},
				"m=06/s=(null)/b=true/a":     {columns: "k:int32", values: "[2, 3]"},
				"m=7/s=" + folderNull + "/a": {columns: "k:int32", values: "[4]"},
			},
			want: sheet{
				columns: "k:int32 m:int64 s:string b:bool",
				values:  `[1, 2, 3, 4];[5, 6, 6, 7];["x", "(null)", "(null)", null];[false, true, true, null]`,
			},
		},
		"ranges": {
			files: map[string]sheet{
				"a": {"k:int32", "[1, 2, 3]", "pandas", fmt.Sprintf(index, "null", 10, 5, -2)},
				"b": {"k:int32", "[4, 5]", "pandas", fmt.Sprintf(index, "null", 0, 2, 1)},
				"c": {"k:int32", "[6]", "pandas", fmt.Sprintf(index, "null", 100, 106, 1)}, // which is not its own
			},
			want: sheet{columns: "k:int32 __index_level_0__:int64", values: "[1, 2, 3, 4, 5, 6];[10, 8, 6, 0, 1, null]"},
		},
		"a named range": {
			files: map[string]sheet{"a": {"k:int32", "[1, 2]", "pandas", fmt.Sprintf(index, `"row"`, 0, 2, 1)}},
			want:  sheet{columns: "k:int32 row:int64", values: "[1, 2];[0, 1]"},
		},
		"positions": {
			files: map[string]sheet{"a": {"k:int32", "[1, 2]", "pandas", fmt.Sprintf(index, "null", 0, 2, 1)}},
			want:  sheet{columns: "k:int32", values: "[1, 2]"},
		},
		"calendars that agree on the values": {
			files: map[string]sheet{
				"a": {"d:dates t:instant", `[["1582-10-15", null]];["1900-01-01T00:00:00Z"]`, old, "2.4.8"},
				"b": {columns: "d:dates t:instant", values: `[["1000-01-01"]];["1800-01-01T00:00:00Z"]`},
			},
			want: sheet{
				columns: "d:dates t:instant",
				values:  `[["1582-10-15", null], ["1000-01-01"]];["1900-01-01T00:00:00Z", "1800-01-01T00:00:00Z"]`,
			},
		},
		"early dates": {
			files: map[string]sheet{
				"a": {"d:dates", `[[], ["1582-10-14"]]`, old, "2.4.8"}, "b": {columns: "d:dates", values: `[["1000-01-01"]]`},
			},
			refusal: []string{`in/b: `, `column "d"`, "old calendar in in/a"},
		},
		"early instants": {
			files: map[string]sheet{
				"a": {"t:instant", `["1899-12-31T23:59:59Z"]`, old, "2.4.8"},
				"b": {columns: "t:instant", values: `["1899-12-31T23:59:59Z"]`},
			},
			refusal: []string{`in/b: `, `column "t"`, "old calendar in in/a"},
		},
		"a value that would change": {
			files: map[string]sheet{
				"a": {columns: "k:float", values: "[0.5]"}, "b": {columns: "k:int64", values: "[1, 2, \"9007199254740993\"]"},
			},
			refusal: []string{"in/b: ", `column "k" is int64 here, but float64 in in/a`, "row 2"},
		},
		"a folder of another type": {
			files: map[string]sheet{
				"a":       {columns: "m:int64", values: "[1]"},
				"m=May/b": {columns: "k:bool", values: "[true]"},
			},
			refusal: []string{"in/m=May/b: ", `column "m"`, "int64 in in/a"},
		},
	} {
		for _, form := range []container{parquetFile, ipcStream} {
			t.Run(name, func(t *testing.T) {
				t.Chdir(t.TempDir())
				for path, s := range c.files {
					save(t, filepath.Join("in", path), form, s.record())
				}
				var rows []string
				in, err := Open(t.Context(), []string{"in"}, checkedOptions(t, 16))
				if err == nil {
					err = in.files.Each(t.Context(), func(r arrow.RecordBatch) error { rows = append(rows, rowsOf(r)...); return nil })
				}
				if c.refusal != nil {
					if wantError(t, err, c.refusal...); !errors.Is(err, ErrSchema) {
						t.Errorf("%v is no ErrSchema", err)
					}
					return
				}
				if check(t, err); !in.Schema().Equal(c.want.record().Schema()) || !slices.Equal(rows, rowsOf(c.want.record())) {
					t.Errorf("got %s\n%q", in.Schema(), rows)
				}
			})
		}
	}
}

func TestAKeysPlaceDoesNotDependOnTheOrderOfFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	const keys = "[1, 2, 3, 4, 5, 6, 7, 8, 9]"
	for _, kind := range []string{"int32", "int64", "float"} {
		save(t, kind, parquetFile, sheet{columns: "k:" + kind, values: keys}.record())
	}
	places := func(paths ...string) (rows [][]string) {
		dir := filepath.Join(t.TempDir(), "out")
		s := scheme.Hash{Keys: []string{"k"}, Partitions: 3}
		m := must(Split(t.Context(), open(t, Options{}, paths...), s, dir, SplitOptions{}))
		for _, part := range m.Files {
			rows = append(rows, slices.Compact(slices.Sorted(slices.Values(readRows(t, filepath.Join(dir, part.Name))))))
		}
		return rows
	}
	for _, wide := range []string{"int64", "float"} {
		alone := places(wide)
		if !slices.EqualFunc(places("int32", wide), alone, slices.Equal) ||
			!slices.EqualFunc(places(wide, "int32"), alone, slices.Equal) {
			t.Errorf("beside int32 keys, those of %s have moved", wide)
		}
	}
}

func TestEveryTypeCanBeMissing(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "without", ipcStream, numbers(1, 2))
	for _, dataType := range slices.Concat(arrowgen.FlatTypes, arrowgen.OtherTypes) {
		if e, ok := dataType.(arrow.ExtensionType); ok && e.StorageType().ID() == arrow.DICTIONARY {
			continue // which Arrow's writer cannot write
		}
		in := open(t, Options{}, "without", save(t, "with", ipcStream, arrowgen.New(1).Record(0, dataType)))
		check(t, in.files.Each(t.Context(), func(record arrow.RecordBatch) error {
			if value := record.Column(1).GetOneForMarshal(1); value != nil && !arrow.IsUnion(dataType.ID()) {
				t.Errorf("a missing %s is %v", dataType, value)
			}
			return nil
		}))
	}
}

func TestMadeColumnsKeepToTheBatchSize(t *testing.T) {
	t.Chdir(t.TempDir())
	const rows, batchBytes = 300, 64 << 10
	long := `"` + strings.Repeat("x", 4000) + `"`
	save(t, "missing", ipcFile, numbers(make([]int64, rows)...))
	save(t, "vectors", ipcFile, sheet{columns: "v:vector", values: "[null]"}.record())
	save(t, "encoded", ipcFile,
		sheet{columns: "s:category", values: "[" + strings.Repeat(long+",", rows-1) + long + "]"}.record())
	save(t, "plain", ipcFile, sheet{columns: "s:string", values: `["a"]`}.record())
	for _, paths := range [][]string{{"missing", "vectors"}, {"encoded", "plain"}} {
		var read, records int64
		options := checkedOptions(t, batchBytes)
		check(t, open(t, options, paths...).files.Each(t.Context(), func(record arrow.RecordBatch) error {
			if size := options.Allocator.(*memory.CheckedAllocator).CurrentAlloc(); size > 2*batchBytes {
				t.Errorf("%s: a record has %d bytes", paths[0], size)
			}
			read, records = read+record.NumRows(), records+1
			return nil
		}))
		if read != rows+1 || records > rows/4 {
			t.Errorf("%s: %d rows in %d records", paths[0], read, records)
		}
	}
}

func TestALaterFileDecidesTheUnitOfINT96(t *testing.T) {
	t.Chdir(t.TempDir())
	int96 := arrow.NewMetadata([]string{"cleave:parquet_type"}, []string{"INT96"})
	nanos := &arrow.TimestampType{Unit: arrow.Nanosecond}
	items := arrow.ListOfField(arrow.Field{Name: "element", Type: nanos, Metadata: int96})
	schema := arrow.NewSchema([]arrow.Field{{Name: "t", Type: items}}, nil)
	stamps := func(rows string) arrow.RecordBatch {
		record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
		return must(record, err)
	}
	whole := save(t, "a", parquetFile, stamps(`[{"t": [1000]}]`))
	finer := save(t, "b", parquetFile, stamps(`[{"t": [1001]}]`))
	want := rowsOf(stamps(`[{"t": [1000]}, {"t": [1001]}]`))
	if got := readRows(t, whole, finer); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
