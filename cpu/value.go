package cpu

import (
	"encoding/binary"
	"slices"

	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

// byValue gives each row the worker's own number for its value. A string that lies under a null may get one too.
func (r *termRouter) byValue() router {
	key := &r.keys[0]
	f := r.newFinder(key.Type.IsBytes() || key.Type.Family == scalar.DecimalFamily)
	route := func(numbers []uint32, from int) error {
		b, err := key.load(r.kernels, &r.room.key, from, len(numbers))
		switch {
		case err != nil:
			return err
		case f.isStrings:
			r.numberStrings(numbers, b)
			f.fillNulls(r.kernels, numbers, b)
		default:
			r.numberWords(numbers, r.valueWords(b), b)
		}
		return nil
	}
	if len(key.hops) > 0 && key.hops[0].Shape == layout.Indexed && key.hops[0].items <= r.rows {
		return r.byEntryMet(route)
	}
	return route
}

// byEntryMet routes a dictionary by a table of the entries that rows have used, and leaves to route only the first row of
// each. So an entry that no row uses makes no partition, and needs no place.
func (r *termRouter) byEntryMet(route router) router {
	hop, f := &r.keys[0].hops[0], r.room.finder
	table := resize(&f.entries, hop.items)
	clear(table)
	return func(numbers []uint32, from int) error {
		block := hop.indices(&r.room.indices, from, len(numbers))
		indices := block.integers(r.room.indices.places[:])
		for i := 0; i < len(numbers); i++ {
			if i += r.kernels.InWindow(numbers[i:], indices[i:], table, 0); i == len(numbers) || block.isNull(i) {
				continue
			}
			if err := route(numbers[i:i+1], from+i); err != nil {
				return err
			}
			table[indices[i]] = numbers[i] + 1
		}
		f.fillNulls(r.kernels, numbers, &block)
		return nil
	}
}

// valueWords returns [routing.Term.AppendValue] of a block for which that has 8 bytes.
func (r *termRouter) valueWords(b *keyBlock) []uint64 {
	room := r.room.words[:b.rows]
	switch {
	case b.Type.Class == scalar.Float:
		for i, double := range b.doubles(room) {
			if double == 0 { // which keeps its sign
				room[i] = uint64(b.values[(i+1)*b.Type.Width-1]) << 56
			}
		}
		return room
	case r.term.Width == 0:
		return b.integers(room)
	}
	words, width := b.integers(room), uint64(r.term.Width)
	if width == 1 || b.Type.Class == scalar.Unsigned && b.Type.Width == 8 {
		for i, word := range words {
			room[i] = r.term.TruncateWord(word)
		}
		return room
	}
	r.kernels.FloorDivide(room, words, width)
	for i := range room {
		room[i] = r.term.Wrap(room[i] * width)
	}
	return room
}

// numberStrings numbers [routing.Term.AppendValue] of any other block.
func (r *termRouter) numberStrings(numbers []uint32, b *keyBlock) {
	set, width := &r.room.finder.strings, r.term.Width
	switch {
	case b.Type.Family == scalar.DecimalFamily:
		words, offsets := r.room.words[:], r.room.offsets[:b.rows+1]
		b.int128s(words)
		b.eachNull(func(row int) { words[2*row], words[2*row+1] = 0, 0 })
		for i := 0; width > 0 && i < b.rows; i++ {
			v := r.term.TruncateDecimal(scalar.Int128{Lo: words[2*i], Hi: words[2*i+1]})
			words[2*i], words[2*i+1] = v.Lo, v.Hi
		}
		for i := range offsets {
			offsets[i] = int32(16 * i)
		}
		set.Number(numbers, offsets, mem.View[byte](words), 0)
	case b.loose == nil && (width == 0 || b.Type.Family != scalar.TextFamily || isASCII(b.values[b.offsets[0]:b.offsets[b.rows]])):
		set.Number(numbers, b.offsets, b.values, width)
	default:
		for i := range numbers {
			numbers[i] = set.NumberOf(r.term.Cut(b.bytes(i)))
		}
	}
}

func isASCII(text []byte) bool {
	var all uint64
	for ; len(text) >= 32; text = text[32:] {
		all |= binary.LittleEndian.Uint64(text) | binary.LittleEndian.Uint64(text[8:]) |
			binary.LittleEndian.Uint64(text[16:]) | binary.LittleEndian.Uint64(text[24:])
	}
	return all&0x8080808080808080 == 0 && !slices.ContainsFunc(text, func(b byte) bool { return b >= 0x80 })
}

// mayHaveNulls reports whether any row of a key that is not nested can be null.
func (k *keyColumn) mayHaveNulls() bool {
	return k.validity.bytes != nil || slices.ContainsFunc(k.hops, func(hop array) bool { return hop.validity.bytes != nil })
}

// appendItem adds to a tuple the value for which the router has given its own number.
func (r *termRouter) appendItem(tuple []byte, own uint32) []byte {
	switch f := r.room.finder; {
	case r.term.Kind != routing.ByValue:
		return r.term.AppendNumber(tuple, r.numberFor(own))
	case int(own) == f.null:
		return routing.AppendItem(tuple, nil)
	case f.isStrings:
		return routing.AppendItem(tuple, f.strings.String(own))
	default:
		return routing.AppendWord(tuple, f.met[own])
	}
}
