package arrowgen

import (
	"bytes"
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

func (g Generator) bits(n int, shareSet float64) []byte {
	bitmap := make([]byte, (n+7)/8)
	for i := range 8 * len(bitmap) {
		bitutil.SetBitTo(bitmap, i, g.Float64() < shareSet)
	}
	return bitmap
}

// oddFloats are the zeros, infinities, NaNs and the least subnormal, by width.
var oddFloats = map[int][]uint64{
	2: {0, 0x8000, 0x7C00, 0xFC00, 0x7E00, 0xFE00, 0x7C01, 1},
	4: {0, 1 << 31, 0x7F800000, 0xFF800000, 0x7FC00000, 0xFFC00000, 0x7F800001, 1},
	8: {0, 1 << 63, 0x7FF0 << 48, 0xFFF0 << 48, 0x7FF8 << 48, 0xFFF8 << 48, 0x7FF0<<48 | 1, 1},
}

// values returns numbers of every magnitude, with enough extremes and small ones for keys to tie.
func (g Generator) values(t arrow.FixedWidthDataType, n int) []byte {
	width := t.Bytes()
	all := make([]byte, n*width)
	for i := 0; i < len(all); i += width {
		value, sign := all[i:][:width], Pick[byte](g, 0, 0xFF)
		for j := range value {
			value[j] = sign
		}
		switch kind := g.IntN(8); {
		case kind < 2 && arrow.IsFloating(t.ID()):
			copy(value, binary.LittleEndian.AppendUint64(nil, Pick(g, oddFloats[width]...)))
		case kind == 0:
			value[width-1] ^= 0x80
		case kind < 4:
			value[0] ^= byte(g.IntN(3))
		default:
			for j := range Pick(g, width, 1+g.IntN(width)) {
				value[j] = byte(g.Uint32())
			}
		}
	}
	return all
}

// stringMaker returns a source of strings that often tie, share a long prefix or differ only by a trailing zero.
func (g Generator) stringMaker(utf8 bool) func() []byte {
	alphabet := []string{"\x00", "a", "b", "z", "\xff", "\x80"}
	if utf8 {
		alphabet[4], alphabet[5] = "é", "💰"
	}
	prefix := Pick(g, "", "", "https://example.com/")
	return func() []byte {
		s := []byte(Pick(g, prefix, prefix, prefix, prefix[:len(prefix)/2]))
		length := g.IntN(Pick(g, 3, 3, 12, 40))
		if g.IntN(100) == 0 {
			s = append(s, bytes.Repeat([]byte("long"), g.IntN(80))...)
		}
		for range length {
			s = append(s, Pick(g, alphabet...)...)
		}
		return s
	}
}

func (g Generator) strings(n int, utf8 bool, width int) body {
	next, data := g.stringMaker(utf8), []byte(Pick(g, "", "unused"))
	offsets := []int{len(data)}
	for range n {
		data = append(data, next()...)
		offsets = append(offsets, len(data))
	}
	return body{buffers: [][]byte{integers(offsets, width), data}}
}

func (g Generator) views(n int, utf8 bool) body {
	next, views, data := g.stringMaker(utf8), make([]arrow.ViewHeader, n), make([][]byte, 1+g.IntN(3))
	for i := range views {
		if i > 0 && g.IntN(10) == 0 {
			views[i] = views[g.IntN(i)]
			continue
		}
		s, buffer := next(), g.IntN(len(data))
		if views[i].SetBytes(s); !views[i].IsInline() {
			views[i].SetIndexOffset(int32(buffer), int32(len(data[buffer])))
			data[buffer] = append(data[buffer], s...)
		}
	}
	return body{buffers: append([][]byte{arrow.GetBytes(views)}, data...)}
}

func integers(values []int, width int) []byte {
	var all []byte
	for _, v := range values {
		all = append(all, binary.LittleEndian.AppendUint64(nil, uint64(v))[:width]...)
	}
	return all
}
