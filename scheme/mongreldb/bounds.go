package mongreldb

import (
	"bytes"
	"fmt"
)

// BoundKind says whether a range has an end, and whether its last key belongs to it.
type BoundKind uint8

// The kinds of bound.
const (
	KindUnbounded BoundKind = iota
	KindIncluded
	KindExcluded
)

// A Bound is one end of a range of routed keys. The zero value is [Unbounded].
type Bound struct {
	Kind BoundKind
	Key  Key
}

// Unbounded returns an end that every key passes.
func Unbounded() Bound { return Bound{} }

// Included returns an end at key, which belongs to the range.
func Included(key Key) Bound { return Bound{KindIncluded, key} }

// Excluded returns an end at key, which does not belong to the range.
func Excluded(key Key) Bound { return Bound{KindExcluded, key} }

// reaches reports whether a range that starts at low does not start after one that ends at high has finished.
func reaches(low, high Bound) bool {
	if low.Kind == KindUnbounded || high.Kind == KindUnbounded {
		return true
	}
	order := bytes.Compare(low.Key, high.Key)
	return order < 0 || order == 0 && low.Kind == KindIncluded && high.Kind == KindIncluded
}

// meets reports whether two ends are at one key, which belongs to exactly one of their ranges.
func meets(a, b Bound) bool {
	return a.Kind != KindUnbounded && b.Kind != KindUnbounded && a.Kind != b.Kind && bytes.Equal(a.Key, b.Key)
}

// Bounds is a range of routed keys. The zero value holds them all.
type Bounds struct {
	Low  Bound `json:"low"`
	High Bound `json:"high"`
}

// HashSlotBounds returns the routed keys of the hash slots from low up to high. It does not validate them.
func HashSlotBounds(low, high uint64) Bounds {
	return Bounds{Included(SlotKey(low)), Excluded(SlotKey(high))}
}

// Validate refuses bounds that end before they start.
func (b Bounds) Validate() error {
	if max(b.Low.Kind, b.High.Kind) > KindExcluded || !reaches(b.Low, b.High) {
		return fmt.Errorf("%w: no key lies between %q and %q", ErrInvalidBounds, b.Low.Key, b.High.Key)
	}
	return nil
}

// Contains reports whether a routed key passes both ends.
func (b Bounds) Contains(key Key) bool { return b.Overlaps(Bounds{Included(key), Included(key)}) }

// Overlaps reports whether neither range finishes before the other starts.
func (b Bounds) Overlaps(other Bounds) bool {
	return reaches(b.Low, other.High) && reaches(other.Low, b.High)
}

// Adjacent reports whether one range starts just where the other ends.
func (b Bounds) Adjacent(other Bounds) bool {
	return meets(b.High, other.Low) || meets(other.High, b.Low)
}

// Merge returns the union of adjacent ranges, or false if they are not adjacent.
func (b Bounds) Merge(other Bounds) (Bounds, bool) {
	switch {
	case meets(b.High, other.Low):
		return Bounds{b.Low, other.High}, true
	case meets(other.High, b.Low):
		return Bounds{other.Low, b.High}, true
	default:
		return Bounds{}, false
	}
}

// SplitAt returns the keys below key and the rest, or false if key is outside the range or is its first.
func (b Bounds) SplitAt(key Key) (below, rest Bounds, ok bool) {
	below, rest = Bounds{b.Low, Excluded(key)}, Bounds{Included(key), b.High}
	if below.Validate() != nil || rest.Validate() != nil {
		return Bounds{}, Bounds{}, false
	}
	return below, rest, true
}
