package routing

import (
	"encoding/binary"
	"fmt"

	"github.com/cleave-go/cleave/internal/scalar"
)

// Hash returns the hash from which a ByHash term takes the bucket of the same values, unless they are a null that goes
// to a partition of its own. Only MongrelDB's has more than 32 bits.
func (t *Term) Hash(values ...any) (uint64, error) {
	f := t.start()
	for i, value := range values {
		if err := f.addValue(&t.Keys[i], value); err != nil {
			return 0, t.Keys[i].Blame(err)
		}
	}
	return f.result(), nil
}

// HashAndBucket returns the bits of that hash by which a hot key is known, and the bucket that it has unless it is hot.
func (t *Term) HashAndBucket(values ...any) (hash, bucket uint32, _ error) {
	full, err := t.Hash(values...)
	return uint32(full), t.bucketOf(full, values[0] == nil), err
}

// Null is [Term.HashAndBucket] for a row whose one key is null, if that has a place.
func (t *Term) Null() (hash, bucket uint32) {
	f := t.start()
	f.addNull()
	return uint32(f.result()), t.bucketOf(f.result(), true)
}

func (t *Term) bucketByHash(values []any) (uint32, error) {
	hash, bucket, err := t.HashAndBucket(values...)
	if lookup := t.Lookup(); lookup != nil {
		bucket = lookup.Deal(hash, bucket, t.Position)
	}
	return bucket, err
}

func (t *Term) bucketOf(hash uint64, isNull bool) uint32 {
	if isNull && t.NullPartition {
		return uint32(t.Buckets)
	}
	return t.Reduction.of(hash, uint64(t.Buckets))
}

// A folder follows a rule through the values of one row.
type folder struct {
	*Rule
	hash   uint64
	values int
	joined []byte
}

func (r *Rule) start() *folder { return &folder{Rule: r, hash: uint64(r.Seed)} }

func (f *folder) add(data []byte) {
	switch f.Fold {
	case Chain, ChainValues:
		f.hash = f.Function.of(data, uint32(f.hash))
	case Combine, CombineWithSeed:
		f.combine(uint32(f.Function.of(data, f.Seed)))
	case Join:
		f.joined = append(f.joined, data...)
	}
}

func (f *folder) addNull() {
	switch f.Fold {
	case Chain:
		f.hash = f.Function.of(nil, uint32(f.hash)^NullSalt)
	case Combine, CombineWithSeed:
		f.combine(0xFFFFFFFF)
	case Join:
		f.joined = append(f.joined, f.NullBytes...)
	}
}

func (f *folder) combine(hash uint32) {
	f.values++
	if f.values > 1 || f.Fold == CombineWithSeed {
		hash = Combined(uint32(f.hash), hash)
	}
	f.hash = uint64(hash)
}

func (f *folder) result() uint64 {
	if f.Fold == Join {
		return f.Function.of(f.joined, f.Seed)
	}
	return f.hash
}

func (f *folder) addValue(k *Key, value any) error {
	if k.Type.Nested() && value != nil {
		return f.addItems(k, value)
	}
	c, err := k.FromValue(value)
	switch {
	case err != nil:
	case c == nil:
		f.addNull()
	default:
		f.add(k.Append(nil, c))
	}
	return err
}

// addItems adds the fields of a struct or the elements of a list.
func (f *folder) addItems(k *Key, value any) error {
	items, ok := value.([]any)
	if !ok || k.Type.Class == scalar.Struct && len(items) != len(k.Children) {
		return fmt.Errorf("%w: %s cannot hold %v (%[3]T); give its items as a []any", scalar.ErrType, k.DataType, value)
	}
	if k.Type.Class == scalar.List && f.Fold == Chain {
		f.add(binary.LittleEndian.AppendUint64(nil, uint64(len(items))))
	}
	for i, item := range items {
		if err := f.addValue(&k.Children[i%len(k.Children)], item); err != nil {
			return err
		}
	}
	return nil
}
