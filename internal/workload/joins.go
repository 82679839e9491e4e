package workload

import (
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// A Join is facts whose keys follow Zipf's law with the exponent 1.2, and a dimension that has each key once, in no order.
type Join struct{ Facts, Dimension Workload }

// joinKeys is how many distinct keys a join has.
const joinKeys = 1 << 22

// SkewedJoins has one for each kind of key.
var SkewedJoins = []Join{
	join("int64", Narrow, rankNumbers),
	join("text", Text, rankTexts),
	{Text.withKey("dictionary", skewedEntries), Text.withKey("dictionary", rankTexts(everyRank)).ofEveryKey()},
}

// A ranking gives the keys of n rows, from the workload's row first on, as their ranks by frequency.
type ranking func(r *rand.Rand, first, n int) []uint64

func join(name string, like Workload, keys func(ranking) generator) Join {
	return Join{like.withKey(name, keys(skewedRanks(joinKeys))), like.withKey(name, keys(everyRank)).ofEveryKey()}
}

func (w Workload) ofEveryKey() Workload {
	w.Batches = joinKeys / w.Rows
	return w
}

func skewedRanks(keys uint64) ranking {
	return func(r *rand.Rand, _, n int) []uint64 {
		z, ranks := rand.NewZipf(r, 1.2, 1, keys-1), make([]uint64, n)
		for i := range ranks {
			ranks[i] = z.Uint64()
		}
		return ranks
	}
}

// skewedEntries has only the most frequent texts, in a dictionary.
func skewedEntries(r *rand.Rand, first, n int) *array.Data {
	const entries = 1 << 16
	inOrder := func(_ *rand.Rand, _, n int) (ranks []uint64) {
		for rank := range uint64(n) {
			ranks = append(ranks, rank)
		}
		return ranks
	}
	return withDictionary(rankNumbers(skewedRanks(entries))(r, first, n), rankTexts(inOrder)(r, 0, entries))
}

func everyRank(_ *rand.Rand, first, n int) []uint64 {
	const odd = 0x9E3779B97F4A7C15 // which permutes the remainders by any power of two
	ranks := make([]uint64, n)
	for i := range ranks {
		ranks[i] = uint64(first+i) * odd % joinKeys
	}
	return ranks
}

func rankNumbers(draw ranking) generator {
	return func(r *rand.Rand, first, n int) *array.Data {
		return array.NewData(arrow.PrimitiveTypes.Int64, n, []*memory.Buffer{nil, bufferOf(draw(r, first, n))}, nil, 0, 0)
	}
}

// rankTexts gives each rank its own 8 to 32 letters.
func rankTexts(draw ranking) generator {
	return func(r *rand.Rand, first, n int) *array.Data {
		ranks, source := draw(r, first, n), new(rand.PCG)
		seeded := rand.New(source)
		return text(func(to []byte, _ *rand.Rand) []byte {
			source.Seed(ranks[0], 1)
			ranks = ranks[1:]
			return appendLetters(to, seeded, 8, 32)
		})(r, first, n)
	}
}
