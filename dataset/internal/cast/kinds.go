package cast

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/arrowtype"
)

// Same is [arrow.TypeEqual], and heeds the names of items too.
func Same(a, b arrow.DataType) bool {
	return a == b || arrow.TypeEqual(a, b) && sameNames(a, b)
}

func sameNames(a, b arrow.DataType) bool {
	return slices.EqualFunc(arrowtype.Children(a), arrowtype.Children(b), func(x, y arrow.Field) bool {
		return x.Name == y.Name && sameNames(x.Type, y.Type)
	})
}

// Possible reports whether values of one type can be values of another, because the two hold the same kind of thing:
// numbers, dates, times, durations, timestamps with a zone, those without, strings of bytes, lists, maps or structs.
// A struct may gain fields. Anything can come of nulls. Extension types count as their storage, and dictionaries and
// runs as their values, though neither is made from plain values.
func Possible(from, to arrow.DataType) bool {
	from, to = arrowtype.Storage(from), arrowtype.Storage(to)
	if from.ID() == arrow.NULL || Same(from, to) {
		return true
	}
	switch from := from.(type) {
	case *arrow.RunEndEncodedType:
		return Possible(from.Encoded(), to)
	case *arrow.DictionaryType:
		if to, ok := to.(*arrow.DictionaryType); ok { // entries that no row uses are kept, and so must not fail
			return Same(from.ValueType, to.ValueType) ||
				IsText(from.ValueType) && IsText(to.ValueType) || IsBytes(from.ValueType) && isBinary(to.ValueType)
		}
		return Possible(from.ValueType, to)
	case *arrow.MapType:
		to, ok := to.(*arrow.MapType)
		return ok && Possible(from.KeyType(), to.KeyType()) && Possible(from.ItemType(), to.ItemType())
	case arrow.ListLikeType:
		list, ok := to.(arrow.ListLikeType)
		return ok && to.ID() != arrow.MAP && Possible(from.Elem(), list.Elem())
	case *arrow.StructType:
		to, ok := to.(*arrow.StructType)
		if !ok {
			return false
		}
		left := from.NumFields()
		for i, k := range Match(from.Fields(), to.Fields()) {
			if k >= 0 && Possible(from.Field(k).Type, to.Field(i).Type) {
				left--
			}
		}
		return left == 0
	}
	a, fromNumber := numberOf(from)
	b, toNumber := numberOf(to)
	return fromNumber && toNumber && a.ConvertsTo(b) || IsBytes(from) && IsBytes(to)
}

// IsText reports whether t is a layout of UTF-8 strings.
func IsText(t arrow.DataType) bool {
	return t.ID() == arrow.STRING || t.ID() == arrow.LARGE_STRING || t.ID() == arrow.STRING_VIEW
}

func isBinary(t arrow.DataType) bool {
	return t.ID() == arrow.BINARY || t.ID() == arrow.LARGE_BINARY || t.ID() == arrow.BINARY_VIEW
}

// IsBytes reports whether the values of t are strings of bytes, text or not.
func IsBytes(t arrow.DataType) bool {
	return IsText(t) || isBinary(t) || t.ID() == arrow.FIXED_SIZE_BINARY
}

// Fold returns one spelling for all the names that Spark and DuckDB take for the same.
func Fold(name string) string { return strings.ToLower(name) }

// Match returns, for each field of to, the index of the field in from that has its name, or -1. Fields of one
// name pair off in order. Those that are left then do so whatever their case.
func Match(from, to []arrow.Field) []int {
	matches, taken := slices.Repeat([]int{-1}, len(to)), make([]bool, len(from))
	same := 0
	for ; same < min(len(from), len(to)) && from[same].Name == to[same].Name; same++ {
		matches[same], taken[same] = same, true
	}
	if same == len(from) {
		return matches
	}
	for _, spell := range []func(string) string{func(name string) string { return name }, Fold} {
		free := map[string][]int{}
		for k, field := range from {
			if !taken[k] {
				free[spell(field.Name)] = append(free[spell(field.Name)], k)
			}
		}
		for i, field := range to {
			if name := spell(field.Name); matches[i] < 0 && len(free[name]) > 0 {
				matches[i], free[name] = free[name][0], free[name][1:]
				taken[matches[i]] = true
			}
		}
	}
	return matches
}
