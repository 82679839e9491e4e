package cpu

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"

	"github.com/cleave-go/cleave/scheme"
)

// prefixes returns len(room) rows that, xored with bias, are their prefixes as [scheme.Table] defines them. The bias
// lets 64-bit integers be searched where they lie.
func (k *keyColumn) prefixes(room []uint64, from int, table *scheme.TableColumn) (prefixes []uint64, bias uint64) {
	switch class := k.Type.Class; {
	case class == scheme.Bytes || class == scheme.FixedBytes:
		k.stringPrefixes(room, from, table.Shared)
		return room, 0
	case k.Type.Wide():
		for i := range room {
			room[i] = uint64(clampedWord(k.bytes(from+i), table.Shift))
		}
		return room, signBit
	case class == scheme.Float:
		for i, double := range k.words(room, from) {
			room[i] = double ^ uint64(int64(double)>>63)>>1
		}
		return room, signBit
	case class == scheme.Signed:
		return k.words(room, from), signBit
	default:
		return k.words(room, from), 0
	}
}

func (k *keyColumn) stringPrefixes(room []uint64, from int, shared []byte) {
	end := k.start(from)
	for i := range room {
		start := end
		end = k.start(from + i + 1)
		if len(shared) > 0 {
			if order := bytes.Compare(k.values[start:min(start+len(shared), end)], shared); order != 0 {
				room[i] = uint64(-max(order, 0)) // the least prefix or the greatest
				continue
			}
			start += len(shared)
		}
		if start+8 <= len(k.values) {
			room[i] = binary.BigEndian.Uint64(k.values[start:]) &^ (math.MaxUint64 >> (8 * uint(end-start)))
		} else {
			var word [8]byte
			copy(word[:], k.values[start:end])
			room[i] = binary.BigEndian.Uint64(word[:])
		}
	}
}

// clampedWord shifts a wide integer right by whole bytes, and clamps it.
func clampedWord(value []byte, shift int) int64 {
	word := int64(binary.LittleEndian.Uint64(value[shift:]))
	for _, b := range value[shift+8:] {
		if b != byte(word>>63) {
			return math.MaxInt64 ^ int64(int8(value[len(value)-1])>>7)
		}
	}
	return word
}

// compare orders boundary b against a row with the given prefix, as the key sorts them.
func (k *keyColumn) compare(table *scheme.TableColumn, b, row int, prefix uint64, null bool) int {
	if null || !table.Valid[b] {
		switch {
		case null && !table.Valid[b]:
			return 0
		case null == k.NullsFirst:
			return +1
		default:
			return -1
		}
	}
	order := cmp.Compare(table.Prefixes[b], prefix)
	if order == 0 && table.Offsets != nil {
		boundary := table.Data[table.Offsets[b]:table.Offsets[b+1]]
		if k.Type.Class == scheme.Signed {
			order = compareWideIntegers(boundary, k.bytes(row))
		} else {
			order = bytes.Compare(boundary, k.bytes(row))
		}
	}
	if k.Descending {
		return -order
	}
	return order
}

func compareWideIntegers(a, b []byte) int {
	flip := uint64(signBit) // only the top word has a sign
	for i := len(a) - 8; i >= 0; i, flip = i-8, 0 {
		if x, y := binary.LittleEndian.Uint64(a[i:]), binary.LittleEndian.Uint64(b[i:]); x != y {
			return cmp.Compare(x^flip, y^flip)
		}
	}
	return 0
}
