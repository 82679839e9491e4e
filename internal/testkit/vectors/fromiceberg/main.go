// Command fromiceberg prints testdata/iceberg_transforms.jsonl: what Iceberg's own Go library makes of seeded random values,
// under every transform that it allows for each type. It is a module of its own, so that users never depend on that.
//
//	go run -C internal/testkit/vectors/fromiceberg . >testdata/iceberg_transforms.jsonl
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"math"
	"math/big"
	"math/rand/v2"
	"os"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
)

const rows = 40

var random = rand.New(rand.NewPCG(14, 0))

// A source is an Iceberg type, its name in a vector, and a maker of its value for a row.
type source struct {
	iceberg iceberg.Type
	name    string
	value   func(row int) iceberg.Literal
}

func main() {
	out := json.NewEncoder(os.Stdout)
	for _, s := range sources() {
		for _, name := range []string{
			"identity", "void", "year", "month", "day", "hour", "bucket[16]", "bucket[2147483647]",
			"truncate[1]", "truncate[3]", "truncate[10]", "truncate[64]", "truncate[1000000007]",
		} {
			transform, err := iceberg.ParseTransform(name)
			if err != nil {
				log.Fatal(err)
			}
			if !transform.CanTransform(s.iceberg) {
				continue
			}
			values, results := []any{nil}, []any{spell(transform.Apply(iceberg.Optional[iceberg.Literal]{}))}
			for row := range rows {
				value := iceberg.Optional[iceberg.Literal]{Val: s.value(row), Valid: true}
				values, results = append(values, spell(value)), append(results, spell(transform.Apply(value)))
			}
			err = out.Encode(map[string]any{
				"transform": name, "type": s.name, "iceberg_type": s.iceberg.String(), "values": values, "results": results,
				"source": "upstream-run: iceberg-go v0.7.0",
			})
			if err != nil {
				log.Fatal(err)
			}
		}
	}
}

func sources() []source {
	p := iceberg.PrimitiveTypes
	micros := func(row int) iceberg.Literal { return iceberg.TimestampLiteral(integer(row, 62)) } // whose hours fit 32 bits
	nanos := func(row int) iceberg.Literal { return iceberg.TimestampNsLiteral(integer(row, 64)) }
	return []source{
		{p.Bool, "bool", func(row int) iceberg.Literal { return iceberg.BoolLiteral(row%2 == 0) }},
		{p.Int32, "int32", func(row int) iceberg.Literal { return iceberg.Int32Literal(integer(row, 32)) }},
		{p.Int64, "int64", func(row int) iceberg.Literal { return iceberg.Int64Literal(integer(row, 64)) }},
		{p.Float32, "float32", func(row int) iceberg.Literal { return iceberg.Float32Literal(float(row)) }},
		{p.Float64, "float64", func(row int) iceberg.Literal { return iceberg.Float64Literal(float(row)) }},
		{p.Date, "date32", func(row int) iceberg.Literal { return iceberg.DateLiteral(integer(row, 24)) }},
		{p.Time, "time64[us]", func(int) iceberg.Literal { return iceberg.TimeLiteral(random.Int64N(86_400e6)) }},
		{p.Timestamp, "timestamp[us]", micros},
		{p.TimestampTz, "timestamp[us,UTC]", micros},
		{p.TimestampNs, "timestamp[ns]", nanos},
		{p.String, "utf8", text},
		{p.Binary, "binary", func(int) iceberg.Literal { return iceberg.BinaryLiteral(noise(random.IntN(14))) }},
		{p.UUID, "uuid", func(int) iceberg.Literal { return iceberg.UUIDLiteral(uuid.UUID(noise(16))) }},
		{iceberg.FixedTypeOf(5), "fixed_size_binary[5]", func(int) iceberg.Literal { return iceberg.FixedLiteral(noise(5)) }},
		decimals(9, 2), decimals(18, 0), decimals(38, 10),
	}
}

// integer starts with the least and the greatest that have so many bits and with those around 0, and goes on at any magnitude.
func integer(row, bits int) int64 {
	least := int64(-1) << (bits - 1)
	if edges := []int64{least, least + 1, least + 9, ^least, -1, 0, 1}; row < len(edges) {
		return edges[row]
	}
	return int64(random.Uint64()) >> (64 - bits) >> random.IntN(bits/2+row%2*bits/2)
}

func float(row int) float64 {
	if edges := []float64{0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), math.NaN()}; row < len(edges) {
		return edges[row]
	}
	return random.NormFloat64() * 1e6
}

// text has code points of each length, and a combining mark. Every other is ASCII.
func text(row int) iceberg.Literal {
	letters := []rune("ab /\u00e9\u0301\u4e2d\U0001F4B0")
	value := make([]rune, random.IntN(13)+row/38*60)
	for i := range value {
		value[i] = letters[random.IntN(4+row%2*4)]
	}
	return iceberg.StringLiteral(string(value))
}

func noise(size int) []byte {
	value := make([]byte, size)
	for i := range value {
		value[i] = byte(random.Uint32())
	}
	return value
}

func decimals(precision, scale int) source {
	return source{iceberg.DecimalTypeOf(precision, scale), fmt.Sprintf("decimal128(%d,%d)", precision, scale), func(row int) iceberg.Literal {
		digits := 1 + random.IntN(precision)
		unscaled := new(big.Int).SetBytes(noise(20))
		if row < 2 { // all nines
			digits, unscaled = precision, big.NewInt(-1)
		}
		if unscaled.Mod(unscaled, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(digits)), nil)); row%2 == 0 {
			unscaled.Neg(unscaled)
		}
		return iceberg.DecimalLiteral{Val: decimal128.FromBigInt(unscaled), Scale: scale}
	}}
}

// spell writes a value as package vectors reads it.
func spell(value iceberg.Optional[iceberg.Literal]) any {
	if !value.Valid {
		return nil
	}
	switch v := value.Val.Any().(type) {
	case bool, string:
		return v
	case float32:
		return fmt.Sprint(math.Float32bits(v))
	case float64:
		return fmt.Sprint(math.Float64bits(v))
	case []byte:
		return fmt.Sprintf("%x", v)
	case uuid.UUID:
		return v.String()
	case iceberg.Decimal:
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(v.Scale)), nil)
		return new(big.Rat).SetFrac(v.Val.BigInt(), unit).FloatString(v.Scale)
	default:
		return fmt.Sprintf("%d", v)
	}
}
