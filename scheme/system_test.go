package scheme_test

import (
	"math/big"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
)

// The vectors lack these types, but each system reads them as a type that the vectors have.
func TestTypesThatASystemReadsAsAnother(t *testing.T) {
	type systems = []scheme.System
	type key struct {
		dataType arrow.DataType
		value    any
	}
	fixed, naive := arrow.FixedWidthTypes, func(unit arrow.TimeUnit) arrow.DataType { return &arrow.TimestampType{Unit: unit} }
	second, milli := time.Unix(-86401, 0), time.UnixMilli(-86_400_001)
	clock, price := key{fixed.Time64us, arrow.Time64(3_000_000)}, big.NewRat(-12850, 100)
	scaling := systems{"", scheme.Spark, scheme.Iceberg, scheme.RisingWave, scheme.MongrelDB}
	zoned := append(systems{scheme.Picodata}, scaling...)
	byValue := systems{"", scheme.Spark, scheme.Iceberg, scheme.Picodata, scheme.RisingWave}
	cudf := systems{scheme.CuDF, scheme.CuDFLegacy}
	for _, c := range []struct {
		systems     systems
		other, read key
	}{
		{zoned, key{fixed.Timestamp_s, second}, key{instants, second}},
		{zoned, key{fixed.Timestamp_ms, milli}, key{instants, milli}},
		{scaling, key{naive(arrow.Second), second}, key{naive(arrow.Microsecond), second}},
		{scaling, key{naive(arrow.Millisecond), milli}, key{naive(arrow.Microsecond), milli}},
		{systems{scheme.RisingWave}, key{naive(arrow.Nanosecond), milli}, key{naive(arrow.Microsecond), milli}},
		{systems{"", scheme.Spark, scheme.RisingWave}, key{fixed.Time32s, arrow.Time32(3)}, clock},
		{systems{"", scheme.Spark, scheme.RisingWave}, key{fixed.Time32ms, arrow.Time32(3000)}, clock},
		{systems{scheme.RisingWave}, key{fixed.Time64ns, arrow.Time64(3_000_000_999)}, clock},
		{systems{""}, key{fixed.Duration_s, -time.Second}, key{int64s, -1_000_000_000}},
		{systems{scheme.Spark}, key{fixed.Duration_s, -time.Second}, key{int64s, -1_000_000}},
		{systems{""}, key{fixed.Date64, arrow.Date64(-86_400_001)}, key{fixed.Date32, arrow.Date32(-2)}},
		{systems{"", scheme.RisingWave}, key{fixed.Float16, -0x1p-24}, key{float32s, -0x1p-24}},
		{systems{scheme.Iceberg}, key{arrow.PrimitiveTypes.Uint32, 1<<32 - 1}, key{int64s, 1<<32 - 1}},
		{byValue, key{&arrow.Decimal32Type{Precision: 9, Scale: 2}, price}, key{decimal128(9, 2), price}},
		{byValue, key{&arrow.Decimal64Type{Precision: 18, Scale: 2}, price}, key{decimal128(18, 2), price}},
		{byValue, key{&arrow.Decimal256Type{Precision: 38, Scale: 2}, price}, key{decimal128(38, 2), price}},
		{cudf, key{&arrow.Decimal32Type{Precision: 9, Scale: 2}, price}, key{int32s, -12850}},
		{cudf, key{&arrow.Decimal64Type{Precision: 9, Scale: 2}, price}, key{int64s, -12850}},
		{cudf, key{fixed.Timestamp_s, second}, key{int64s, -86401}},
		{cudf, key{fixed.Duration_ms, -time.Second}, key{int64s, -1000}},
	} {
		for _, system := range c.systems {
			hash := func(k key) uint64 { return must(routing.Of(on(like(system, 1), k.dataType)[0]).Terms[0].Hash(k.value)) }
			if hash(c.other) != hash(c.read) {
				t.Errorf("%q does not hash %v as %v", system, c.other, c.read)
			}
		}
	}
}
