package workload

import (
	"math"
	"math/rand/v2"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/internal/mem"
)

type column struct {
	name     string
	generate generator
}

// A generator makes n values of a column, from the workload's row first on.
type generator func(r *rand.Rand, first, n int) *array.Data

var (
	uniformInt64   = fixed(arrow.PrimitiveTypes.Int64, func(r *rand.Rand, _ int) uint64 { return r.Uint64() })
	uniformFloat64 = fixed(arrow.PrimitiveTypes.Float64, func(r *rand.Rand, _ int) float64 { return r.Float64() })
	rowNumbers     = fixed(arrow.PrimitiveTypes.Int64, func(_ *rand.Rand, row int) int64 { return int64(row) })
	dates          = fixed(arrow.PrimitiveTypes.Date32, func(r *rand.Rand, _ int) int32 { return 8035 + r.Int32N(2557) })
)

func fixed[T any](dataType arrow.DataType, value func(r *rand.Rand, row int) T) generator {
	return func(r *rand.Rand, first, n int) *array.Data {
		values := make([]T, n)
		for i := range values {
			values[i] = value(r, first+i)
		}
		return array.NewData(dataType, n, []*memory.Buffer{nil, bufferOf(values)}, nil, 0, 0)
	}
}

func bufferOf[T any](values []T) *memory.Buffer {
	return memory.NewBufferBytes(mem.View[byte](values))
}

func int64Below(limit int64) generator {
	return fixed(arrow.PrimitiveTypes.Int64, func(r *rand.Rand, _ int) int64 { return r.Int64N(limit) })
}

func cents(steps, step int64) generator {
	return fixed(&arrow.Decimal128Type{Precision: 15, Scale: 2}, func(r *rand.Rand, _ int) decimal128.Num {
		return decimal128.FromI64(r.Int64N(steps) * step)
	})
}

func zipf(r *rand.Rand, first, n int) *array.Data {
	z := rand.NewZipf(r, 1.1, 1, 1<<30)
	return fixed(arrow.PrimitiveTypes.Int64, func(*rand.Rand, int) uint64 { return z.Uint64() })(r, first, n)
}

func text(appendValue func(to []byte, r *rand.Rand) []byte) generator {
	return func(r *rand.Rand, _, n int) *array.Data {
		offsets, data := make([]int32, n+1), make([]byte, 0, n)
		for i := range n {
			data = appendValue(data, r)
			offsets[i+1] = int32(len(data))
		}
		return array.NewData(arrow.BinaryTypes.String, n, []*memory.Buffer{nil, bufferOf(offsets), bufferOf(data)}, nil, 0, 0)
	}
}

func letters(prefix string, least, most int) generator {
	return text(func(to []byte, r *rand.Rand) []byte { return appendLetters(append(to, prefix...), r, least, most) })
}

func appendLetters(to []byte, r *rand.Rand, least, most int) []byte {
	var digits uint64
	for i := range least + r.IntN(most-least+1) {
		if i%10 == 0 {
			digits = r.Uint64()
		}
		to = append(to, 'a'+byte(digits%26))
		digits /= 26
	}
	return to
}

func oneOf(words ...string) generator {
	return text(func(to []byte, r *rand.Rand) []byte { return append(to, words[r.IntN(len(words))]...) })
}

func withNulls(fraction float64, values generator) generator {
	return func(r *rand.Rand, first, n int) *array.Data {
		data, validity := values(r, first, n), make([]byte, (n+7)/8)
		for i := range n {
			bitutil.SetBitTo(validity, i, r.Float64() >= fraction)
		}
		buffers := append([]*memory.Buffer{bufferOf(validity)}, data.Buffers()[1:]...)
		return array.NewData(data.DataType(), n, buffers, nil, n-bitutil.CountSetBits(validity, 0, n), 0)
	}
}

// encoded draws from one dictionary, which all batches share.
func encoded(size int32, values generator) generator {
	dictionary := sync.OnceValue(func() *array.Data { return values(rand.New(rand.NewPCG(0, 0)), 0, int(size)) })
	indices := fixed(arrow.PrimitiveTypes.Int32, func(r *rand.Rand, _ int) int32 { return r.Int32N(size) })
	return func(r *rand.Rand, first, n int) *array.Data {
		return withDictionary(indices(r, first, n), dictionary())
	}
}

