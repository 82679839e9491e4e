package dataset

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cleave-go/cleave/dataset/internal/parquet"
	"github.com/cleave-go/cleave/dataset/internal/unify"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
)

var int96Key = arrow.Field{
	Type:     &arrow.TimestampType{Unit: arrow.Microsecond},
	Metadata: arrow.MetadataFrom(map[string]string{"cleave:parquet_type": "INT96"}),
}

// placesOf returns the partitions of keys that a system is handed as Arrow arrays.
func placesOf(t *testing.T, s scheme.Scheme, key arrow.Field, values string) string {
	t.Helper()
	return routeRows(t, saved(t, ipcFile, keyed(key, values)), s)
}

// wantPlaces checks the input's own rows, and those of a split into each format.
func wantPlaces(t *testing.T, in *Input, s scheme.Scheme, want string) (parquetSplit string) {
	t.Helper()
	if got := routeRows(t, in, s); got != want {
		t.Errorf("route gives %s, want %s", got, want)
	}
	for _, format := range []Format{Arrow, Parquet} {
		var got string
		if parquetSplit, got = splitRows(t, in, s, format); got != want {
			t.Errorf("a split into %s gives %s, want %s", format, got, want)
		}
	}
	return parquetSplit
}

// The types that are read come from cuDF's Parquet reader, and from Spark 4.1.
func TestKeysArePlacedAsTheirSystemReadsParquet(t *testing.T) {
	durations := arrow.Field{Type: arrow.ListOf(arrow.FixedWidthTypes.Duration_s)}
	longs := arrow.Field{Type: arrow.ListOf(arrow.PrimitiveTypes.Int64)}
	for i, c := range []struct {
		system         scheme.System
		stored, read   arrow.Field
		values, asRead string
	}{
		{scheme.CuDF, of("decimal128(9,2)"), of("decimal32(9,2)"), `"%d.25"`, `"%d.25"`},
		{scheme.CuDFLegacy, of("decimal128(18,2)"), of("decimal64(18,2)"), `"%d.25"`, `"%d.25"`},
		{scheme.CuDF, of("decimal256(19,2)"), of("decimal128(19,2)"), `"%d.25"`, `"%d.25"`},
		{scheme.CuDF, int96Key, of("timestamp[ns]"), "1%d", "1%d000"},
		{scheme.CuDF, of("timestamp[s]"), of("timestamp[ms]"), "1%d", "1%d000"},
		{scheme.CuDF, of("duration[s]"), of("duration[s]"), "1%d", "1%d"},
		{scheme.Spark, of("duration[s]"), of("int64"), "%d", "%d"},
		{scheme.Spark, of("duration[ms]"), of("int64"), "%d", "%d"},
		{scheme.Spark, of("duration[ns]"), of("int64"), "%d", "%d"},
		{scheme.Spark, durations, longs, "[%d, null]", "[%d, null]"},
		{scheme.Spark, of("date64"), of("date32"), `"19%02d-02-03"`, `"19%02d-02-03"`},
	} {
		if testing.Short() && i > 0 {
			break
		}
		t.Run(fmt.Sprint(c.system, c.stored.Type), func(t *testing.T) {
			s, record := hashK(c.system), keyed(c.stored, series(30, c.values))
			wantPlaces(t, saved(t, parquetFile, record), s, placesOf(t, s, c.read, series(30, c.asRead)))
		})
	}
}

func TestAParquetSplitOfArrowIsPlacedAsItsSystemReadsIt(t *testing.T) {
	for _, c := range []struct {
		system scheme.System
		key    string
	}{
		{scheme.Spark, "duration[ms]"},
		{scheme.CuDF, "timestamp[s]"},
		{scheme.CuDF, "decimal128(9,0)"},
		{scheme.CuDF, "decimal64(9,0)"},
	} {
		s := hashK(c.system)
		dir, _ := splitRows(t, saved(t, ipcFile, keyed(of(c.key), series(30, "%d"))), s, Parquet)
		for _, part := range must(ReadManifest(dir)).Files {
			got := routeRows(t, open(t, Options{}, filepath.Join(dir, part.Name)), s)
			if strings.Trim(got, fmt.Sprintf("[%s ]", part.Label())) != "" {
				t.Errorf("%+v: the rows of %s belong in %s", c, part.Name, got)
			}
		}
	}
}

