package parquet

import (
	"encoding/binary"
	"slices"

	"github.com/parquet-go/bitpack"
)

// runs decodes the hybrid of run-length encoding and bit-packing that levels and dictionary indices use. Unlike
// parquet-go's decoder it expands only what is asked for, since a few bytes can stand for billions of values.
type runs struct {
	src      []byte
	width    uint
	left     uint64 // values in this run that are not yet ready
	packed   bool
	repeated int32

	ready, unpacked []int32
}

func (r *runs) start(src []byte, width int) {
	r.src, r.width, r.left, r.ready = src, uint(width), 0, nil
}

func readRuns[T uint8 | int32](r *runs, dst []T) {
	for len(dst) > 0 {
		n := 0
		switch {
		case len(r.ready) > 0:
			n = min(len(dst), len(r.ready))
			for i, v := range r.ready[:n] {
				dst[i] = T(v)
			}
			r.ready = r.ready[n:]
		case r.left == 0:
			r.nextRun()
		case r.packed:
			r.unpack()
		default:
			n = int(min(uint64(len(dst)), r.left))
			fill(dst[:n], T(r.repeated))
			r.left -= uint64(n)
		}
		dst = dst[n:]
	}
}

func (r *runs) nextRun() {
	header, n := binary.Uvarint(r.src)
	if n <= 0 || header > 1<<40 || r.width > 32 {
		panic("a page has too few levels or indices")
	}
	r.src, r.left, r.packed = r.src[n:], header>>1, header&1 == 1
	var value [4]byte
	switch {
	case !r.packed:
		n = bitpack.ByteCount(r.width)
		copy(value[:n], r.src)
		r.src = r.src[n:]
	case r.width == 0:
		r.left, r.packed = 8*r.left, false
	default: // some writers leave out the padding of the last run
		r.left = min(8*r.left, uint64(len(r.src))*8/uint64(r.width))
	}
	r.repeated = int32(binary.LittleEndian.Uint32(value[:]))
}

func (r *runs) unpack() {
	r.unpacked = resize(r.unpacked, int(min(r.left, 256)))
	r.ready, r.left = r.unpacked, r.left-uint64(len(r.unpacked))
	r.src = r.src[unpack(r.ready, r.src, r.width):]
}

// unpack fills dst from the start of src, and returns the bytes that that takes.
func unpack[T int32 | int64](dst []T, src []byte, width uint) int {
	size := bitpack.ByteCount(uint(len(dst)) * width)
	if len(src[size:]) < bitpack.PaddingInt64 { // which Unpack may read
		src = append(slices.Clip(src), make([]byte, bitpack.PaddingInt64)...)
	}
	bitpack.Unpack(dst, src, width)
	return size
}

func fill[T any](s []T, v T) {
	if len(s) > 0 {
		s[0] = v
		for n := 1; n < len(s); n *= 2 {
			copy(s[n:], s[:n])
		}
	}
}
