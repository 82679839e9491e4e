package ipcfile

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/cleave-go/cleave/internal/arrowtype"
)

// dictionaries know where the entries of each dictionary are: with the decoder, or on disk.
type dictionaries struct {
	byID    map[int64]*dictionary
	byField []*dictionary // of the fields that lie within no other dictionary, depth first
	held    int64         // the bytes of all that the decoder has
	onDisk  int           // how many have entries there
}

// A dictionary has the entries that the decoder holds, and then any that are on disk.
type dictionary struct {
	whole             bool  // it cannot be thinned: it has an order, or it holds or lies within another dictionary
	held, heldEntries int64 // in bytes, and their number
	onDisk            []*stored
	valueType         arrow.DataType // unless it lies within another
}

// declare notes how a field is encoded. Outer is the dictionary within whose entries the field lies, or nil.
func (all *dictionaries) declare(encoding table, outer *dictionary) *dictionary {
	id := encoding.number(encodingID, 8)
	d := cmp.Or(all.byID[id], new(dictionary))
	all.byID[id] = d
	d.whole = d.whole || encoding.number(encodingIsOrdered, 1) != 0
	if outer == nil {
		all.byField = append(all.byField, d)
	} else {
		d.whole, outer.whole = true, true
	}
	return d
}

// setTypes gives the first of some dictionaries the types that they have in some fields, and returns the others.
func setTypes(byField []*dictionary, fields []arrow.Field) []*dictionary {
	for _, field := range fields {
		if t, ok := arrowtype.Storage(field.Type).(*arrow.DictionaryType); ok {
			byField[0].valueType, byField = t.ValueType, byField[1:]
		} else {
			byField = setTypes(byField, arrowtype.Children(field.Type))
		}
	}
	return byField
}

// room returns the bytes that new entries of a dictionary may take in memory. All dictionaries together get a quarter
// of the total, in which those that are replaced or added to count twice for a moment. A small one always fits.
func (all *dictionaries) room(d *dictionary, isDelta bool, total int64) int64 {
	left, small := total/4-all.held, total/128
	switch {
	case !isDelta:
		return max(left, small)
	case d.onDisk != nil:
		return -1
	default:
		return max((left-d.held)/2, small-d.held)
	}
}

// forget notes that a dictionary is being replaced.
func (all *dictionaries) forget(d *dictionary) {
	if d.onDisk != nil {
		all.onDisk--
	}
	all.held -= d.held
	d.held, d.heldEntries, d.onDisk = 0, 0, nil
}

// thin returns the entries that an array of indices uses, in their order. It changes the indices to suit a dictionary of
// only those.
func thin(data *array.Data) (used []int64) {
	indexType := arrowtype.Storage(data.DataType()).(*arrow.DictionaryType).IndexType
	indices := ints{data.Buffers()[1].Bytes(), indexType.(arrow.FixedWidthDataType).Bytes()}
	mask := int64(-1)
	if arrow.IsUnsignedInteger(indexType.ID()) {
		mask = 1<<(8*indices.width) - 1
	}
	for i := range data.Len() {
		if data.NullN() == 0 || bitutil.BitIsSet(data.Buffers()[0].Bytes(), i) {
			used = append(used, indices.at(i)&mask)
		}
	}
	slices.Sort(used)
	used = slices.Compact(used)
	for i := range data.Len() {
		index, found := slices.BinarySearch(used, indices.at(i)&mask)
		if !found { // it lies under a null
			index = 0
		}
		indices.set(i, int64(index))
	}
	return used
}

// entries returns those of a dictionary at some ascending indices. The decoder holds the first, and the rest are on disk.
func (c *cutter) entries(held arrow.ArrayData, d *dictionary, used []int64) arrow.ArrayData {
	if len(used) == 0 {
		return c.cut(held, d.onDisk[0], nil)
	}
	head := storedOf(held)
	head.Len = d.heldEntries // without the rows of any blank batches
	var found []arrow.ArrayData
	var first int64
	for _, s := range slices.Concat([]*stored{head}, d.onDisk) {
		var wanted cover
		for ; len(used) > 0 && used[0] < first+s.Len; used = used[1:] {
			wanted.add(used[0]-first, 1)
		}
		if wanted.size > 0 {
			found = append(found, c.cut(held, s, wanted.spans))
		}
		first += s.Len
	}
	require(len(used) == 0)
	if len(found) == 1 {
		return found[0]
	}
	return concatenate(found...)
}

// storedOf lets a cutter read an array that is in memory, at offset 0.
func storedOf(data arrow.ArrayData) *stored {
	s := &stored{node: node{Len: int64(data.Len()), Nulls: int64(data.NullN())}}
	for _, buffer := range data.Buffers() {
		s.buffers = append(s.buffers, sectionOf(contentsOf(buffer)))
	}
	if len(s.buffers) == 0 || s.buffers[0].Size() == 0 {
		s.Nulls = 0 // it has no validity bitmap to read
	}
	for _, child := range data.Children() {
		s.children = append(s.children, storedOf(child))
	}
	return s
}