func TestCuDFGoesByTheBytesOfADecimal(t *testing.T) {
	s, values := hashK(scheme.CuDF), series(30, `"%d.25"`)
	for bytes, read := range map[int]string{8: "decimal64(9,2)", 16: "decimal128(9,2)"} {
		record, out := keyed(of("decimal128(9,2)"), values), must(os.Create(filepath.Join(t.TempDir(), "in")))
		options := parquet.WriteOptions{Codec: "none", Threads: 1, DecimalBytes: map[int]int{0: bytes}}
		w := must(parquet.NewTemplate(record.Schema(), options)).NewWriter(out, newStash(t))
		check(t, w.Write(record))
		check(t, w.Close())
		check(t, out.Close())
		dir := wantPlaces(t, open(t, Options{}, out.Name()), s, placesOf(t, s, of(read), values))
		if got := routing.Of(must(open(t, Options{}, dir).bind(t, s))).Terms[0].Keys[0].Type.String(); got != read {
			t.Errorf("cuDF reads the split as %s, want %s", got, read)
		}
	}
}

const (
	sparkVersion = "org.apache.spark.version"
	oldDates     = "org.apache.spark.legacyDateTime"
	sparkZoneKey = "org.apache.spark.timeZone"
	oldInt96     = "org.apache.spark.legacyINT96"
)

// The rebased values are those of Spark 4.1's RebaseDateTime.
func TestSparkRebasesItsOldCalendar(t *testing.T) {
	const (
		days = "[0, null, -141427, -141428, -141429, -171595, -171596, -171597, -354225, -354226, -354227, -354280, " +
			"-646419, -719164, -719165, -800000, -2000000]"
		rebasedDays = "[0, null, -141427, -141438, -141439, -171605, -171605, -171606, -354230, -354231, -354232, -354285, " +
			"-646419, -719162, -719163, -799996, -1999971]"
		micros = "[-2208988800000001, null, -12219292800000000, -12219292800000001, -14825894395000000, " +
			"-14825807995000000, -62135769599999993, -69119999999993000]"
		rebasedMicros = "[-2208988800000001, null, -12219292800000000, -12220156800000001, -14826671995000000, " +
			"-14826671995000000, -62135596799999993, -69119654399993000]"
	)
	dates, utc := arrow.Field{Type: arrow.ListOf(arrow.FixedWidthTypes.Date32)}, of("timestamp[us,UTC]")
	for i, c := range []struct {
		key            arrow.Field
		values, asRead string
		metadata       []string
	}{
		{of("date32"), days, rebasedDays, []string{sparkVersion, "4.1.2", oldDates, ""}},
		{of("date32"), days, rebasedDays, []string{sparkVersion, "2.4.8"}},
		{of("date32"), days, days, []string{sparkVersion, "3.0.0", oldInt96, ""}},
		{dates, "[[1], " + days + "]", "[[1], " + rebasedDays + "]", []string{sparkVersion, "2.4.8"}},
		{utc, micros, rebasedMicros, []string{sparkVersion, "3.5.0", oldDates, "", sparkZoneKey, "UTC"}},
		{of("timestamp[us]"), micros, micros, []string{sparkVersion, "3.5.0", oldDates, "", sparkZoneKey, "UTC"}},
		{int96Key, micros, rebasedMicros, []string{sparkVersion, "3.5.0", oldInt96, "", sparkZoneKey, "UTC"}},
		{int96Key, micros, micros, []string{sparkVersion, "3.5.0", oldDates, "", sparkZoneKey, "UTC"}},
		{int96Key, "[-2208988800000000, 5]", "[-2208988800000000, 5]", []string{sparkVersion, "3.0.3"}},
	} {
		if testing.Short() && i > 0 {
			break
		}
		t.Run(fmt.Sprint(c.key.Type, c.metadata), func(t *testing.T) {
			s := scheme.Hash{Keys: []string{"k"}, Partitions: 1009, Like: scheme.Spark}
			wantPlaces(t, saved(t, parquetFile, keyed(c.key, c.values, c.metadata...)), s, placesOf(t, s, c.key, c.asRead))
		})
	}
}

