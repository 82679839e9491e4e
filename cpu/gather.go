package cpu

import (
	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/scalar"
)

const (
	// mostCopied is the most that is copied to make a block plain. It stays in the second-level cache.
	mostCopied = 256 << 10
	// shortBytes is the size of the moves that copy strings. A kernel may read that far past the copy's end.
	shortBytes = 32
)

// gather copies a block's values together. It returns the first row that points outside its buffers, or -1.
//
// Its tight loops give up at anything odd, even under a null, and leave the block to be read a row at a time.
func (k *keyColumn) gather(kernels *kernel.Set, b *keyBlock, room *keyScratch, from int) (bad int) {
	b.values, b.offsets = resize(&room.copied, mostCopied+2*shortBytes), room.offsets[:b.rows+1]
	if places, ok := k.places(b, room, from); ok && k.copyValues(kernels, b, places) {
		return -1
	}

	b.nulls = room.nulls[:(b.rows+63)/64]
	b.offsets, b.loose = nil, resize(&room.loose, b.rows)
	clear(b.nulls)
	for i := range b.loose {
		var ok bool
		b.loose[i], ok = k.value(from + i)
		if !ok {
			return i
		}
		if b.loose[i] == nil {
			b.nulls[i/64] |= 1 << (i % 64)
		}
	}
	if class := k.Type.Class; class != scalar.Bytes && class != scalar.FixedBytes {
		for i, number := range b.loose {
			copy(b.values[i*k.Type.Width:], number)
		}
		b.loose = nil
	}
	return -1
}

// places returns where each row lies among the values, and sets the block's nulls. A null may lie anywhere.
func (k *keyColumn) places(b *keyBlock, room *keyScratch, from int) (places []uint64, ok bool) {
	places = room.places[:b.rows]
	if k.hops == nil {
		countFrom(places, from)
		b.nulls = k.nullsOf(room, from, b.rows)
		return places, true
	}
	hop := &k.hops[0]
	switch {
	case len(k.hops) > 1 || hop.items == 0:
		return nil, false
	case hop.Shape == layout.Runs:
		hop.fillRuns(places, from)
	case hop.Shape == layout.Struct:
		countFrom(places, from)
		b.nulls = hop.nullsOf(room, from, b.rows)
	default:
		indices := hop.indices(room, from, b.rows)
		copy(places, indices.integers(places))
		indices.eachNull(func(row int) { places[row] = 0 })
		b.nulls = indices.nulls
	}
	if !allWithin(mem.View[int64](places), 0, uint64(hop.items-1)) {
		return nil, false
	}
	if k.validity.bytes != nil {
		if b.nulls == nil {
			b.nulls = room.nulls[:(b.rows+63)/64]
			clear(b.nulls)
		}
		for i, place := range places {
			bit := uint64(k.first) + place
			b.nulls[i/64] |= uint64(^k.validity.bytes[bit/8]>>(bit%8)&1) << (i % 64)
		}
	}
	return places, true
}

func countFrom(places []uint64, first int) {
	for i := range places {
		places[i] = uint64(first + i)
	}
}

// indices returns a block of a dictionary's indices.
func (a *array) indices(room *keyScratch, from, n int) keyBlock {
	return keyBlock{Key: a.indexKey, rows: n, values: a.values[from*a.Width:], nulls: a.nullsOf(room, from, n)}
}

// fillRuns sets the run of each row, or one that does not exist if the ends do not ascend past them all.
func (a *array) fillRuns(runs []uint64, from int) {
	for run := a.runOf(from); len(runs) > 0; run++ {
		n := 0
		if run < a.items {
			n = min(integerAt(a.values, a.Width, run)-(a.first+from), len(runs))
		}
		if n <= 0 {
			runs[0] = uint64(a.items)
			return
		}
		for i := range runs[:n] {
			runs[i] = uint64(run)
		}
		runs, from = runs[n:], from+n
	}
}

func (a *array) copyValues(kernels *kernel.Set, b *keyBlock, places []uint64) bool {
	switch {
	case a.Shape == layout.Viewed:
		return kernels.CopyViews(kernel.Strings[int32]{Offsets: b.offsets, Data: b.values[:mostCopied]}, places, a.sources)
	case a.Shape == layout.Variable && a.Width == 4:
		return copyStrings(b, places, mem.View[int32](a.offsets), a.values)
	case a.Shape == layout.Variable:
		return copyStrings(b, places, mem.View[int64](a.offsets), a.values)
	case a.Shape != layout.Fixed || b.Type.Class == scalar.FixedBytes:
		return false
	}
	b.offsets = nil
	switch a.Width {
	case 4:
		copyNumbers[uint32](b.values, a.values, places)
	case 8:
		copyNumbers[uint64](b.values, a.values, places)
	default:
		for i, place := range places {
			copy(b.values[i*a.Width:], a.values[int(place)*a.Width:][:a.Width])
		}
	}
	return true
}

func copyNumbers[T any](dst, src []byte, places []uint64) {
	to, from := mem.View[T](dst)[:len(places)], mem.View[T](src)
	for i, place := range places {
		to[i] = from[place]
	}
}

func copyStrings[O int32 | int64](b *keyBlock, places []uint64, offsets []O, data []byte) bool {
	copied, ends, at := b.values, b.offsets[1:][:len(places)], uint64(0)
	b.offsets[0] = 0
	for i, place := range places {
		start, end := uint64(offsets[place]), uint64(offsets[place+1])
		if start > end || end > uint64(len(data)) || at+end-start > mostCopied {
			return false
		}
		copyShort(copied[at:], data[start:], end-start)
		at += end - start
		ends[i] = int32(at)
	}
	return true
}

// copyShort copies at least size bytes.
func copyShort(dst, src []byte, size uint64) {
	if size <= shortBytes && len(src) >= shortBytes {
		to := (*[shortBytes]byte)(dst) // in halves, which the compiler moves without a call
		*(*[16]byte)(to[:]) = [16]byte(src)
		*(*[16]byte)(to[16:]) = [16]byte(src[16:])
	} else {
		copy(dst, src[:size])
	}
}
