package picodata_test

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/testkit/vectors"
	"github.com/cleave-go/cleave/scheme/picodata"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type vector struct {
	vectors.Vector
	Variant string
	Minutes int `json:"offset_minutes"`
}

// parameter returns column k as a client would bind it, and whether a client can know its bucket.
func (v vector) parameter(t *testing.T, k int) (oid picodata.OID, value any, known bool) {
	text, _ := v.Values[k].(string)
	if v.Values[k] == nil {
		return picodata.Integer, nil, false
	}
	switch dataType := vectors.Type(t, v.Types[k]).(type) {
	case *arrow.BooleanType:
		return picodata.Boolean, v.Values[k], true
	case *arrow.StringType:
		return picodata.Text, text, true
	case arrow.ExtensionType:
		return picodata.UUID, [16]byte(must(hex.DecodeString(strings.ReplaceAll(text, "-", "")))), true
	case *arrow.TimestampType:
		instant := arrow.Timestamp(must(strconv.ParseInt(text, 10, 64))).ToTime(dataType.Unit)
		return picodata.Datetime, instant.In(time.FixedZone("", 60*v.Minutes)), true
	case *arrow.Decimal128Type:
		if zeros := int(-dataType.Scale); zeros > 0 {
			return picodata.Decimal, fmt.Sprint(text[:len(text)-zeros], "E+", zeros), true
		}
		coefficient, _ := new(big.Int).SetString(strings.ReplaceAll(text, ".", ""), 10)
		return picodata.Decimal, text, dataType.Scale <= 28 && len(coefficient.Abs(coefficient).String()) <= 28
	case *arrow.Float32Type, *arrow.Float64Type:
		bits := must(strconv.ParseUint(text, 0, 64))
		f := math.Float64frombits(bits)
		if dataType.ID() == arrow.FLOAT32 {
			f = float64(math.Float32frombits(uint32(bits)))
		}
		subnormalOrInfinite := slices.Contains([]uint64{0, 0x7FF}, math.Float64bits(f)>>52&0x7FF) && !math.IsNaN(f)
		return picodata.Double, f, subnormalOrInfinite || math.Abs(f) >= 0x1p-52 && f >= -0x1p63 && f < 0x1p63
	default:
		return picodata.Integer, must(strconv.ParseInt(text, 10, 64)), true
	}
}

func TestVectors(t *testing.T) {
	all := slices.Concat(vectors.Load[vector](t, "picodata"), vectors.Load[vector](t, "picodata_variants"))
	computed := 0
	for _, v := range all {
		var key []picodata.KeyParameter
		parameters, known := make([]any, len(v.Types)), true
		for k := range v.Types { // bound in reverse
			oid, value, ok := v.parameter(t, k)
			key = append(key, picodata.KeyParameter{Index: len(v.Types) - k, Type: oid})
			parameters[len(v.Types)-k-1], known = value, known && ok
		}
		got, err := picodata.Bucket(key, parameters, v.Partitions, picodata.Options{
			TextDecimals: v.Variant == "decimal_text", TextDatetimes: true, LegacyDoubles: v.Variant == "double_25",
		})
		if known && (err != nil || int64(got) != v.Partition) || !known && !errors.Is(err, picodata.ErrNotComputable) {
			t.Errorf("%+v: bucket %d, %v", v, got, err)
		}
		if known {
			computed++
		}
	}
	if computed < len(all)*2/3 {
		t.Errorf("only %d of %d vectors have a bucket", computed, len(all))
	}
}

func bucketOf(oid picodata.OID, value any, options picodata.Options) (uint32, error) {
	return picodata.Bucket([]picodata.KeyParameter{{Index: 1, Type: oid}}, []any{value}, 3000, options)
}

func TestSpellingsOfOneValue(t *testing.T) {
	type id uint16
	instant := time.Unix(1_700_000_000, 5000).UTC()
	inUTC := must(bucketOf(picodata.Datetime, instant, picodata.Options{TextDatetimes: true}))
	for _, c := range []struct {
		oid    picodata.OID
		values []any
		want   uint32
	}{
		{picodata.Integer, []any{1, int8(1), id(1)}, 1934},
		{picodata.Double, []any{1.0, float32(1), 1}, 1934},
		{picodata.Decimal, []any{"1", "+01", "1.", "0.1e1", 1}, 2135},
		{picodata.Decimal, []any{"1.0", "10E-1"}, 712},
		{picodata.Decimal, []any{"100", "1E+2"}, 187},
		{picodata.Datetime, []any{instant.In(time.FixedZone("", 3600)), instant.Add(999)}, inUTC},
	} {
		for _, value := range c.values {
			if got, err := bucketOf(c.oid, value, picodata.Options{}); got != c.want {
				t.Errorf("%#v as type %d: bucket %d, %v; want %d", value, c.oid, got, err, c.want)
			}
		}
	}
}

func TestNotComputable(t *testing.T) {
	nines := strings.Repeat("9", 28)
	for oid, values := range map[picodata.OID][]any{
		17:                {[]byte{1}},
		picodata.Boolean:  {nil, 1},
		picodata.Integer:  {nil, "1", 1.0, true, uint64(1 << 63)},
		picodata.Text:     {1, []byte("a"), "\xFF"},
		picodata.Double:   {"1", math.NaN(), 1e-17, 1e300, 0x1p63, uint64(1 << 63), int64(1<<53 + 1)},
		picodata.Datetime: {arrow.Timestamp(0), "2024-01-01 00:00:00"},
		picodata.UUID:     {make([]byte, 15), "0123456789abcdef", []int{1}},
		picodata.Decimal: {
			1.5, "", ".", "e1", "NaN", "-Infinity", "1_0", nines + "9", nines + ".0", "0.0" + nines,
			"1E-29", "1E+38", "1E+999", "-0", "-0.00",
		},
	} {
		for _, value := range values {
			for _, options := range []picodata.Options{{}, {TextDecimals: true, TextDatetimes: true}} {
				if got, err := bucketOf(oid, value, options); !errors.Is(err, picodata.ErrNotComputable) {
					t.Errorf("%#v as type %d, %+v: bucket %d, %v", value, oid, options, got, err)
				}
			}
		}
	}
	for value, computable := range map[string]bool{nines: true, "-0." + nines: true, "1E+27": true, "1E+28": false} {
		if _, err := bucketOf(picodata.Decimal, value, picodata.Options{}); (err == nil) != computable {
			t.Errorf("%s in the binary format: %v", value, err)
		}
	}
	for _, c := range []struct{ keys, index, buckets int }{{0, 1, 10}, {1, 0, 10}, {1, 2, 10}, {1, 1, 0}, {1, 1, -1}} {
		key := slices.Repeat([]picodata.KeyParameter{{Index: c.index, Type: picodata.Integer}}, c.keys)
		if _, err := picodata.Bucket(key, []any{1}, c.buckets, picodata.Options{}); !errors.Is(err,
			picodata.ErrNotComputable) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
