package dataset

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/dataset/internal/manifest"
	"github.com/cleave-go/cleave/dataset/internal/unify"
	"github.com/cleave-go/cleave/internal/cmdinput"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/scheme/placement"
)

// composedWith puts a term on the column "k" of [keyed] between two on its column "row".
func composedWith(term scheme.Scheme) scheme.Composed {
	return scheme.Composed{
		scheme.Hash{Keys: []string{"row"}, Partitions: 2},
		term,
		scheme.Hash{Keys: []string{"row"}, Partitions: 2, Like: scheme.Picodata},
	}
}

// wantTerms checks that a split and a route give each row the labels that the terms give it alone.
func wantTerms(t *testing.T, in *Input, s scheme.Scheme, format Format, alone ...string) (dir string) {
	t.Helper()
	dir, labels := splitRows(t, in, s, format)
	plan := cmdinput.Of(in).Report().Plan
	for k, want := range alone {
		var got []scheme.Label
		for _, text := range strings.Fields(strings.Trim(labels, "[]")) {
			got = append(got, plan.Values(scheme.Label(must(strconv.ParseInt(text, 10, 64))))[k])
		}
		if fmt.Sprint(got) != want {
			t.Errorf("into %s, term %d gives %v, but alone %s", format, k, got, want)
		}
	}
	if format == Arrow && routeRows(t, in, s) != labels {
		t.Errorf("route gives %s, and split %s", routeRows(t, in, s), labels)
	}
	return dir
}

// eachAlone returns the labels of the rows under each term.
func eachAlone(t *testing.T, in *Input, terms scheme.Composed, format Format) (labels []string) {
	t.Helper()
	for _, term := range terms {
		_, alone := splitRows(t, in, term, format)
		labels = append(labels, alone)
	}
	return labels
}

func TestEachTermPlacesItsKeysAsItDoesAlone(t *testing.T) {
	const days = "[0, null, -141428, -141429, -171595, -171597, -354225, -354280, -719164, -800000]"
	byDay := scheme.Time{Key: "k", Period: scheme.Day}
	for i, c := range []struct {
		term   scheme.Scheme
		record arrow.RecordBatch
	}{
		{hashK(scheme.Spark), keyed(of("date32"), days, sparkVersion, "2.4.8")},
		{hashK(scheme.CuDF), keyed(of("decimal128(9,2)"), series(12, `"%d.25"`))},
		{new(hashK(scheme.Spark)), keyed(of("duration[ns]"), series(12, "%d"))},
		{hashK(scheme.Spark), keyed(of("duration[s]"), series(12, "%d"))},
		{hashK(scheme.CuDFLegacy), keyed(of("decimal64(9,2)"), series(12, `"%d.25"`))},
		{hashK(scheme.CuDF), keyed(of("timestamp[s]"), series(12, "1%d"))},
		{hashK(scheme.Iceberg), keyed(of("date32"), days, sparkVersion, "2.4.8")},
		{byDay, keyed(of("date32"), days, sparkVersion, "2.4.8")},
	} {
		if testing.Short() && i > 1 {
			break
		}
		for _, form := range [][2]any{{parquetFile, Arrow}, {parquetFile, Parquet}, {ipcFile, Parquet}} {
			t.Run(fmt.Sprint(i, form), func(t *testing.T) {
				in, s, format := saved(t, form[0].(container), c.record), composedWith(c.term), form[1].(Format)
				alone := eachAlone(t, in, s, format)
				dir := wantTerms(t, in, &s, format, alone...)
				if format == Parquet { // the files must store each key so that its system reads what was placed
					for _, part := range must(ReadManifest(dir)).Files {
						got := routeRows(t, open(t, Options{}, filepath.Join(dir, part.Name)), s)
						if slices.ContainsFunc(strings.Fields(strings.Trim(got, "[]")), func(l string) bool { return l != part.Label().String() }) {
							t.Errorf("the rows of %s belong in %s", part.Name, got)
						}
					}
				}
			})
		}
	}
}

