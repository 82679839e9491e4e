package cpu

import (
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/mem"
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
func (b bitmap) word(row, n int) uint64 { return kernel.BitsAt(b.bytes, b.offset+row, n) }

// A bitmapMove is a validity bitmap, or the values of a bool column, and where it goes.
type bitmapMove struct {
	src bitmap
	dst []byte
}

// addBitmap lists a bitmap, and returns the buffer that it will fill.
func (j *job) addBitmap(moves *[]bitmapMove, src bitmap) batch.Buffer {
	dst := batch.NewBuffer(j.allocator, (j.rows+7)/8)
	if dst.Len() > 0 {
		*moves = append(*moves, bitmapMove{src, dst.Bytes()})
	}
	return dst
}

// flagStrands returns a strand of one byte a row for every eight bitmaps, which move as its bits. Threads can scatter
// bytes side by side, which they could not do with bits.
func (j *job) flagStrands(bitmaps int) (flags []kernel.Strand) {
	size, count := mem.Padded(j.rows), (bitmaps+7)/8
	room := kernel.Aligned(resize(&j.flags, 2*count*size+mem.Alignment))
	for i := range count {
		strand := kernel.Strand{Dst: room[2*i*size:][:size], Src: room[(2*i+1)*size:][:size], Width: 1}
		clear(strand.Dst[j.rows:])
		flags = append(flags, strand)
	}
	return flags
}

func spreadBitmaps(flags []kernel.Strand, moves []bitmapMove, from, to int) {
	for i, m := range moves {
		own := flags[i/8].Src[from:mem.Padded(to)]
		if i%8 == 0 {
			clear(own)
		}
		spreadBits(mem.View[uint64](own), i%8, m.src, from, to)
	}
}

func (w *worker) collectBitmaps(flags []kernel.Strand, moves []bitmapMove) {
	from, to := w.from/8, (w.to+7)/8
	for i, m := range moves {
		collectBits(m.dst[from:to], i%8, mem.View[uint64](flags[i/8].Dst)[from:to])
	}
}

// lowBits has the lowest bit of every byte.
const lowBits = 0x0101010101010101

// spreadBytes has each bit of its index in a byte of its own.
var spreadBytes = func() (table [256]uint64) {
	for b := range table {
		for k := range 8 {
			table[b] |= uint64(b>>k&1) << (8 * k)
		}
	}
	return table
}()

// spreadBits sets the given bit in the byte of each row whose bit is set in src.
func spreadBits(flags []uint64, bit int, src bitmap, from, to int) {
	for row := from; row < to; row += 64 {
		word, eight := src.word(row, min(64, to-row)), flags[(row-from)/8:][:8]
		for i := range eight {
			eight[i], word = eight[i]|spreadBytes[byte(word)]<<(bit&7), word>>8
		}
	}
}

// collectBits is the inverse of spreadBits.
func collectBits(dst []byte, bit int, flags []uint64) {
	for i, eight := range flags[:len(dst)] {
		dst[i] = byte(eight >> (bit & 7) & lowBits * 0x0102040810204080 >> 56) // the product's top byte has one from each
	}
}
