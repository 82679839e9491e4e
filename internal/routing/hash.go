package routing

import (
	"fmt"

	"github.com/cleave-go/cleave/internal/scalar"
)

// Hash returns the hash from which a ByHash term takes the bucket of the same values. Only MongrelDB's has more
// than 32 bits. It means nothing for a null that goes to a partition of its own.
func (t *Term) Hash(values ...any) (uint64, error) {
	f, err := t.fold(values)
	if err != nil {
		return 0, err
	}
	return f.result(), nil
}

func (t *Term) bucketByHash(values []any) (uint32, error) {
	f, err := t.fold(values)
	if err != nil {
		return 0, err
	}
	return t.bucketOf(f), nil
}

func (t *Term) bucketOf(f *folder) uint32 {
	if f.isNull && t.NullPartition {
		return uint32(t.Buckets)
	}
	return t.Reduction.of(f.result(), uint64(t.Buckets))
}

func (t *Term) fold(values []any) (*folder, error) {
	f := t.start()
	for i, value := range values {
		if err := f.addValue(&t.Keys[i], value); err != nil {
			return nil, t.Keys[i].Blame(err)
		}
	}
	return f, nil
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
	if k.Type.Class == scalar.List {
		f.addLength(len(items))
	}
	for i, item := range items {
		if err := f.addValue(&k.Children[i%len(k.Children)], item); err != nil {
			return err
		}
	}
	return nil
}

// NullBucket returns the bucket of a row whose one key is null, if that has a place.
func (t *Term) NullBucket() uint32 {
	f := t.start()
	f.addNull()
	return t.bucketOf(f)
}