func TestAMappedCompositionPlacesItsKeysAlike(t *testing.T) {
	in, s := saved(t, parquetFile, keyed(of("decimal128(9,2)"), series(12, `"%d.25"`))), composedWith(hashK(scheme.CuDF))
	ownWorkers := make([]placement.Worker, 2*7*2)
	for id := range ownWorkers {
		ownWorkers[id] = placement.Worker(id)
	}
	wantPlaces(t, in, &scheme.Mapped{Scheme: s, Mapping: must(placement.New(ownWorkers))}, routeRows(t, in, s))
}

func TestTermsThatReadOneColumnDifferentlyAreRefused(t *testing.T) {
	byDay, old := scheme.Time{Key: "k", Period: scheme.Day}, []string{sparkVersion, "2.4.8"}
	sparkRange := &scheme.Range{
		Keys: []scheme.SortKey{{Column: "k"}}, UpperInclusive: true,
		Boundaries: must(scheme.BoundariesOf([]arrow.DataType{arrow.FixedWidthTypes.Date32}, []any{arrow.Date32(0)})),
	}
	const collated = `{"fields":[{"name":"k","type":"string","metadata":{"__COLLATIONS" : {"k":"spark.UTF8_LCASE"}}}]}`
	noted := func(members string) string {
		return strings.Replace(collated, `"metadata":{`, `"metadata":{`+members+",", 1)
	}
	for _, c := range []struct {
		scheme scheme.Composed
		record arrow.RecordBatch
		want   string
	}{
		{scheme.Composed{hashK(scheme.Spark), hashK("")}, keyed(of("duration[s]"), "[1]"), "taken for int64, and another as duration[s]"},
		{scheme.Composed{hashK(scheme.Spark), hashK(scheme.CuDF)}, keyed(of("decimal128(9,2)"), `["1"]`), "another as decimal32(9,2)"},
		{scheme.Composed{byDay, hashK(scheme.Spark)}, keyed(of("date32"), "[-141428]", old...), "a date before 1582-10-15"},
		{scheme.Composed{hashK(scheme.Spark), byDay}, keyed(of("date32"), "[-141428]", old...), "a date before 1582-10-15"},
		{composedWith(sparkRange), keyed(of("date32"), "[-141428]", old...), "a date before 1582-10-15"},
		{composedWith(hashK(scheme.Spark)), keyed(of("utf8"), `["a"]`, unify.SparkSchemaKey, collated), "a collation"},
		{composedWith(hashK(scheme.Spark)), keyed(of("utf8"), `["a"]`, unify.SparkSchemaKey, noted(`"a":1,"a":2`)), "a collation"},
		{composedWith(hashK(scheme.Spark)), keyed(of("utf8"), `["a"]`, unify.SparkSchemaKey, noted(`"comment":"\ud83d"`)), "a collation"},
	} {
		in := saved(t, parquetFile, c.record)
		_, err := Split(t.Context(), in, c.scheme, filepath.Join(t.TempDir(), "out"), SplitOptions{})
		wantError(t, err, `"k"`, c.want)
		wantError(t, RouteStream(t.Context(), in, c.scheme, io.Discard, nil), `"k"`, c.want)
	}

	// On later dates the two calendars agree.
	in, s := saved(t, parquetFile, keyed(of("date32"), "[-141427, 0, 5]", old...)), scheme.Composed{byDay, hashK(scheme.Spark)}
	wantTerms(t, in, s, Arrow, eachAlone(t, in, s, Arrow)...)
}

