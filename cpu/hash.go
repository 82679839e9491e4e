package cpu

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/scheme"
)

// hashRouter goes through a block one key at a time. Nulls are hashed like values and put right afterwards, which
// keeps the kernels free of branches.
func hashRouter(kernels *kernel.Set, plan *scheme.Plan, keys []keyColumn, block *blockScratch) router {
	for i := range block.seeds {
		block.seeds[i] = plan.Seed
	}
	return func(ids []uint32, from int) {
		seeds := block.seeds[:len(ids)]
		for i := range keys {
			key, hashes := &keys[i], block.hashes[i%2][:len(ids)]
			key.hash(kernels, hashes, seeds, from, block)
			key.eachNull(from, len(ids), func(i int) { hashes[i] = kernel.Murmur(nil, seeds[i]^scheme.NullSalt) })
			seeds = hashes
		}
		kernels.Reduce(ids, seeds, uint32(plan.Partitions))
	}
}

// hash encodes len(hashes) rows as words or as strings, and hashes them.
func (k *keyColumn) hash(kernels *kernel.Set, hashes, seeds []uint32, from int, block *blockScratch) {
	n := len(hashes)
	switch form := k.Encoding.Form; {
	case k.Type.Class == scheme.Null:
	case form == scheme.AsFloat64:
		kernels.MurmurWords(hashes, seeds, k.words(block.words[:n], from))
	case form == scheme.AsInteger:
		kernels.MurmurWords(hashes, seeds, k.asInt64(block.words[:n], from))
	case form == scheme.AsInt128:
		k.asInt128(block.words[:2*n], from)
		kernels.MurmurBytes(hashes, seeds, block.offsetsOf(n, func(i int) int { return 16 * i }), batch.View[byte](block.words[:]))
	case k.narrow != nil:
		kernels.MurmurBytes(hashes, seeds, k.narrow[from:from+n+1], k.values)
	case k.start(from+n)-k.start(from) <= math.MaxInt32:
		first := k.start(from)
		kernels.MurmurBytes(hashes, seeds, block.offsetsOf(n, func(i int) int { return k.start(from+i) - first }), k.values[first:])
	default:
		for i := range hashes {
			hashes[i] = kernel.Murmur(k.bytes(from+i), seeds[i])
		}
	}
}

// offsetsOf returns the offsets of n strings.
func (b *blockScratch) offsetsOf(n int, start func(i int) int) []int32 {
	offsets := b.offsets[:n+1]
	for i := range offsets {
		offsets[i] = int32(start(i))
	}
	return offsets
}

// asInt64 is [keyColumn.words] followed by [scheme.AsInteger].
func (k *keyColumn) asInt64(room []uint64, from int) []uint64 {
	words := k.words(room, from)
	if divisor := k.Encoding.Divisor; divisor != 1 {
		for i, word := range words {
			room[i] = uint64(int64(word)/divisor + int64(word)%divisor>>63) // a negative remainder rounds down
		}
		words = room
	}
	if multiplier := k.Encoding.Multiplier.Lo; multiplier != 1 {
		for i, word := range words {
			room[i] = word * multiplier
		}
		words = room
	}
	return words
}

// asInt128 fills room with two words a row.
func (k *keyColumn) asInt128(room []uint64, from int) {
	m, width := k.Encoding.Multiplier, k.Type.Width
	for i := range len(room) / 2 {
		value := k.values[(from+i)*width:][:width]
		var low, high uint64
		switch width {
		case 4:
			low = uint64(int32(binary.LittleEndian.Uint32(value)))
			high = uint64(int64(low) >> 63)
		case 8:
			low = binary.LittleEndian.Uint64(value)
			high = uint64(int64(low) >> 63)
		default:
			low, high = binary.LittleEndian.Uint64(value), binary.LittleEndian.Uint64(value[8:])
		}
		carry, product := bits.Mul64(low, m.Lo)
		room[2*i], room[2*i+1] = product, carry+low*m.Hi+high*m.Lo
	}
}
