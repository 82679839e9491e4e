package scheme_test

import (
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/scheme"
)

// The hashes are from the mmh3 library.
func TestDefaultHashOfSingleKeys(t *testing.T) {
	type userID uint16
	type keys = []arrow.DataType
	pair := arrow.StructOf(schemaOf(int8s, texts).Fields()...)
	for _, c := range []struct {
		types  keys
		values []any
		hash   uint64
	}{
		{keys{int8s}, []any{1}, 1392991556},
		{keys{int64s}, []any{userID(1)}, 1392991556},
		{keys{uint64s}, []any{1.0}, 1392991556},
		{keys{arrow.FixedWidthTypes.Boolean}, []any{true}, 1392991556},
		{keys{texts}, []any{"a"}, 1009084850},
		{keys{binaries}, []any{[1]byte{'a'}}, 1009084850},
		{keys{pair}, []any{nil}, 2462723854},
		{keys{int64s, texts}, []any{1, "a"}, 2629730607},
		{keys{pair}, []any{[]any{1, "a"}}, 2629730607},
		{keys{decimal128(9, 2)}, []any{decimal.Decimal32(150)}, 1699481276},
		{keys{decimal128(38, 10)}, []any{big.NewRat(3, 2)}, 1699481276},
		{keys{float64s}, []any{math.Copysign(0, -1)}, 1669671676},
		{keys{instants}, []any{time.Unix(0, 0)}, 1669671676},
		{keys{arrow.FixedWidthTypes.Duration_ns}, []any{time.Nanosecond}, 1392991556},
		{keys{arrow.ListOf(int32s)}, []any{[]any{1, 2}}, 2290110165},
	} {
		plan := must(scheme.Hash{Keys: []string{"a", "b"}[:len(c.types)], Partitions: 256}.Bind(schemaOf(c.types...)))
		if hash, id := must(routing.Of(plan).Terms[0].Hash(c.values...)), must(plan.Route(c.values...)); hash != c.hash || uint64(id) != c.hash>>24 {
			t.Errorf("%v: the hash is %d and the partition %d", c, hash, id)
		}
	}
}

func TestCuDFWithASeed(t *testing.T) {
	for system, want := range map[scheme.System]uint64{
		scheme.CuDF:       4279022973, // from the documentation of hash_values
		scheme.CuDFLegacy: 42 ^ (4279022973+0x9E3779B9+42<<6+42>>2)%(1<<32),
	} {
		plan := must(with(like(system, 1), func(h *scheme.Hash) { h.Seed = 42 }).Bind(schemaOf(int64s)))
		if got := must(routing.Of(plan).Terms[0].Hash(10)); got != want {
			t.Errorf("%s: the hash is %d", system, got)
		}
	}
}

func TestValuesThatAColumnCannotHold(t *testing.T) {
	for _, c := range []struct {
		dataType arrow.DataType
		values   []any
	}{
		{int8s, []any{128}},
		{int8s, []any{0.5}},
		{int8s, []any{"1"}},
		{int8s, []any{true}},
		{int8s, nil},
		{int8s, []any{1, 2}},
		{uint64s, []any{-1}},
		{float32s, []any{0.1}},
		{texts, []any{1}},
		{int64s, []any{(*big.Int)(nil)}},
		{instants, []any{1}},
		{instants, []any{time.Unix(0, 1)}},
		{arrowgen.UUID, []any{"short"}},
		{arrow.ListOf(int8s), []any{1}},
		{arrow.ListOf(int8s), []any{[]any{"1"}}},
		{arrow.StructOf(), []any{[]any{1}}},
	} {
		_, err := must(like("", 4).Bind(schemaOf(c.dataType))).Route(c.values...)
		wantError(t, c, err, scheme.ErrType, "")
	}
}

func TestTypesThatEachSystemTakes(t *testing.T) {
	fixed := arrow.FixedWidthTypes
	systems := append([]scheme.System{""}, scheme.Systems()...)
	// A letter for each system that takes the type: default, cudf, legacy, spark, iceberg, kafka, picodata, risingwave
	// and mongreldb.
	for takers, types := range map[string][]arrow.DataType{
		"dclsikprm": {int32s, int64s, texts, arrow.BinaryTypes.LargeString, arrow.BinaryTypes.StringView},
		"dclsi.prm": {int8s, arrow.PrimitiveTypes.Uint32, fixed.Timestamp_s, instants},
		"dcls..prm": {uint64s},
		"dcls.kprm": {fixed.Boolean},
		"dcls.kpr.": {float32s, float64s},
		"d......r.": {fixed.Float16, fixed.Time64ns},
		"dclsi.pr.": {decimal128(38, 10), &arrow.Decimal32Type{Precision: 9}},
		"dclsi.p..": {decimal128(5, -2)},
		"d..sik.rm": {binaries, &arrow.FixedSizeBinaryType{ByteWidth: 16}},
		"d...ikprm": {arrowgen.UUID},
		"dclsi..r.": {fixed.Date32},
		"d..si..r.": {fixed.Time64us},
		"d..s...r.": {fixed.Time32s},
		"dclsi..rm": {&arrow.TimestampType{Unit: arrow.Microsecond}},
		"dcl.i.pr.": {fixed.Timestamp_ns},
		"dcls.....": {fixed.Duration_us},
		"dc.sikprm": {&arrow.DictionaryType{IndexType: int8s, ValueType: texts}},
		"d..s.....": {arrow.ListOf(int32s), arrow.StructOf(schemaOf(texts).Fields()...)},
		"d........": {fixed.Date64, &arrow.Decimal256Type{Precision: 76}, arrow.ListOf(fixed.Float16)},
		".........": {arrow.MapOf(texts, int8s), fixed.MonthInterval, arrow.ListOf(arrow.MapOf(texts, int8s)), &arrow.Decimal256Type{Precision: 76, Scale: 39}},
	} {
		for _, dataType := range types {
			for i, system := range systems {
				_, err := like(system, 4).Bind(schemaOf(dataType))
				if takers[i] == '.' {
					wantError(t, []any{system, dataType}, err, scheme.ErrType, `key column "a"`)
				} else if err != nil {
					t.Errorf("%s, %s: %v", system, dataType, err)
				}
			}
		}
	}
	_, err := like(scheme.Iceberg, 4).Bind(schemaOf(float64s))
	wantError(t, "the message", err, scheme.ErrType, "float64, which iceberg cannot place; it takes integers")
}

