package cast

import (
	"math"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/layout"
)

// strings converts values that are bytes with no other structure, as is any flat type that stays the same.
func (c *converter) strings(b *body, from arrow.ArrayData, to arrow.DataType) error {
	value, total := stringReader(from), 0
	unchecked := IsText(to) && !IsText(arrowtype.Storage(from.DataType()))
	for at, row := range b.rows.all() {
		v := value(row)
		if b.Shape == layout.Fixed && len(v) != b.Width || unchecked && !utf8.Valid(v) {
			return &LossError{at}
		}
		if b.Shape == layout.Fixed {
			copy(b.values.Bytes()[at*b.Width:], v)
		}
		total += len(v)
	}
	if b.Shape == layout.Fixed {
		return nil
	}
	if b.Width != 8 && total > math.MaxInt32 {
		return batch.ErrOverflow
	}
	data := c.zeros(total, 1)
	if c.overflow != nil {
		return c.overflow
	}
	filled := data.Bytes()[:0]
	for at, row := range b.rows.all() {
		v := value(row)
		if b.Shape == layout.Viewed {
			view := &arrow.ViewHeaderTraits.CastFromBytes(b.values.Bytes())[at]
			view.SetBytes(v)
			if !view.IsInline() {
				view.SetIndexOffset(0, int32(len(filled)))
			}
		}
		filled = append(filled, v...)
	}
	if b.Shape == layout.Viewed {
		b.data = []*memory.Buffer{data}
		return nil
	}
	b.values = data
	return b.setOffsets(func(row int) int { return len(value(row)) })
}

// stringReader returns a function that gives the bytes of a row that is not null.
func stringReader(data arrow.ArrayData) func(row int) []byte {
	own, _ := layout.Of(data.DataType())
	offset := data.Offset()
	switch own.Shape {
	case layout.Viewed:
		views := arrow.ViewHeaderTraits.CastFromBytes(layout.BytesOf(data, 1))
		return func(row int) []byte {
			view := &views[offset+row]
			if view.IsInline() {
				return view.InlineBytes()
			}
			return layout.BytesOf(data, 2+int(view.BufferIndex()))[view.BufferOffset():][:view.Len()]
		}
	case layout.Variable:
		extent, values := extentReader(data), layout.BytesOf(data, 2)
		return func(row int) []byte { first, n := extent(row); return values[first:][:n] }
	default:
		values := layout.BytesOf(data, 1)
		return func(row int) []byte { return values[(offset+row)*own.Width:][:own.Width] }
	}
}
