package dataset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/dataset/internal/manifest"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/scheme"
)

// keyed returns a record whose column "k" has values given in JSON, and whose column "row" numbers them.
func keyed(key arrow.Field, values string, metadata ...string) arrow.RecordBatch {
	k, _, err := array.FromJSON(memory.DefaultAllocator, key.Type, strings.NewReader(values))
	rows := array.NewInt64Builder(memory.DefaultAllocator)
	for row := range must(k, err).Len() {
		rows.Append(int64(row))
	}
	var names, texts []string
	for i := 0; i < len(metadata); i += 2 {
		names, texts = append(names, metadata[i]), append(texts, metadata[i+1])
	}
	key.Name, key.Nullable = "k", true
	schema := arrow.NewSchema([]arrow.Field{key, {Name: "row", Type: rows.Type()}}, new(arrow.NewMetadata(names, texts)))
	return array.NewRecordBatch(schema, []arrow.Array{k, rows.NewArray()}, int64(k.Len()))
}

func of(name string) arrow.Field { return arrow.Field{Type: arrowtype.Parse(name)} }

// series returns a JSON array of n values, each the format applied to its index.
func series(n int, format string) string {
	values := make([]string, n)
	for i := range values {
		values[i] = fmt.Sprintf(format, i)
	}
	return "[" + strings.Join(values, ",") + "]"
}

func hashK(like scheme.System) scheme.Hash {
	return scheme.Hash{Keys: []string{"k"}, Partitions: 7, Like: like}
}

func saved(t *testing.T, c container, record arrow.RecordBatch) *Input {
	t.Helper()
	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	t.Cleanup(func() { allocator.AssertSize(t, 0) })
	return open(t, Options{Allocator: allocator}, save(t, filepath.Join(t.TempDir(), "in"), c, record))
}

func wantSound(t *testing.T, dir string) {
	t.Helper()
	if _, problems, err := Verify(t.Context(), dir, nil, 0); err != nil || problems != nil {
		t.Errorf("verifying gives %v and %v", problems, err)
	}
}

// splitRows splits an input of [keyed], verifies the result, and returns its folder and the partition of each row.
func splitRows(t *testing.T, in *Input, s scheme.Scheme, format Format) (dir string, partitions string) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "out")
	m := must(Split(t.Context(), in, s, dir, SplitOptions{Format: format}))
	wantSound(t, dir)
	labels := make([]scheme.Label, m.Rows)
	for _, part := range m.Files {
		written := open(t, Options{}, filepath.Join(dir, part.Name))
		if got, want := manifest.KeyTypeOf(written.Schema().Field(0), nil), manifest.KeyTypeOf(in.Schema().Field(0), nil); !got.Equal(want) ||
			written.Schema().NumFields() != 2 || got.Name != "k" {
			t.Errorf("the files have %s, want k as %s and one more column", written.Schema(), want)
		}
		for record, err := range written.Records(t.Context()) {
			for _, row := range must(record, err).Column(1).(*array.Int64).Values() {
				labels[row] = part.Label()
			}
		}
	}
	return dir, fmt.Sprint(labels)
}

func routeRows(t *testing.T, in *Input, s scheme.Scheme) string {
	t.Helper()
	var out bytes.Buffer
	check(t, RouteStream(t.Context(), in, s, &out, nil))
	var labels []int64
	for r := must(ipc.NewReader(&out)); r.Next(); {
		labels = append(labels, r.RecordBatch().Column(2).(*array.Int64).Values()...)
	}
	return fmt.Sprint(labels)
}

// forgetKeys leaves a manifest as the first release wrote it.
func forgetKeys(t *testing.T, dir string) {
	t.Helper()
	m := must(manifest.Read(dir))
	m.Keys = nil
	check(t, m.Write(dir))
}

