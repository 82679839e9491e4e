package reshape

import (
	"math/bits"

	"github.com/cleave-go/cleave/internal/renumber"
)

// Rank takes time that hardly depends on limit: a small piece may have a vast dictionary.
func (h *host) Rank(dst, values, valid Ints, limit int) Ints {
	const mostTabled = 1 << 16
	r := ranking{h, dst, values, valid, limit}
	switch {
	case h.err != nil:
		return Ints{}
	case limit <= min(dst.Len, mostTabled):
		return r.byTable()
	case limit/64 <= dst.Len:
		return r.byBitmap()
	}
	all := make([]int64, 1, 1+dst.Len) // with a 0, so that the others count from 1
	r.read(func(_ int, values []int64) { all = append(all, values...) })
	distinct := renumber.BySorting(all, int64(limit))
	write(dst, 0, all[1:])
	return Uploaded(h, distinct[1:])
}

type ranking struct {
	host               *host
	dst, values, valid Ints
	limit              int
}

// read visits the values a block at a time, with 0 for those that are not valid.
func (r *ranking) read(visit func(from int, values []int64)) {
	var room [2]block
	for from := 0; from < r.dst.Len; from += blockSize {
		values := load(room[0][:min(blockSize, r.dst.Len-from)], r.values, from)
		if r.valid.Buffer != nil {
			combine(Mul, values, load(room[1][:len(values)], r.valid, from))
		}
		visit(from, values)
	}
}

func (r *ranking) byTable() Ints {
	rankOf := make([]uint32, r.limit+1)
	r.read(func(_ int, values []int64) {
		for _, value := range values {
			rankOf[value] = 1
		}
	})
	rankOf[0] = 0
	distinct := make([]uint32, 0, r.limit)
	for value, used := range rankOf {
		if used != 0 {
			distinct = append(distinct, uint32(value))
			rankOf[value] = uint32(len(distinct))
		}
	}
	r.read(func(from int, values []int64) {
		for i, value := range values {
			values[i] = int64(rankOf[value])
		}
		write(r.dst, from, values)
	})
	return vectors{r.host}.positionsOf(distinct)
}

// byBitmap is byTable with a bit for each possible value.
func (r *ranking) byBitmap() Ints {
	used, before := make([]uint64, r.limit/64+1), make([]uint32, r.limit/64+1)
	r.read(func(_ int, values []int64) {
		for _, value := range values {
			used[value>>6] |= 1 << (value & 63)
		}
	})
	used[0] &^= 1
	total := 0
	for i, word := range used {
		before[i], total = uint32(total), total+bits.OnesCount64(word)
	}
	r.read(func(from int, values []int64) {
		for i, value := range values {
			values[i] = int64(before[value>>6]) + int64(bits.OnesCount64(used[value>>6]<<(63-value&63)))
		}
		write(r.dst, from, values)
	})

	distinct := Temporary(r.host, total, WidthFor(r.limit))
	var room block
	some, done := room[:0], 0
	for i, word := range used {
		for ; word != 0; word &= word - 1 {
			some = append(some, int64(64*i+bits.TrailingZeros64(word)))
		}
		if r.host.err == nil && (len(some) > blockSize-64 || i == len(used)-1) {
			write(distinct, done, some)
			some, done = room[:0], done+len(some)
		}
	}
	return distinct
}
