package dataset

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/dataset/internal/output"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/scalar"
	"github.com/cleave-go/cleave/scheme"
)

func by(terms string) scheme.Composed { return must(scheme.ParseTerms(terms)) }

func folderNames(m *Manifest) (names []string) {
	for _, part := range m.Files {
		names = append(names, filepath.Dir(part.Name))
	}
	return names
}

// wantLake splits a record, and checks that the split verifies and reads back to the same schema and rows.
func wantLake(t *testing.T, record arrow.RecordBatch, s scheme.Scheme, options SplitOptions) (string, *Manifest) {
	t.Helper()
	in, dir := saved(t, ipcFile, record), filepath.Join(t.TempDir(), "out")
	m, err := Split(t.Context(), in, s, dir, options)
	check(t, err)
	if _, problems, err := Verify(t.Context(), dir, nil, 0); err != nil || problems != nil {
		t.Errorf("verifying: %v, %v", problems, err)
	}
	if got := open(t, Options{}, dir).Schema(); !got.Equal(in.Schema()) || !got.Metadata().Equal(in.Schema().Metadata()) {
		t.Errorf("got the schema %s, want %s", got, in.Schema())
	}
	if got, want := readRows(t, dir), rowsOf(record); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("the rows in %q are not those that went in", folderNames(m))
	}
	return dir, m
}

// The buckets are those of Iceberg's specification: 34 hashes to 2017239379, and "iceberg" to 1210000089.
func TestFoldersAreNamedAsIcebergNamesThem(t *testing.T) {
	const null, instants = folderNull, `[1510871468000000, -1, null]`
	coded := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}
	uuid := arrow.Field{Type: arrowtype.Extension(scalar.UUIDExtension, "", &arrow.FixedSizeBinaryType{ByteWidth: 16})}
	for _, c := range []struct {
		terms         string
		key           arrow.Field
		values, names string
	}{
		{"year(k)", of("timestamp[us]"), instants, "k_year=1969 k_year=2017 k_year=" + null},
		{"month(k)", of("timestamp[us]"), instants, "k_month=1969-12 k_month=2017-11 k_month=" + null},
		{"DAYS(k)", of("timestamp[us,UTC]"), instants, "k_day=1969-12-31 k_day=2017-11-16 k_day=" + null},
		{"hour(k)", of("timestamp[us]"), instants, "k_hour=1969-12-31-23 k_hour=2017-11-16-22 k_hour=" + null},
		{"bucket(16, k)", of("int64"), `[34, null]`, "k_bucket=3 k_bucket=" + null},
		{"bucket(16, k), truncate(3, k), void(row)", of("utf8"), `["iceberg"]`, "k_bucket=9/k_trunc=ice"},
		{"truncate(10, k), k", of("int16"), `[1, -1, 2]`, "k_trunc=-10/k=-1 k_trunc=0/k=1 k_trunc=0/k=2"},
		{"truncate(50, k)", of("decimal128(4,2)"), `["10.65", "-99.99"]`, "k_trunc=-100.00 k_trunc=10.50"},
		{"truncate(2, k)", of("utf8"), `["01234", "10115"]`, "k_trunc=01 k_trunc=10"},
		{"truncate(3, k)", of("binary"), `["/////w=="]`, "k_trunc=%2F%2F%2F%2F"},
		{"k", of("bool"), `[true, false, null]`, "k=" + null + " k=false k=true"},
		{"k", of("uint64"), `["18446744073709551615"]`, "k=18446744073709551615"},
		{"k", of("float32"), `[0.1, 2, "NaN", "-Inf", -0.0, 0]`, "k=-0.0 k=-Infinity k=0.0 k=0.1 k=2.0 k=NaN"},
		{"k", of("decimal64(9,2)"), `["1.50"]`, "k=1.50"},
		{"k", of("date64"), `[-86400000]`, "k=1969-12-31"},
		{"k", of("duration[s]"), `[60]`, "k=60"},
		{"k", of("timestamp[ms,Asia/Kolkata]"), `[-1]`, "k=1969-12-31T23%3A59%3A59.999+00%3A00"},
		{"k", of("timestamp[s]"), `[0]`, "k=1970-01-01T00%3A00%3A00"},
		{"k", of("large_binary"), `["YQ=="]`, "k=a"},
		{"k", of("fixed_size_binary[2]"), `["YWI="]`, "k=ab"},
		{"k", of("null"), `[null]`, "k=" + null},
		{"k", uuid, `["AAECAwQFBgcICQoLDA0ODw=="]`, "k=00010203-0405-0607-0809-0a0b0c0d0e0f"},
		{"k", of("large_utf8"), `["7", "-8"]`, "k=-8 k=7"},
		{"k", arrow.Field{Type: arrow.BinaryTypes.StringView}, `["007", "7", "x"]`, "k=007 k=7 k=x"},
		{"k", arrow.Field{Type: coded}, `["b", null, "a"]`, "k=" + null + " k=a k=b"},
		{
			"k", of("utf8"), `["..", "../../x", "%2F", "a=\u0000\n", "Null", "é", "x._COPYING_"]`,
			"k=%252F k=%4Eull k=.. k=..%2F..%2Fx k=a%3D%00%0A k=x._COPYING%5F k=é",
		},
		{"k.a", arrow.Field{Type: arrow.StructOf(arrow.Field{Name: "a", Type: arrow.BinaryTypes.String, Nullable: true})}, `[{"a": "x"}]`, "k.a=x"},
	} {
		t.Run(c.terms+" "+c.key.Type.String(), func(t *testing.T) {
			var record arrow.RecordBatch
			if extension, ok := c.key.Type.(arrow.ExtensionType); ok {
				plain := keyed(arrow.Field{Type: extension.StorageType()}, c.values)
				fields := plain.Schema().Fields()
				fields[0].Type = extension
				columns := []arrow.Array{array.NewExtensionArrayWithStorage(extension, plain.Column(0)), plain.Column(1)}
				record = array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, plain.NumRows())
			} else {
				record = keyed(c.key, c.values, "owner", "us")
			}
			if _, m := wantLake(t, record, by(c.terms), SplitOptions{}); strings.Join(folderNames(m), " ") != c.names {
				t.Errorf("got the folders %q, want %s", folderNames(m), c.names)
			}
		})
	}
}

