package ipcfile

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/cleave-go/cleave/internal/arrowtype"
)

// thin gives indices that have been cut a dictionary of only the entries that they use, in their order. The whole
// dictionary has the entries that the decoder holds, and then those on disk.
func (c *cutter) thin(data *array.Data, held arrow.ArrayData, coded *stored) {
	indexType := arrowtype.Storage(data.DataType()).(*arrow.DictionaryType).IndexType
	indices := ints{data.Buffers()[1].Bytes(), indexType.(arrow.FixedWidthDataType).Bytes()}
	mask := int64(-1)
	if arrow.IsUnsignedInteger(indexType.ID()) {
		mask = 1<<(8*indices.width) - 1
	}
	var used []int64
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
	if entries := c.entries(held, coded, used); c.err == nil {
		data.SetDictionary(entries)
	}
}

// entries returns those of a thinned dictionary at some ascending indices.
func (c *cutter) entries(held arrow.ArrayData, coded *stored, used []int64) arrow.ArrayData {
	if len(used) == 0 {
		return c.cut(held, coded.entries[0], nil)
	}
	head := storedOf(held)
	head.Len = coded.heldEntries // without the rows of any blank batches
	var found []arrow.ArrayData
	var first int64
	for _, s := range slices.Concat([]*stored{head}, coded.entries) {
		var wanted cover
		for ; len(used) > 0 && used[0] < first+s.Len; used = used[1:] {
			wanted.add(used[0]-first, 1)
		}
		if wanted.size > 0 {
			found = append(found, c.cut(held, s, wanted.spans))
		}
		first += s.Len
	}
	if !c.require(len(used) == 0) {
		return nil
	}
	if len(found) == 1 {
		return found[0]
	}
	joined, err := concatenate(found...)
	c.err = err
	return joined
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