// A program that has not registered the extension reads a uuid as its storage, with the name in the field's metadata.
func TestAUUIDIsKnownByItsFieldToo(t *testing.T) {
	storage, id := &arrow.FixedSizeBinaryType{ByteWidth: 16}, []byte(strings.Repeat("\xAB", 16))
	named := arrow.NewSchema([]arrow.Field{
		{Name: "a", Type: storage, Metadata: arrow.NewMetadata([]string{"ARROW:extension:name"}, []string{"arrow.uuid"})},
	}, nil)
	bind := func(schema *arrow.Schema) *scheme.Plan { return must(like(scheme.Kafka, 4).Bind(schema)) }
	if must(routing.Of(bind(named)).Terms[0].Hash(id)) != must(routing.Of(bind(schemaOf(texts))).Terms[0].Hash("abababab-abab-abab-abab-abababababab")) {
		t.Error("it is not hashed as its text")
	}
	wantError(t, "bytes, then a uuid", routing.Of(bind(schemaOf(storage))).Accepts(named), scheme.ErrType, "uuid")
	wantError(t, "a uuid, then bytes", routing.Of(bind(named)).Accepts(schemaOf(storage)), scheme.ErrType, "uuid")
}

func TestTheEdgesOfWhatHasAPlace(t *testing.T) {
	number := func(text string) *big.Rat { v, _ := new(big.Rat).SetString(text); return v }
	nines := func(n int) string { return strings.Repeat("9", n) }
	fixed := arrow.FixedWidthTypes
	binaryFormat := with(like(scheme.Picodata, 4), func(h *scheme.Hash) { h.Picodata.BinaryDecimals = true })
	for _, c := range []struct {
		scheme      scheme.Scheme
		dataType    arrow.DataType
		last, first any // with a place, and without
	}{
		{like(scheme.Picodata, 4), uint64s, math.MaxInt64, uint64(1 << 63)},
		{like(scheme.MongrelDB, 4), uint64s, math.MaxInt64, uint64(1 << 63)},
		{like(scheme.Spark, 4), fixed.Timestamp_ms, arrow.Timestamp(-9223372036854775), arrow.Timestamp(-9223372036854776)},
		{like(scheme.Iceberg, 4), fixed.Timestamp_s, arrow.Timestamp(9223372036854), arrow.Timestamp(9223372036855)},
		{with(like(scheme.Spark, 4), func(h *scheme.Hash) { h.Precisions = map[string]int{"a": 3} }), decimal128(38, 0), -999, -1000},
		{like(scheme.Picodata, 4), decimal128(38, 0), number(nines(38)), number("1e38")},
		{binaryFormat, decimal128(38, -2), number(nines(26) + "00"), number("1e28")},
		{like(scheme.RisingWave, 4), decimal128(38, 0), number("79228162514264337593543950335"), number("79228162514264337593543950336")},
		{like(scheme.RisingWave, 4), decimal128(38, 2), number(nines(28) + ".99"), number("1e28")},
		{like(scheme.RisingWave, 4), fixed.Date32, arrow.Date32(95026236), arrow.Date32(95026237)},
		{like(scheme.RisingWave, 4), fixed.Time32s, arrow.Time32(86399), arrow.Time32(86400)},
		{like(scheme.RisingWave, 4), fixed.Time64ns, arrow.Time64(0), arrow.Time64(-1)},
		{with(like(scheme.RisingWave, 4), func(h *scheme.Hash) { h.Serial = true }), int64s, -1, nil},
		{scheme.Time{Key: "a", Period: scheme.Hour}, fixed.Timestamp_s, arrow.Timestamp(3600<<31 - 1), arrow.Timestamp(3600 << 31)},
	} {
		plan := must(c.scheme.Bind(schemaOf(c.dataType)))
		if _, err := plan.Locate(c.last); err != nil {
			t.Errorf("%+v: %v", c, err)
		}
		_, err := plan.Locate(c.first)
		wantError(t, c, err, scheme.ErrValue, `key column "a"`)
	}
}

func TestDefaultPartitionsNest(t *testing.T) {
	coarse, fine := must(like("", 7).Bind(schemaOf(int64s))), must(like("", 7*12).Bind(schemaOf(int64s)))
	keys := make([]any, 500)
	for i := range keys {
		keys[i] = i
	}
	if !slices.EqualFunc(routeEach(coarse, keys...), routeEach(fine, keys...), func(a, b uint32) bool { return a == b/12 }) {
		t.Error("a fine partition straddles two coarse ones")
	}
}