func TestAValueThatWouldNotComeBackIsRefused(t *testing.T) {
	for _, c := range []struct{ key, values, want string }{
		{"utf8", `["a", ""]`, `""`},
		{"utf8", `["` + folderNull + `"]`, folderNull},
		{"utf8", `["` + strings.Repeat("/", 85) + `"]`, "257 bytes"},
		{"utf8", `["7", null, "007"]`, `"007"`},
		{"utf8", `["1.1", "1.10"]`, `"1.10"`},
		{"utf8", `["true", "True"]`, `"True"`},
		{"utf8", `["2024-05-01", "2024-5-1"]`, `"2024-5-1"`},
		{"binary", `["/w=="]`, `"\xff"`},
		{"time32[s]", `[1]`, "time of day"},
		{"timestamp[ns]", `[1]`, "00.000000001"},
		{"date64", `[1]`, "whole day"},
		{"decimal128(20,1)", `["1234567890123456789.1"]`, "1234567890123456789.1"},
	} {
		record, parent := keyed(of(c.key), c.values), t.TempDir()
		_, err := Split(t.Context(), saved(t, ipcFile, record), by("k"), filepath.Join(parent, "out"), SplitOptions{})
		if wantError(t, err, c.want, "--layout flat"); !errors.Is(err, scheme.ErrValue) || listing(parent) != nil {
			t.Errorf("%s: %v, and %v is left", c.values, err, listing(parent))
		}
		wantLake(t, record, by("k"), SplitOptions{Layout: Flat})
	}
}

func TestNamesThatReadersWouldConfuseAreRefused(t *testing.T) {
	for _, c := range []struct{ first, second, terms, out, want string }{
		{"k", "K_bucket", "bucket(2, k)", "out", `column "K_bucket"`},
		{"k", "K", "k", "out", `column "K"`},
		{"k", "v", "bucket(2, k), bucket(4, k)", "out", "another term"},
		{"k", "v", "k", "k=1", `own folder "k=1"`},
		{"_k", "v", "_k", "out", "%5Fk"},
		{"k", "v", "k, v", "out", "every column"},
	} {
		plain := keyed(of("int64"), "[1]")
		fields := plain.Schema().Fields()
		fields[0].Name, fields[1].Name = c.first, c.second
		in := saved(t, ipcFile, array.NewRecordBatch(arrow.NewSchema(fields, nil), plain.Columns(), 1))
		_, err := Split(t.Context(), in, by(c.terms), filepath.Join(t.TempDir(), c.out), SplitOptions{})
		wantError(t, err, c.want)
	}
}

func TestOrderedCategoriesKeepTheirOrder(t *testing.T) {
	ordered := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String, Ordered: true}
	sizes := must(array.DictArrayFromJSON(memory.DefaultAllocator, ordered, `[2, null, 0]`, `["small", "medium", "large"]`))
	plain := keyed(arrow.Field{Type: ordered}, `["a", "a", "a"]`)
	dir, _ := wantLake(t, array.NewRecordBatch(plain.Schema(), []arrow.Array{sizes, plain.Column(1)}, 3), by("k"), SplitOptions{})
	for record, err := range open(t, Options{}, dir).Records(t.Context()) {
		if check(t, err); !array.Equal(record.Column(0).(*array.Dictionary).Dictionary(), sizes.(*array.Dictionary).Dictionary()) {
			t.Errorf("got %v", record.Column(0))
		}
	}
}

