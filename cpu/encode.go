package cpu

import (
	"bytes"

	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

// A hasher runs a hash function over the encodings of a block. The common forms are made a block at a time, and the
// rest by [routing.Key.Append].
type hasher[State any] struct {
	kernel.Hash[State]
	kernels *kernel.Set
	room    *blockScratch
	// packed, if it is set, hashes int64s as [routing.AsPackedInteger].
	packed func(hashes, seeds []State, words []uint64)
}

// hash sets the hash of each row that is not null. It leaves the seeds as they were.
func (h *hasher[State]) hash(hashes, seeds []State, b *keyBlock) {
	switch e := &b.Encoding; {
	case b.Type.Class == scalar.Null:
	case e.Prefix == "" && e.Suffix == "" || h.Streams:
		from := seeds
		if e.Prefix != "" {
			h.constant(hashes, seeds, e.Prefix)
			from = hashes
		}
		if !h.form(hashes, from, b) {
			h.appended(hashes, seeds, b)
		} else if e.Suffix != "" {
			h.constant(hashes, hashes, e.Suffix)
		}
	default:
		h.appended(hashes, seeds, b)
	}
}

// constant hashes the same 1, 2 or 4 bytes for each row.
func (h *hasher[State]) constant(hashes, seeds []State, text string) {
	var word uint64
	for i := range len(text) {
		word |= uint64(text[i]) << (8 * i)
	}
	words := h.room.words[:len(hashes)]
	fill(words, word)
	h.Words(hashes, seeds, words, len(text))
}

// form hashes a block without its prefix and suffix, or returns false if it has no quick way.
func (h *hasher[State]) form(hashes, seeds []State, b *keyBlock) bool {
	e, room := &b.Encoding, h.room.words[:]
	bigEndian := func(words []uint64, size int) {
		h.kernels.BigEndian(room, words, e.Flip, size)
		h.Words(hashes, seeds, room[:b.rows], size)
	}
	switch form := e.Form; {
	case form == routing.AsInteger && e.Flip == 0:
		h.Words(hashes, seeds, b.scaled(room), e.Size)
	case form == routing.AsBigEndian, form == routing.AsInteger && e.Size == 1:
		bigEndian(b.scaled(room), e.Size)
	case form == routing.AsJavaDouble:
		bigEndian(b.oneNaN(room), 8)
	case form == routing.AsFloat32:
		h.Words(hashes, seeds, b.singles(room), 4)
	case form == routing.AsFloat64:
		h.Words(hashes, seeds, b.doubles(room), 8)
	case form == routing.AsPackedInteger && h.packed != nil:
		h.packed(hashes, seeds, b.integers(room))
	case form == routing.AsInt128:
		b.int128s(room)
		h.fixed(hashes, seeds, mem.View[byte](room), 16)
	case form == routing.AsStored && b.Type.Class == scalar.Signed:
		h.fixed(hashes, seeds, b.values, b.Type.Width)
	case form == routing.AsCounted && h.Streams:
		for i := range b.rows {
			room[i] = uint64(len(b.bytes(i)))
		}
		h.Words(hashes, seeds, room[:b.rows], 8)
		h.strings(hashes, hashes, b)
	case form == routing.AsStored, form == routing.AsEscaped && !b.mayHoldZero():
		h.strings(hashes, seeds, b)
	default:
		return false
	}
	return true
}

func (b *keyBlock) mayHoldZero() bool {
	return b.loose != nil || bytes.IndexByte(b.values[b.offsets[0]:b.offsets[b.rows]], 0) >= 0
}

func (h *hasher[State]) fixed(hashes, seeds []State, data []byte, width int) {
	offsets := h.room.offsets[:len(hashes)+1]
	for i := range offsets {
		offsets[i] = int32(i * width)
	}
	h.Strings(hashes, seeds, offsets, data)
}

func (h *hasher[State]) strings(hashes, seeds []State, b *keyBlock) {
	if b.loose == nil {
		h.Strings(hashes, seeds, b.offsets, b.values)
	}
	for i, value := range b.loose {
		hashes[i] = h.Of(value, seeds[i])
	}
}

// appended encodes a row at a time. Values of a bounded size are then hashed together.
func (h *hasher[State]) appended(hashes, seeds []State, b *keyBlock) {
	unbounded := b.Encoding.Form == routing.AsEscaped
	data, offsets := h.room.encoded[:0], h.room.offsets[:b.rows+1]
	offsets[0] = 0
	for i := range b.rows {
		if !b.isNull(i) {
			data = b.Append(data, b.bytes(i))
		}
		if unbounded {
			hashes[i], data = h.Of(data, seeds[i]), data[:0]
		}
		offsets[i+1] = int32(len(data))
	}
	if !unbounded {
		data = append(data, make([]byte, shortBytes)...)
		h.Strings(hashes, seeds, offsets, data)
	}
	h.room.encoded = data
}

// fill sets every element.
func fill[T any](elements []T, value T) {
	if len(elements) > 0 {
		elements[0] = value
	}
	for done := 1; done < len(elements); done *= 2 {
		copy(elements[done:], elements[:done])
	}
}