func TestKeysThatSparkWouldChangeUnforeseeablyAreRefused(t *testing.T) {
	const collated = `{"type":"struct","fields":[{"name":"k","type":"string","nullable":true,` +
		`"metadata":{"__COLLATIONS":{"k":"spark.UTF8_LCASE"}}}]}`
	sparkRange := scheme.Range{
		Keys: []scheme.SortKey{{Column: "k"}}, UpperInclusive: true,
		Boundaries: must(scheme.BoundariesOf([]arrow.DataType{arrow.FixedWidthTypes.Date32}, []any{arrow.Date32(0)})),
	}
	for _, c := range []struct {
		scheme scheme.Scheme
		record arrow.RecordBatch
		want   string
	}{
		{hashK(scheme.Spark), keyed(int96Key, "[-2208988800000001]", sparkVersion, "3.0.3"), "a timestamp before 1900"},
		{sparkRange, keyed(of("date32"), "[-141428]", sparkVersion, "2.4.8"), "a date before 1582-10-15"},
		{hashK(scheme.Spark), keyed(of("utf8"), `["a"]`, sparkVersion, "4.1.2", unify.SparkSchemaKey, collated), "a collation"},
		{hashK(scheme.CuDF), keyed(int96Key, "[253402300799000000]"), "is not a value of timestamp[ns]"},
	} {
		_, err := Split(t.Context(), saved(t, parquetFile, c.record), c.scheme, filepath.Join(t.TempDir(), "out"), SplitOptions{})
		wantError(t, err, `"k"`, c.want)
	}
}

func TestAColumnThatTheOutputsFolderGivesIsLeftOut(t *testing.T) {
	table := filepath.Join(t.TempDir(), "table")
	save(t, filepath.Join(table, "day=1", "a"), parquetFile, keyed(of("int64"), series(30, "%d")))
	save(t, filepath.Join(table, "day=2", "a"), parquetFile, keyed(of("int64"), "[5]"))
	s, oneDay := scheme.Hash{Keys: []string{"day", "k"}, Partitions: 3}, filepath.Join(table, "day=1")
	split := func(from, name string) (string, error) {
		dir := filepath.Join(t.TempDir(), name)
		_, err := Split(t.Context(), open(t, Options{}, from), s, dir, SplitOptions{})
		return dir, err
	}
	for name, stored := range map[string]bool{"day=1": false, "day=1/batch=a": false, "Day=1": true, "month=1": true} {
		dir := must(split(oneDay, name))
		wantSound(t, dir)
		if got := open(t, Options{IgnoreFolders: true}, dir).Schema().HasField("day"); got != stored {
			t.Errorf("%s: that its files have the column is %v", name, got)
		}
		records := open(t, Options{}, dir).column(t, "day")
		for record, err := range records {
			if day := must(record, err).Column(0).(*array.Int32); day.Value(0) != 1 {
				t.Errorf("%s: the days are %v", name, day)
			}
		}
	}
	for name, from := range map[string]string{"day=1": table, "day=2": oneDay, "DAY=x": oneDay, "k=0": oneDay} {
		dir, err := split(from, name)
		if wantError(t, err, name, "would give that value to every row"); listing(filepath.Dir(dir)) != nil {
			t.Errorf("%v is left behind", listing(filepath.Dir(dir)))
		}
	}
}
