package routing

import (
	"encoding/binary"
	"hash/crc32"
	"hash/fnv"
	"math/bits"

	"github.com/spaolacci/murmur3"

	"github.com/cleave-go/cleave/internal/scalar"
)

// A Rule turns encoded keys into a bucket: a fold runs a function over them, and a reduction shrinks the result.
type Rule struct {
	Function  Function
	Fold      Fold
	Reduction Reduction
	Seed      uint32

	NullBytes     string // Join: what stands for a null, in at most 4 bytes
	NullPartition bool   // there is one key, and its nulls go to one more partition, after the buckets
}

// A Function hashes bytes with a seed.
type Function uint8

// The functions. Fingerprints hold their values, which never change.
const (
	Murmur3      Function = 0 // MurmurHash3, x86, 32 bits
	SparkMurmur3 Function = 1 // the same, but each byte of the tail is sign-extended to a block of its own
	Murmur2      Function = 2 // MurmurHash2, 32 bits
	CRC32        Function = 3 // IEEE
	FNV1a        Function = 4 // 64 bits; it has no seed
	RowIDBits    Function = 5 // the Seed bits of an int64 that end at bit 22
)

// A Fold makes one hash of several values: the keys, and the fields and elements within them.
type Fold uint8

// The folds. Fingerprints hold their values, which never change.
const (
	// Chain seeds each value's hash with the last. A null is no bytes, with [NullSalt] xored into its seed. A list
	// starts with its length, as 8 bytes.
	Chain Fold = 0
	// ChainValues is Chain over the values alone: nulls and lengths add nothing.
	ChainValues Fold = 1
	// Combine hashes each value with the same seed, a null giving all ones, and mixes the results with [Combined].
	Combine Fold = 2
	// CombineWithSeed is Combine, starting from the seed instead of from the first hash.
	CombineWithSeed Fold = 3
	// Join hashes the bytes of all the values as one string.
	Join Fold = 4
)

// NullSalt is xored into the running hash of a [Chain] for a null.
const NullSalt = 0x9E3779B9

// Combined is Boost's hash_combine.
func Combined(a, b uint32) uint32 { return a ^ (b + 0x9E3779B9 + a<<6 + a>>2) }

// A Reduction turns a hash into one of n buckets.
type Reduction uint8

// The reductions. Fingerprints hold their values, which never change.
const (
	Scale        Reduction = 0 // (hash * n) >> 32
	Modulo       Reduction = 1 // of the unsigned hash
	SignedModulo Reduction = 2 // of the hash as an int32, made non-negative
	MaskedModulo Reduction = 3 // of its low 31 bits
)

func (r Reduction) of(hash, n uint64) uint32 {
	switch r {
	case Scale:
		return uint32(hash * n >> 32)
	case SignedModulo:
		_, remainder := scalar.FloorDivide(int64(int32(hash)), int64(n))
		return uint32(remainder)
	case MaskedModulo:
		return uint32(hash & 0x7FFFFFFF % n)
	default:
		return uint32(hash % n)
	}
}

func (f Function) of(data []byte, seed uint32) uint64 {
	switch f {
	case SparkMurmur3:
		return uint64(sparkMurmur3(data, seed))
	case Murmur2:
		return uint64(murmur2(data, seed))
	case CRC32:
		return uint64(crc32.Update(seed, crc32.IEEETable, data))
	case FNV1a:
		digest := fnv.New64a()
		_, _ = digest.Write(data) // a hash.Hash never fails
		return digest.Sum64()
	case RowIDBits:
		return scalar.ZeroExtend(data) >> (22 - seed) & (1<<seed - 1)
	default:
		digest := murmur3.New32WithSeed(seed) // Sum32WithSeed's pointer arithmetic crashes under the race detector
		_, _ = digest.Write(data)
		return uint64(digest.Sum32())
	}
}

func sparkMurmur3(data []byte, h uint32) uint32 {
	length := uint32(len(data))
	for len(data) > 0 {
		block, size := uint32(int8(data[0])), 1
		if len(data) >= 4 {
			block, size = binary.LittleEndian.Uint32(data), 4
		}
		h ^= bits.RotateLeft32(block*0xCC9E2D51, 15) * 0x1B873593
		h, data = bits.RotateLeft32(h, 13)*5+0xE6546B64, data[size:]
	}
	h ^= length
	h = (h ^ h>>16) * 0x85EBCA6B
	h = (h ^ h>>13) * 0xC2B2AE35
	return h ^ h>>16
}

func murmur2(data []byte, seed uint32) uint32 {
	const m = 0x5BD1E995
	h := seed ^ uint32(len(data))
	for ; len(data) >= 4; data = data[4:] {
		k := binary.LittleEndian.Uint32(data) * m
		h = h*m ^ (k^k>>24)*m
	}
	if len(data) > 0 {
		h = (h ^ uint32(scalar.ZeroExtend(data))) * m
	}
	h = (h ^ h>>13) * m
	return h ^ h>>15
}
