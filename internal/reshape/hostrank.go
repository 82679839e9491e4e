package reshape

import "math/bits"

// Rank implements [Machine], in time that hardly depends on limit: a small piece may have a vast dictionary.
func (h *Host) Rank(dst, values Ints, limit int) Ints {
	if h.err != nil {
		return Ints{}
	}
	rank := rankBySorting
	switch {
	case limit <= dst.Len:
		rank = rankByTable
	case limit/64 <= dst.Len:
		rank = rankByBitmap
	}
	return vectors{h}.table(rank(load(wordsOf(dst), values, 0), limit))
}

// rankByTable replaces each value by its rank, and returns the distinct ones other than 0.
func rankByTable(values []int64, limit int) (distinct []int64) {
	rankOf := make([]uint32, limit+1)
	for _, value := range values {
		rankOf[value] = 1
	}
	rankOf[0] = 0
	for value, used := range rankOf {
		if used != 0 {
			distinct = append(distinct, int64(value))
			rankOf[value] = uint32(len(distinct))
		}
	}
	for i, value := range values {
		values[i] = int64(rankOf[value])
	}
	return distinct
}

// rankByBitmap is rankByTable with a bit for each possible value.
func rankByBitmap(values []int64, limit int) []int64 {
	used, before := make([]uint64, limit/64+1), make([]uint32, limit/64+1)
	for _, value := range values {
		used[value>>6] |= 1 << (value & 63)
	}
	used[0] &^= 1
	total := 0
	for i, word := range used {
		before[i], total = uint32(total), total+bits.OnesCount64(word)
	}
	byRank := make([]int64, total+1)
	for i, value := range values {
		rank := int(before[value>>6]) + bits.OnesCount64(used[value>>6]<<(63-value&63))
		values[i], byRank[rank] = int64(rank), value
	}
	return byRank[1:]
}

// rankBySorting is rankByTable for few values. It sorts their positions, by one byte of the values at a time.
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