func TestASecondTableMeetsTheFirst(t *testing.T) {
	type side struct {
		key    arrow.Field
		format string
	}
	pair := func(a, b string) arrow.Field {
		return arrow.Field{Type: arrow.StructOf(
			arrow.Field{Name: "a", Type: arrowtype.Parse(a), Nullable: true},
			arrow.Field{Name: "b", Type: arrow.ListOf(arrowtype.Parse(b)), Nullable: true})}
	}
	coded := arrow.Field{Type: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.PrimitiveTypes.Int32}}
	byRange := scheme.Range{
		Keys:       []scheme.SortKey{{Column: "k"}},
		Boundaries: must(scheme.BoundariesOf([]arrow.DataType{arrow.PrimitiveTypes.Int64}, []any{10}, []any{1000})),
	}
	twice := scheme.Hash{Keys: []string{"k", "k"}, Partitions: 7, Like: scheme.Spark}
	for i, c := range []struct {
		scheme        scheme.Scheme
		first, second side
	}{
		{hashK(scheme.Spark), side{of("int64"), "%d"}, side{of("int32"), "%d"}},
		{hashK(scheme.Spark), side{of("int64"), "%d"}, side{of("float64"), "%d.0"}},
		{hashK(scheme.Spark), side{of("int32"), "%d"}, side{of("uint64"), "%d"}},
		{hashK(scheme.Spark), side{of("int64"), "%d"}, side{coded, "%d"}},
		{hashK(scheme.Spark), side{of("decimal128(20,2)"), `"%d"`}, side{of("decimal128(9,1)"), `"%d"`}},
		{hashK(scheme.Spark), side{of("duration[ms]"), "1%d000"}, side{of("duration[s]"), "1%d"}},
		{hashK(scheme.Spark), side{pair("int64", "int32"), `{"a":%d,"b":[%[1]d,null]}`}, side{pair("int8", "float64"), `{"a":%d,"b":[%[1]d,null]}`}},
		{twice, side{of("int64"), "%d"}, side{of("int32"), "%d"}},
		{hashK(""), side{of("int64"), "%d"}, side{of("float32"), "%d"}},
		{hashK(""), side{of("float64"), "%d"}, side{of("decimal128(9,2)"), `"%d"`}},
		{hashK(scheme.CuDF), side{of("timestamp[us]"), "1%d000"}, side{of("timestamp[ms]"), "1%d"}},
		{hashK(scheme.Kafka), side{of("int32"), "%d"}, side{of("int8"), "%d"}},
		{hashK(scheme.RisingWave), side{of("int16"), "%d"}, side{of("int64"), "%d"}},
		{byRange, side{of("int64"), "%d"}, side{of("int8"), "%d"}},
	} {
		if testing.Short() && i > 1 {
			break
		}
		t.Run(fmt.Sprint(i, c.second.key.Type), func(t *testing.T) {
			first, second := keyed(c.first.key, series(40, c.first.format)), keyed(c.second.key, series(40, c.second.format))
			dir, want := splitRows(t, saved(t, parquetFile, first), c.scheme, "")
			for _, age := range []string{"new", "old"} {
				s, in := must(ReadScheme(dir)), saved(t, ipcFile, second)
				other, got := splitRows(t, in, s, "")
				if routed := routeRows(t, in, s); got != want || routed != want {
					t.Errorf("by the %s manifest, split gives %s and route %s, want %s", age, got, routed, want)
				}
				if a, b := must(ReadManifest(dir)).Fingerprint, must(ReadManifest(other)).Fingerprint; a != b {
					t.Errorf("by the %s manifest, the fingerprints are %s and %s", age, a, b)
				}
				if _, err := s.Bind(in.Schema()); !errors.Is(err, scheme.ErrType) {
					t.Errorf("by the %s manifest, binding the keys as they are gives %v", age, err)
				}
				if c.first.key.Type.ID() == arrow.DURATION { // which the first release placed otherwise
					break
				}
				forgetKeys(t, dir)
			}
		})
	}
}

func TestKeysThatMeetAsTheyAreKeepTheirRange(t *testing.T) {
	byRange := scheme.Range{
		Keys:       []scheme.SortKey{{Column: "k"}},
		Boundaries: must(scheme.BoundariesOf([]arrow.DataType{arrow.PrimitiveTypes.Int64}, []any{1})),
	}
	for _, c := range []struct {
		scheme         scheme.Scheme
		second, values string
	}{
		{hashK(""), "int64", "[1, 9000000000]"},
		{hashK(scheme.Iceberg), "int64", "[1, 9000000000]"},
		{byRange, "float64", "[1, 0.5]"},
	} {
		dir, _ := splitRows(t, saved(t, ipcFile, keyed(of("int32"), "[1]")), c.scheme, "")
		in, s := saved(t, ipcFile, keyed(of(c.second), c.values)), must(ReadScheme(dir))
		if got, want := routeRows(t, in, s), routeRows(t, in, c.scheme); got != want {
			t.Errorf("%v: got %s, want %s", c.scheme, got, want)
		}
		must(s.Bind(in.Schema()))
	}
}

