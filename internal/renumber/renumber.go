// Package renumber makes a few numbers out of a vast range fit a small table.
package renumber

// Densely makes the numbers index the ascending list that it returns, which is no longer than they are.
func Densely(numbers []uint32) (old []uint32) {
	var all uint32
	for _, n := range numbers {
		all |= n
	}
	if int64(all) >= int64(len(numbers)) {
		return BySorting(numbers, all)
	}
	old = make([]uint32, all+1)
	for i := range old {
		old[i] = uint32(i)
	}
	return old
}

// BySorting makes numbers from 0 to most index the ascending list of the distinct ones, which it returns. It sorts their
// positions, by one byte of the numbers at a time.
func BySorting[T uint32 | int64](numbers []T, most T) (old []T) {
	order, next := make([]uint32, len(numbers)), make([]uint32, len(numbers))
	for i := range order {
		order[i] = uint32(i)
	}
	for shift := uint(0); most>>shift > 0; shift += 8 {
		var starts [256]uint32
		for _, n := range numbers {
			starts[uint8(n>>shift)]++
		}
		total := uint32(0)
		for digit, count := range starts {
			starts[digit], total = total, total+count
		}
		for _, i := range order {
			digit := uint8(numbers[i] >> shift)
			next[starts[digit]] = i
			starts[digit]++
		}
		order, next = next, order
	}
	old = make([]T, 0, len(numbers))
	for _, i := range order {
		if len(old) == 0 || numbers[i] != old[len(old)-1] {
			old = append(old, numbers[i])
		}
		numbers[i] = T(len(old) - 1)
	}
	return old
}
