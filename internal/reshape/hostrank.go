package reshape

import "math/bits"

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
	all := make([]int64, 0, dst.Len)
	r.read(func(_ int, values []int64) { all = append(all, values...) })
	distinct := rankBySorting(all, limit)
	write(dst, 0, all)
	return vectors{h}.table(distinct)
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

// rankBySorting replaces each of a few values by its rank, and returns the distinct ones other than 0. It sorts their
// positions, by one byte of the values at a time.
func rankBySorting(values []int64, limit int) []int64 {
	order, next := make([]uint32, len(values)), make([]uint32, len(values))
	for i := range order {
		order[i] = uint32(i)
	}
	for shift := uint(0); limit>>shift > 0; shift += 8 {
		var starts [256]uint32
		for _, value := range values {
			starts[uint8(value>>shift)]++
		}
		total := uint32(0)
		for digit, count := range starts {
			starts[digit], total = total, total+count
		}
		for _, i := range order {
			digit := uint8(values[i] >> shift)
			next[starts[digit]] = i
			starts[digit]++
		}
		order, next = next, order
	}
	byRank := make([]int64, 1, len(values)+1)
	for _, i := range order {
		if values[i] != byRank[len(byRank)-1] {
			byRank = append(byRank, values[i])
		}
		values[i] = int64(len(byRank) - 1)
	}
	return byRank[1:]
}