func TestASecondTableMeetsAComposedSplit(t *testing.T) {
	inTurn := scheme.RoundRobin{Partitions: 2}
	for i, c := range []struct {
		scheme                                   scheme.Composed
		first, second, firstValues, secondValues string
	}{
		{composedWith(hashK(scheme.Spark)), "int64", "int32", "%d", "%d"},
		{scheme.Composed{inTurn, hashK(scheme.Spark)}, "int64", "int32", "%d", "%d"}, // which has no fingerprint
		{composedWith(hashK(scheme.Spark)), "duration[ms]", "duration[s]", "1%d000", "1%d"},
		{composedWith(hashK(scheme.CuDF)), "decimal128(9,2)", "decimal128(20,1)", `"%d"`, `"%d"`},
		{scheme.Composed{scheme.Time{Key: "k", Period: scheme.Day}, hashK(scheme.CuDF)}, "timestamp[us]", "timestamp[s]", "1%d000000", "1%d"},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			first := saved(t, parquetFile, keyed(of(c.first), series(12, c.firstValues)))
			second := saved(t, ipcFile, keyed(of(c.second), series(12, c.secondValues)))
			alone := eachAlone(t, first, c.scheme, Parquet)
			s := must(ReadScheme(wantTerms(t, first, c.scheme, Parquet, alone...)))
			wantTerms(t, second, s, Parquet, alone...)
			wantTerms(t, second, s, Arrow, alone...)
			if _, err := s.Bind(second.Schema()); !errors.Is(err, scheme.ErrType) {
				t.Errorf("binding the keys as they are gives %v", err)
			}
		})
	}
}

func TestAnEarlierSplitCanBeATerm(t *testing.T) {
	dir, want := splitRows(t, saved(t, parquetFile, keyed(of("duration[ms]"), series(12, "1%d000"))), hashK(scheme.Spark), "")
	second := saved(t, parquetFile, keyed(of("duration[s]"), series(12, "1%d")))
	wantTerms(t, second, scheme.Composed{must(ReadScheme(dir)), scheme.RoundRobin{Partitions: 2}}, Arrow, want)
}

func TestVerifyChecksTheKeysOfAComposedSplit(t *testing.T) {
	byK, inTurn := scheme.Hash{Keys: []string{"k"}, Partitions: 2}, scheme.RoundRobin{Partitions: 3}
	for name, s := range map[string]scheme.Scheme{
		"keys":             composedWith(byK),
		"positions last":   scheme.Composed{byK, inTurn},
		"positions first":  scheme.Composed{inTurn, byK},
		"sparse":           scheme.Composed{scheme.Time{Key: "k", Period: scheme.Month}, inTurn},
		"mapped positions": scheme.Mapped{Scheme: scheme.Composed{byK, inTurn}, Mapping: must(placement.New([]placement.Worker{4, 4, 5, 6, 7, 7}))},
	} {
		dir, _ := splitRows(t, saved(t, ipcFile, keyed(of("date32"), series(50, "%d"))), s, "")
		m := must(manifest.Read(dir))
		first, last := &m.Files[0], m.Files[len(m.Files)-1]
		saveBytes(t, filepath.Join(dir, first.Name), must(os.ReadFile(filepath.Join(dir, last.Name))))
		m.Rows += last.Rows - first.Rows
		first.Rows, first.Bytes, first.XXH64 = last.Rows, last.Bytes, last.XXH64
		check(t, m.Write(dir))
		_, problems, err := Verify(t.Context(), dir, nil, 0)
		if err != nil || len(problems) != 1 || !strings.Contains(problems[0].Cause, "row 0 is misplaced") {
			t.Errorf("%s: got %v and %v", name, problems, err)
		}
	}
}

func TestAComposedSplitNamesItsFilesByLabel(t *testing.T) {
	path := save(t, filepath.Join(t.TempDir(), "in"), parquetFile, keyed(of("int64"), series(20, "%d")))
	for _, partitions := range []int{2, 5000} { // the second takes two passes
		s := scheme.Composed{hashK(scheme.Spark), scheme.Hash{Keys: []string{"row"}, Partitions: partitions}}
		_, m := wantSplit(t, path, s, SplitOptions{})
		for _, part := range m.Files {
			if want := fmt.Sprintf("part-%05d.parquet", part.Label()); part.Name != want {
				t.Errorf("got %s, want %s", part.Name, want)
			}
		}
		if want := map[string]string{"k": "int64", "row": "int64"}; !maps.Equal(m.KeyTypes, want) {
			t.Errorf("the keys are %v", m.KeyTypes)
		}
	}
}