func TestKeysThatCannotMeetAreRefused(t *testing.T) {
	pair := func(a, b string) arrow.Field {
		return arrow.Field{Type: arrow.StructOf(
			arrow.Field{Name: a, Type: arrow.PrimitiveTypes.Int64}, arrow.Field{Name: b, Type: arrow.PrimitiveTypes.Int64})}
	}
	for _, c := range []struct {
		first, second arrow.Field
		values, want  string
	}{
		{of("int64"), of("float64"), "[1, null, 0.5]", `"k", row 2: cannot place the key: 0.5 is not a value of int64`},
		{of("int32"), of("int64"), "[9000000000]", "9000000000 is not a value of int32"},
		{of("float64"), of("int64"), "[9007199254740993]", "is not a value of float64"},
		{of("int64"), of("utf8"), `["7"]`, `"k" is utf8, but is int64 in`},
		{of("date32"), of("timestamp[us]"), "[0]", "is timestamp[us], but is date32"},
		{pair("a", "b"), pair("b", "a"), `[{"a": 1, "b": 2}]`, "is struct<b: int64, a: int64>, but is struct<a: int64, b: int64>"},
		{of("int64"), pair("a", "b"), `[{"a": 1, "b": 2}]`, "but is int64"},
	} {
		dir, _ := splitRows(t, saved(t, ipcFile, keyed(c.first, "[null]")), hashK(scheme.Spark), "")
		out := filepath.Join(t.TempDir(), "out")
		_, err := Split(t.Context(), saved(t, ipcFile, keyed(c.second, c.values)), must(ReadScheme(dir)), out, SplitOptions{})
		if wantError(t, err, c.want); listing(filepath.Dir(out)) != nil {
			t.Errorf("%v is left behind", listing(filepath.Dir(out)))
		}
	}
}

func TestAnOldManifestAloneGoesByItsFingerprint(t *testing.T) {
	first := saved(t, ipcFile, keyed(of("int64"), series(20, "%d")))
	dir, want := splitRows(t, first, hashK(scheme.Spark), "")
	forgetKeys(t, dir)
	wantSound(t, dir)
	s := must(ReadScheme(saveBytes(t, filepath.Join(t.TempDir(), "copy.json"), must(os.ReadFile(filepath.Join(dir, manifest.Name))))))
	if got := routeRows(t, first, s); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	_, err := saved(t, ipcFile, keyed(of("int32"), "[1]")).bind(t, s)
	wantError(t, err, "copy.json", "does not record their types")
}

func TestTheManifestRecordsKeyTypes(t *testing.T) {
	key := arrow.Field{Type: arrow.StructOf(
		arrow.Field{Name: "waits", Type: arrow.ListOf(arrow.FixedWidthTypes.Duration_ms)},
		arrow.Field{Name: "name", Type: arrow.BinaryTypes.StringView})}
	dir, _ := splitRows(t, saved(t, ipcFile, keyed(key, `[{"waits": [1], "name": "a"}]`)), hashK(scheme.Spark), Parquet)
	m := must(manifest.Read(dir))
	const want = `[{"name":"k","type":"struct","items":[{"name":"waits","type":"list","items":` +
		`[{"type":"duration[ms]","as_integer":true}]},{"name":"name","type":"utf8"}]}]`
	if got := string(must(json.Marshal(m.Keys))); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	m.Keys[0].Items[0].Items[0].AsInteger = false
	check(t, m.Write(dir))
	_, problems, err := Verify(t.Context(), dir, nil, 0)
	if got := fmt.Sprint(problems); err != nil || !strings.Contains(got, "its fingerprint is not that of") {
		t.Errorf("with other types, verifying gives %s and %v", got, err)
	}
}
