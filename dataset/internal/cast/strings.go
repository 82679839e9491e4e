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
func (c *converter) strings(from arrow.ArrayData, rows selection, to arrow.DataType) (body, error) {
	value := stringReader(from)
	own, err := layout.Of(to)
	if err != nil {
		return body{}, err
	}
	total := 0
	unchecked := IsText(to) && !IsText(arrowtype.Storage(from.DataType()))
	for at, row := range rows.all() {
		v := value(row)
		if own.Shape == layout.Fixed && len(v) != own.Width || unchecked && !utf8.Valid(v) {
			return body{}, &LossError{at}
		}
		total += len(v)
	}
	if own.Shape == layout.Fixed {
		out, err := c.zeros(rows.len(), own.Width)
		if err != nil {
			return body{}, err
		}
		for at, row := range rows.all() {
			copy(out.Bytes()[at*own.Width:], value(row))
		}
		return body{buffers: []*memory.Buffer{out}}, nil
	}
	if own.Width != 8 && total > math.MaxInt32 {
		return body{}, batch.ErrOverflow
	}
	data, err := c.zeros(total, 1)
	if err != nil {
		return body{}, err
	}
	filled := data.Bytes()[:0]
	for _, row := range rows.all() {
		filled = append(filled, value(row)...)
	}
	var places *memory.Buffer
	if own.Shape == layout.Viewed {
		places, err = c.views(rows, value)
	} else {
		places, err = c.offsets(rows, own.Width, func(row int) int { return len(value(row)) })
	}
	return body{buffers: []*memory.Buffer{places, data}}, err
}

// stringReader returns a function that gives the bytes of a row that is not null.
func stringReader(data arrow.ArrayData) func(row int) []byte {
	own, _ := layout.Of(data.DataType())
	switch own.Shape {
	case layout.Viewed:
		views := arrow.ViewHeaderTraits.CastFromBytes(bytesOf(data, 1))
		return func(row int) []byte {
			view := &views[data.Offset()+row]
			if view.IsInline() {
				return view.InlineBytes()
			}
			return bytesOf(data, 2+int(view.BufferIndex()))[view.BufferOffset():][:view.Len()]
		}
	case layout.Variable:
		extent, values := extentReader(data), bytesOf(data, 2)
		return func(row int) []byte { first, n := extent(row); return values[first:][:n] }
	default:
		values, offset := bytesOf(data, 1), data.Offset()
		return func(row int) []byte { return values[(offset+row)*own.Width:][:own.Width] }
	}
}

// views returns those of values that lie end to end in one buffer.
func (c *converter) views(rows selection, value func(row int) []byte) (*memory.Buffer, error) {
	out, err := c.zeros(rows.len(), arrow.ViewHeaderSizeBytes)
	if err != nil {
		return nil, err
	}
	views, offset := arrow.ViewHeaderTraits.CastFromBytes(out.Bytes()), 0
	for at, row := range rows.all() {
		views[at].SetBytes(value(row))
		if !views[at].IsInline() {
			views[at].SetIndexOffset(0, int32(offset))
		}
		offset += views[at].Len()
	}
	return out, nil
}
