package scheme

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spaolacci/murmur3"
)

// Hash places a row by the hash of its key columns.
//
// A key's partition depends on its value alone, not on integer width, time unit, decimal scale or offset width, so
// the two sides of a join line up even where their types differ in those. Partitions nest: partition i of N is
// exactly partitions i*k to i*k+k-1 of N*k. To split one partition again evenly, use another Seed.
type Hash struct {
	Keys       []string
	Partitions int
	Seed       uint32
}

// NullSalt is xored into the running hash for a null, which is then hashed as no bytes.
const NullSalt = 0x9E3779B9

// Validate implements [Scheme].
func (h Hash) Validate() error {
	if err := checkKeyCount(len(h.Keys)); err != nil {
		return err
	}
	return checkPartitions(h.Partitions)
}

// Bind implements [Scheme].
func (h Hash) Bind(schema *arrow.Schema) (*Plan, error) {
	if err := h.Validate(); err != nil {
		return nil, err
	}
	keys := make([]Key, len(h.Keys))
	for i, name := range h.Keys {
		key, err := bindKey(name, schema)
		if err != nil {
			return nil, err
		}
		if key.Encoding, err = defaultEncoding(key.Type); err != nil {
			return nil, fmt.Errorf("key column %q: %w", name, err)
		}
		keys[i] = key
	}
	return &Plan{Kind: ByHash, Partitions: h.Partitions, Keys: keys, Seed: h.Seed}, nil
}

// Hash returns the hash from which [Plan.Route] takes the partition of the same values.
func (p *Plan) Hash(values ...any) (uint32, error) {
	if p.Kind != ByHash {
		return 0, fmt.Errorf("%w: only a hash scheme has a hash", ErrInvalid)
	}
	row, err := rowOfValues(p.Keys, values)
	if err != nil {
		return 0, err
	}
	return p.hash(row), nil
}

// hash chains the columns: the hash of each is the seed of the next.
func (p *Plan) hash(row Row) uint32 {
	h := p.Seed
	for i, c := range row {
		if c == nil {
			h = murmur(nil, h^NullSalt)
		} else {
			h = murmur(p.Keys[i].encode(c), h)
		}
	}
	return h
}

func (p *Plan) reduce(hash uint32) uint32 {
	return uint32(uint64(hash) * uint64(p.Partitions) >> 32)
}

// murmur avoids murmur3.Sum32WithSeed, whose pointer arithmetic crashes under the race detector.
func murmur(data []byte, seed uint32) uint32 {
	digest := murmur3.New32WithSeed(seed)
	_, _ = digest.Write(data) // a hash.Hash never fails
	return digest.Sum32()
}