func TestMoreFoldersThanOnePassTakes(t *testing.T) {
	record := keyed(of("int64"), "[]")
	n := 2*output.MinMemory.FanOut(record.Schema()) + 10
	values := series(n, "%d")
	record = keyed(of("int64"), values[:len(values)-1]+","+values[1:])
	options := SplitOptions{Memory: MinMemory, MaxFolders: n}
	if _, m := wantLake(t, record, by("k"), options); len(m.Files) != n {
		t.Errorf("%d files for %d values", len(m.Files), n)
	}
	options.MaxFolders--
	_, err := Split(t.Context(), saved(t, ipcFile, record), by("bucket(1, row), truncate(1, k)"), filepath.Join(t.TempDir(), "out"), options)
	if wantError(t, err, "truncate(1, k)", "--max-folders"); !errors.Is(err, scheme.ErrLimit) {
		t.Errorf("%v is no ErrLimit", err)
	}
}

func TestALakeIsASplitLikeAnyOther(t *testing.T) {
	record, terms := keyed(of("int64"), "[1, 2, 1]"), by("k, bucket(1, row)")
	dir, m := wantLake(t, record, terms, SplitOptions{Format: Parquet})
	split := func(record arrow.RecordBatch, s scheme.Scheme, dir string) (*Manifest, error) {
		return Split(t.Context(), saved(t, ipcFile, record), s, dir, SplitOptions{Overwrite: true})
	}

	t.Run("a folder within it has its types", func(t *testing.T) {
		if got, want := readRows(t, filepath.Join(dir, "k=2")), rowsOf(record)[1:2]; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
	t.Run("a second table", func(t *testing.T) {
		_, second := wantLake(t, keyed(of("float64"), "[2, 1]"), must(ReadScheme(dir)), SplitOptions{})
		if !slices.Equal(folderNames(second), folderNames(m)) {
			t.Errorf("got %q, want %q", folderNames(second), folderNames(m))
		}
	})
	t.Run("no rows", func(t *testing.T) { wantLake(t, keyed(of("int64"), "[]"), terms, SplitOptions{}) })
	t.Run("into an empty folder", func(t *testing.T) {
		empty := t.TempDir()
		if _, err := split(record, terms, empty); err != nil || len(readRows(t, empty)) != 3 {
			t.Error(err)
		}
	})
	t.Run("overwriting", func(t *testing.T) {
		stray := saveBytes(t, filepath.Join(dir, "k=1", "notes"), nil)
		_, err := split(record, terms, dir)
		wantError(t, err, `"k=1/notes"`)
		check(t, os.Remove(stray))
		_, err = Split(t.Context(), open(t, Options{}, dir), terms, dir, SplitOptions{Overwrite: true})
		wantError(t, err, "is an input")
		_, err = split(keyed(of("int64"), "[3]"), terms, dir)
		if check(t, err); !slices.Equal(listing(dir), []string{"_cleave.json", "k=3"}) {
			t.Errorf("it holds %q", listing(dir))
		}
	})
}

func TestVerifyFindsWhatIsAmissInFolders(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"k_trunc=0", "k_trunc=20", "it belongs beneath k_trunc=0"},
		{"k=11", "k=12", "misplaced"},
	} {
		dir, m := wantLake(t, keyed(of("int64"), "[1, 11]"), by("truncate(10, k), k"), SplitOptions{})
		old := m.Files[slices.IndexFunc(m.Files, func(p Part) bool { return strings.Contains(p.Name, c.from) })].Name
		moved, path := strings.Replace(old, c.from, c.to, 1), filepath.Join(dir, "_cleave.json")
		saveBytes(t, filepath.Join(dir, moved), must(os.ReadFile(filepath.Join(dir, old))))
		saveBytes(t, path, []byte(strings.Replace(string(must(os.ReadFile(path))), strconv.Quote(old), strconv.Quote(moved), 1)))
		_, problems, err := Verify(t.Context(), dir, nil, 0)
		if got := fmt.Sprint(problems); err != nil || !strings.Contains(got, c.want) || !strings.Contains(got, c.from+" it is not in the manifest") {
			t.Errorf("got %v and %v, want %q", problems, err, c.want)
		}
	}
}

func TestTurnsBesideValuesVerify(t *testing.T) {
	for _, layout := range []Layout{Folders, Flat} {
		terms := append(by("k"), scheme.RoundRobin{Partitions: 2})
		wantLake(t, keyed(of("int64"), "[1, 1, 1, 2, 2]"), terms, SplitOptions{Layout: layout})
	}
}