// drawnFrom draws evenly from so many strings, which all batches share.
func drawnFrom(size int, values generator) generator {
	all := sync.OnceValue(func() *array.String { return array.NewStringData(values(rand.New(rand.NewPCG(0, 0)), 0, size)) })
	return text(func(to []byte, r *rand.Rand) []byte { return append(to, all().Value(r.IntN(size))...) })
}

func withDictionary(indices, dictionary *array.Data) *array.Data {
	dataType := &arrow.DictionaryType{IndexType: indices.DataType(), ValueType: dictionary.DataType()}
	return array.NewDataWithDictionary(dataType, indices.Len(), indices.Buffers(), 0, 0, dictionary)
}

// viewed turns strings into views of one buffer.
func viewed(values generator) generator {
	return func(r *rand.Rand, first, n int) *array.Data {
		strings, views := array.NewStringData(values(r, first, n)), make([]arrow.ViewHeader, n)
		for i := range views {
			views[i].SetString(strings.Value(i))
			if !views[i].IsInline() {
				views[i].SetIndexOffset(0, int32(strings.ValueOffset(i)))
			}
		}
		buffers := []*memory.Buffer{nil, bufferOf(views), strings.Data().Buffers()[2]}
		return array.NewData(arrow.BinaryTypes.StringView, n, buffers, nil, 0, 0)
	}
}

// popular draws one of n things, each about as often as 1 over its rank.
func popular(r *rand.Rand, n int) int { return min(int(math.Pow(float64(n+1), r.Float64())), n) - 1 }

var countries = strings.Split("United States,India,United Kingdom,Brazil,Germany,Indonesia,Japan,France,Canada,Mexico,"+
	"South Korea,Italy,Spain,Australia,Netherlands,Philippines,Turkey,Poland,Nigeria,South Africa,Vietnam,Argentina,"+
	"Thailand,Sweden,United Arab Emirates,Colombia,Egypt,Pakistan,Switzerland,Malaysia,Belgium,Austria,Saudi Arabia,"+
	"Singapore,Chile,Portugal,Ireland,Norway,Denmark,Finland,New Zealand,Greece,Kenya,Peru,Dominican Republic,Slovakia,"+
	"Slovenia,Niger,Guinea,Guinea-Bissau", ",")

func appendCountry(to []byte, r *rand.Rand) []byte {
	return append(to, countries[popular(r, len(countries))]...)
}

var (
	countryNumbers  = fixed(arrow.PrimitiveTypes.Int32, func(r *rand.Rand, _ int) int32 { return int32(popular(r, len(countries))) })
	instantsOfAYear = instantsWithin(365)
)

func instantsWithin(days int64) generator {
	const start, day = 1_735_689_600e6, 86_400e6
	return fixed(arrow.FixedWidthTypes.Timestamp_us, func(r *rand.Rand, _ int) int64 { return start + r.Int64N(days*day) })
}

func countryIndices(r *rand.Rand, first, n int) *array.Data {
	next := -1
	names := text(func(to []byte, _ *rand.Rand) []byte {
		next++
		return append(to, countries[next]...)
	})
	return withDictionary(countryNumbers(r, first, n), names(r, 0, len(countries)))
}

// urlsOfSites makes the URLs of a crawl: a few sites have most of the pages, and a few sections most of a site's.
func urlsOfSites(count int) generator {
	pick := func(r *rand.Rand, words ...string) string { return words[popular(r, len(words))] }
	return func(r *rand.Rand, first, n int) *array.Data {
		same, sites := rand.New(rand.NewPCG(0, 0)), make([]string, count)
		for i := range sites {
			host := pick(same, "https://www.", "https://", "http://www.", "http://", "https://blog.", "https://shop.")
			sites[i] = string(appendLetters([]byte(host), same, 4, 14)) + pick(same, ".com", ".org", ".net", ".de", ".co.uk")
		}
		return text(func(to []byte, r *rand.Rand) []byte {
			to = append(to, sites[popular(r, count)]...)
			to = append(to, pick(r, "/products/", "/news/2025/", "/wiki/", "/", "/news/2024/", "/users/", "/search?q=")...)
			return appendLetters(to, r, 8, 16)
		})(r, first, n)
	}
}
