package cpu

import (
	"bytes"

	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

// A folder hashes the common encodings of a key a block at a time, and the rest by [routing.Key.Append].

// hash sets the hash of each row that is not null. It leaves the seeds as they were.
func (f *folder[State]) hash(hashes, seeds []State, b *keyBlock) {
	switch e := &b.Encoding; {
	case b.Type.Class == scalar.Null:
	case e.Prefix == "" && e.Suffix == "" || f.Streams:
		from := seeds
		if e.Prefix != "" {
			f.constant(hashes, seeds, e.Prefix)
			from = hashes
		}
		if !f.form(hashes, from, b) {
			f.appended(hashes, seeds, b)
		} else if e.Suffix != "" {
			f.constant(hashes, hashes, e.Suffix)
		}
	default:
		f.appended(hashes, seeds, b)
	}
}

// constant hashes the same 1, 2 or 4 bytes for each row.
func (f *folder[State]) constant(hashes, seeds []State, text string) {
	var word uint64
	for i := range len(text) {
		word |= uint64(text[i]) << (8 * i)
	}
	words := f.room.words[:len(hashes)]
	fill(words, word)
	f.Words(hashes, seeds, words, len(text))
}

// form hashes a block without its prefix and suffix, or returns false if it has no quick way.
func (f *folder[State]) form(hashes, seeds []State, b *keyBlock) bool {
	e, room := &b.Encoding, f.room.words[:]
	bigEndian := func(words []uint64, size int) {
		f.kernels.BigEndian(room, words, e.Flip, size)
		f.Words(hashes, seeds, room[:b.rows], size)
	}
	switch form := e.Form; {
	case form == routing.AsInteger && e.Flip == 0:
		f.Words(hashes, seeds, b.scaled(f.kernels, room), e.Size)
	case form == routing.AsBigEndian, form == routing.AsInteger && e.Size == 1:
		bigEndian(b.scaled(f.kernels, room), e.Size)
	case form == routing.AsJavaDouble:
		bigEndian(b.oneNaN(room), 8)
	case form == routing.AsFloat32:
		f.Words(hashes, seeds, b.singles(room), 4)
	case form == routing.AsFloat64:
		f.Words(hashes, seeds, b.doubles(room), 8)
	case form == routing.AsPackedInteger && f.packed != nil:
		f.packed(hashes, seeds, b.integers(room))
	case form == routing.AsInt128:
		b.int128s(room)
		f.fixed(hashes, seeds, mem.View[byte](room), 16)
	case form == routing.AsStored && b.Type.Class == scalar.Signed:
		f.fixed(hashes, seeds, b.values, b.Type.Width)
	case form == routing.AsCounted && f.Streams:
		for i := range b.rows {
			room[i] = uint64(len(b.bytes(i)))
		}
		f.Words(hashes, seeds, room[:b.rows], 8)
		f.strings(hashes, hashes, b)
	case form == routing.AsStored, form == routing.AsEscaped && !b.mayHoldZero():
		f.strings(hashes, seeds, b)
	default:
		return false
	}
	return true
}

func (b *keyBlock) mayHoldZero() bool {
	return b.loose != nil || bytes.IndexByte(b.values[b.offsets[0]:b.offsets[b.rows]], 0) >= 0
}

func (f *folder[State]) fixed(hashes, seeds []State, data []byte, width int) {
	offsets := f.room.offsets[:len(hashes)+1]
	for i := range offsets {
		offsets[i] = int32(i * width)
	}
	f.Strings(hashes, seeds, offsets, data)
}

func (f *folder[State]) strings(hashes, seeds []State, b *keyBlock) {
	if b.loose == nil {
		f.Strings(hashes, seeds, b.offsets, b.values)
	}
	for i, value := range b.loose {
		hashes[i] = f.Of(value, seeds[i])
	}
}

// appended encodes a row at a time. Values of a bounded size are then hashed together.
func (f *folder[State]) appended(hashes, seeds []State, b *keyBlock) {
	unbounded := b.Encoding.Form == routing.AsEscaped
	data, offsets := f.room.encoded[:0], f.room.offsets[:b.rows+1]
	offsets[0] = 0
	for i := range b.rows {
		if !b.isNull(i) {
			data = b.Append(data, b.bytes(i))
		}
		if unbounded {
			hashes[i], data = f.Of(data, seeds[i]), data[:0]
		}
		offsets[i+1] = int32(len(data))
	}
	if !unbounded {
		data = append(data, make([]byte, shortBytes)...)
		f.Strings(hashes, seeds, offsets, data)
	}
	f.room.encoded = data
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
