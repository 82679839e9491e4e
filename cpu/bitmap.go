package cpu

import (
	"encoding/binary"
	"slices"

	"github.com/cleave-go/cleave/batch"
)

// A bitmap has one bit a row, from bit offset of bytes.
type bitmap struct {
	bytes  []byte
	offset int
}

func bitmapOf(c *batch.Column, buffer batch.Buffer) bitmap {
	return bitmap{batch.Bytes(buffer), c.Offset}
}

// word returns the bits of n rows, from 1 to 64.
func (b bitmap) word(row, n int) uint64 {
	bit := b.offset + row
	window, shift := b.bytes[bit>>3:], uint(bit&7)
	if len(window) < 9 {
		var padded [9]byte
		copy(padded[:], window)
		window = padded[:]
	}
	return (binary.LittleEndian.Uint64(window)>>shift | uint64(window[8])<<(64-shift)) & (^uint64(0) >> (64 - n))
}

// A bitmapMove is a validity bitmap, or the values of a bool column, and where it goes.
type bitmapMove struct {
	src bitmap
	dst []byte
}

// moveBitmaps moves eight bitmaps at a time as the bits of one byte a row. Threads can scatter bytes side by side,
// which they could not do with bits.
func (j *job) moveBitmaps(out *batch.Batch, positions []uint32) error {
	var moves []bitmapMove
	add := func(c *batch.Column, src batch.Buffer, dst *batch.Buffer) {
		*dst = batch.NewBuffer(j.allocator, (out.Rows+7)/8)
		moves = append(moves, bitmapMove{bitmapOf(c, src), batch.Bytes(*dst)})
	}
	for i := range out.Columns {
		c := &j.in.Columns[i]
		if c.Validity != nil {
			add(c, c.Validity, &out.Columns[i].Validity)
		}
		if c.Shape == batch.Bits {
			add(c, c.Values, &out.Columns[i].Values)
		}
	}
	for group := range slices.Chunk(moves, 8) {
		if err := j.moveBitmapGroup(group, positions); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) moveBitmapGroup(group []bitmapMove, positions []uint32) error {
	moved := resize(&j.flags, (len(positions)+7)&^7)
	clear(moved[len(positions):])
	err := j.each(func(w *worker) error {
		return j.blocks(w, func(from, to int) error {
			clear(w.block.flags[:])
			for bit, m := range group {
				spreadBits(batch.View[uint64](w.block.flags[:]), bit, m.src, from, to)
			}
			j.kernels.Scatter(moved, w.block.flags[:], positions[from:to], 1)
			return nil
		})
	})
	if err != nil {
		return err
	}
	return j.each(func(w *worker) error {
		from, to := w.from/8, (w.to+7)/8
		for bit, m := range group {
			collectBits(m.dst[from:to], bit, batch.View[uint64](moved)[from:to])
		}
		return nil
	})
}

// lowBits has the lowest bit of every byte.
const lowBits = 0x0101010101010101

// spreadBits sets the given bit in the byte of each row whose bit is set in src.
func spreadBits(flags []uint64, bit int, src bitmap, from, to int) {
	for row := from; row < to; row += 64 {
		word, eight := src.word(row, min(64, to-row)), flags[(row-from)/8:][:8]
		for i := range eight {
			own := word >> (8 * i) & 0xFF * lowBits & 0x8040201008040201 // byte k keeps bit k alone
			eight[i] |= (own + 0x7F*lowBits) >> 7 & lowBits << (bit & 7)
		}
	}
}

// collectBits is the inverse of spreadBits.
func collectBits(dst []byte, bit int, flags []uint64) {
	for i, eight := range flags[:len(dst)] {
		dst[i] = byte(eight >> (bit & 7) & lowBits * 0x0102040810204080 >> 56) // the product's top byte has one from each
	}
}
