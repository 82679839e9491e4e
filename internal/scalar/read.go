package scalar

import (
	"encoding/binary"
	"fmt"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/cleave-go/cleave/internal/arrowtype"
)

var errOutside = fmt.Errorf("%w: the value lies outside its buffer", arrow.ErrInvalid)

// A reader reads one array. It keeps its first error, and then returns zeros.
type reader struct {
	arrow.ArrayData
	err error
}

// span returns bytes of one of the array's buffers, or nil after an error.
func (r *reader) span(buffer, from, to int) Cell {
	all, buffers := []byte{}, r.Buffers()
	if buffer >= 0 && buffer < len(buffers) && buffers[buffer] != nil && buffers[buffer].Len() > 0 {
		all = buffers[buffer].Bytes()
	}
	if r.err != nil || from < 0 || to < from || to > len(all) {
		r.err = errOutside
		return nil
	}
	return all[from:to]
}

func (r *reader) fixed(buffer, i, width int) Cell { return r.span(buffer, i*width, (i+1)*width) }

func (r *reader) number(buffer, i, width int) int { return int(SignExtend(r.fixed(buffer, i, width))) }

func (r *reader) bit(buffer, i int) bool {
	b := r.fixed(buffer, i>>3, 1)
	return b != nil && bitutil.BitIsSet(b, i&7)
}

// locate follows row i through dictionaries and runs, to the array that stores its value and the position there. It
// returns no array for a null.
func locate(data arrow.ArrayData, i int) (_ arrow.ArrayData, at int, _ error) {
	if d, ok := data.(*array.Data); ok && d == nil || data == nil || i < 0 || i >= data.Len() {
		return nil, 0, errOutside
	}
	r, at := &reader{ArrayData: data}, i+data.Offset()
	if buffers := data.Buffers(); len(buffers) > 0 && buffers[0] != nil && buffers[0].Len() > 0 && !r.bit(0, at) {
		return nil, 0, r.err
	}
	switch storage := arrowtype.Storage(data.DataType()).(type) {
	case *arrow.NullType:
		return nil, 0, nil
	case *arrow.DictionaryType:
		indices := types[storage.IndexType.ID()]
		index := int(indices.Word(r.fixed(1, at, indices.Width)))
		if r.err != nil {
			return nil, 0, r.err
		}
		return locate(data.Dictionary(), index)
	case *arrow.RunEndEncodedType:
		ends, width := &reader{ArrayData: data.Children()[0]}, types[storage.RunEnds().ID()].Width
		run := sort.Search(ends.Len(), func(run int) bool { return ends.number(1, ends.Offset()+run, width) > at })
		if ends.err != nil {
			return nil, 0, ends.err
		}
		return locate(data.Children()[1], run)
	default:
		return data, at, nil
	}
}

// Read copies value i out of an array whose values have this type.
func (t Type) Read(data arrow.ArrayData, i int) (Cell, error) {
	data, at, err := locate(data, i)
	if data == nil {
		return nil, err
	}
	r := &reader{ArrayData: data}
	c := r.cell(arrowtype.Storage(data.DataType()), t, at)
	if r.err != nil {
		return nil, r.err
	}
	return append(Cell{}, c...), nil
}

// Items are the rows From up to To of a struct's fields, or of a list's elements.
type Items struct {
	Children []arrow.ArrayData
	From, To int
}

// ReadItems returns those of value i of an array of structs or lists, or nil for a null.
func ReadItems(data arrow.ArrayData, i int) (*Items, error) {
	data, at, err := locate(data, i)
	if data == nil {
		return nil, err
	}
	r, items := &reader{ArrayData: data}, &Items{data.Children(), at, at + 1}
	storage, width := arrowtype.Storage(data.DataType()), 4
	if storage.ID() == arrow.LARGE_LIST || storage.ID() == arrow.LARGE_LIST_VIEW {
		width = 8
	}
	switch storage := storage.(type) {
	case *arrow.FixedSizeListType:
		items.From, items.To = at*int(storage.Len()), (at+1)*int(storage.Len())
	case *arrow.ListType, *arrow.LargeListType:
		items.From, items.To = r.number(1, at, width), r.number(1, at+1, width)
	case *arrow.ListViewType, *arrow.LargeListViewType:
		items.From = r.number(1, at, width)
		items.To = items.From + r.number(2, at, width)
	}
	if items.To < items.From || len(items.Children) != storage.(arrow.NestedType).NumFields() {
		return nil, errOutside
	}
	return items, r.err
}

func (r *reader) cell(storage arrow.DataType, t Type, at int) Cell {
	_, isView := storage.(arrow.BinaryViewDataType)
	switch {
	case isView:
		return r.view(at)
	case t.Class == Bit:
		return boolCell(r.bit(1, at))
	case t.Class == Bytes:
		return r.span(2, r.number(1, at, t.Width), r.number(1, at+1, t.Width))
	default:
		return r.fixed(1, at, t.Width)
	}
}

func (r *reader) view(at int) Cell {
	const size, inline = arrow.ViewHeaderSizeBytes, 12
	view := r.fixed(1, at, size)
	if view == nil {
		return nil
	}
	field := func(i int) int { return int(binary.LittleEndian.Uint32(view[4*i:])) } // a negative one is too large
	length := field(0)
	if length <= inline {
		return r.span(1, at*size+4, at*size+4+length)
	}
	return r.span(2+field(2), field(3), field(3)+length)
}
