package kernel_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/testkit/guard"
)

// relatives makes strings, each of which is some of an earlier one and then up to tail bytes of an alphabet.
func relatives(random *rand.Rand, n, tail int, alphabet string) [][]byte {
	all := [][]byte{{}}
	for len(all) < n {
		s := all[random.IntN(len(all))]
		s = slices.Clone(s[:max(random.IntN(len(s)+1), random.IntN(len(s)+1))])
		for range random.IntN(tail + 1) {
			s = append(s, alphabet[random.IntN(len(alphabet))])
		}
		all = append(all, s)
	}
	random.Shuffle(n, func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

func checkRanks(t *testing.T, random *rand.Rand, values, texts [][]byte) {
	t.Helper()
	values = slices.CompactFunc(slices.SortedFunc(slices.Values(values), bytes.Compare), bytes.Equal)
	lexicon, offsets, joined := kernel.NewLexicon(values), []int32{0}, bytes.Join(texts, nil)
	var rows, want []uint32
	for row, text := range texts {
		if offsets = append(offsets, offsets[row]+int32(len(text))); random.IntN(4) > 0 {
			before, equal := slices.BinarySearchFunc(values, text, bytes.Compare)
			if rows, want = append(rows, uint32(row)), append(want, uint32(2*before)); equal {
				want[len(want)-1]++
			}
		}
	}
	memory := guard.New(t, guard.End)
	data := memory.Allocate(len(joined))
	defer memory.Free(data)
	copy(data, joined)
	for _, s := range everySet() {
		got := make([]uint32, len(rows))
		s.Rank(got, rows, offsets, data, lexicon, new(kernel.RankRoom))
		for i, row := range rows {
			if got[i] != want[i] {
				t.Fatalf("among %d values, %q has rank %d, not %d", len(values), texts[row], got[i], want[i])
			}
		}
	}
}

func TestRanksOfStringsThatShareAnyNumberOfBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for _, alphabet := range []string{"a", "\x00\xff", "\x00\x01\x7f\x80\xfe\xff", "abcdefghijklmnopqrstuvwxyz/"} {
		for _, tail := range []int{1, 3, 20, 200} {
			for _, n := range []int{0, 1, 2, 3, 30, 700} {
				texts := relatives(random, 1000, tail, alphabet)
				checkRanks(t, random, texts[:n], texts)
			}
		}
	}
}

func TestRanksAmongTooManyValuesForATable(t *testing.T) {
	random, texts := rand.New(rand.NewPCG(4, 4)), make([][]byte, 140_000)
	for i := range texts { // each pair needs a node, with a class for every byte
		texts[i] = []byte{byte(i >> 17), byte(i >> 9), byte(i >> 1), byte(i%2*128 + random.IntN(128))}
	}
	checkRanks(t, random, texts[:90_000], texts[85_000:95_000])
	checkRanks(t, random, texts[:135_000], texts[130_000:]) // and these too many bytes
}
