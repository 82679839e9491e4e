package mongreldb

import (
	"bytes"
	"slices"
)

// A Bound is one end of a range of routed keys. The zero value is [Unbounded].
type Bound struct {
	Key       Key
	Bounded   bool // whether the range ends at Key at all
	Inclusive bool // whether Key belongs to it
}

// Unbounded returns an end that every key passes.
func Unbounded() Bound { return Bound{} }

// Included returns an end at key, which belongs to the range.
func Included(key Key) Bound { return Bound{Key: key, Bounded: true, Inclusive: true} }

// Excluded returns an end at key, which does not belong to the range.
func Excluded(key Key) Bound { return Bound{Key: key, Bounded: true} }

// reaches reports whether low and high are in order, so that they leave room for a key between them.
func reaches(low, high Bound) bool {
	if !low.Bounded || !high.Bounded {
		return true
	}
	order := bytes.Compare(low.Key, high.Key)
	return order < 0 || order == 0 && low.Inclusive && high.Inclusive
}

// meets reports whether two ends are at one key, which belongs to exactly one of their ranges.
func meets(a, b Bound) bool {
	return a.Bounded && b.Bounded && a.Inclusive != b.Inclusive && bytes.Equal(a.Key, b.Key)
}

// Bounds is a range of routed keys. The zero value holds them all.
type Bounds struct{ Low, High Bound }

// HashSlotBounds returns the routed keys of the hash slots from low to just below high. It does not validate them.
func HashSlotBounds(low, high uint64) Bounds { return slotBounds(nil, low, high) }

func slotBounds(prefix Key, low, high uint64) Bounds {
	return Bounds{Included(slices.Concat(prefix, slotKey(low))), Excluded(slices.Concat(prefix, slotKey(high)))}
}

// Validate refuses bounds that end before they start.
func (b Bounds) Validate() error {
	if !reaches(b.Low, b.High) {
		return invalid("no key lies between the bounds %q and %q", b.Low.Key, b.High.Key)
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
	below = Bounds{b.Low, Excluded(key)}
	rest = Bounds{Included(key), b.High}
	if below.Validate() != nil || rest.Validate() != nil {
		return Bounds{}, Bounds{}, false
	}
	return below, rest, true
}
