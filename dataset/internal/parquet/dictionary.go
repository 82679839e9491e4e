package parquet

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/cleave-go/cleave/internal/mem"
)

// A dictionary numbers distinct values in the order in which they come. Every value that is written passes through it,
// so its table holds short keys itself; parquet-go's tables take no strings, and cannot give up at a limit.
type dictionary struct {
	values
	table []entry // open addressing; at most a quarter full while it is small, and then three quarters
	old   []entry // scratch for growing it
}

type entry struct {
	packed [8]byte // the key, which as a uint64 would be padded to a third more
	number int32   // from 1; 0 marks a free cell
}

// key is the value itself if that fits, and else its hash.
func (e *entry) key() uint64 { return binary.LittleEndian.Uint64(e.packed[:]) }

const firstTableSize, smallTableSize = 256, 1 << 18

const word = 8

var hashSeed, wordSeeds = maphash.MakeSeed(), [3]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64()}

func (d *dictionary) reset(width int) {
	d.values.reset(width)
	d.setTable(resize(d.table, firstTableSize))
}

// reserve makes room in an empty dictionary for many entries, since growing step by step holds them twice.
func (d *dictionary) reserve(entries, size int) {
	if 4*entries > smallTableSize {
		d.data, d.offsets = slices.Grow(d.data, size), slices.Grow(d.offsets, entries)
		d.setTable(resize(d.table, max(entries+entries/2, smallTableSize)))
	}
}

// weight returns about the most memory that a dictionary of some values takes, with the copies that go with it.
func weight(v *values) int { return 3*len(v.data) + 100*v.len() }

func (d *dictionary) setTable(table []entry) {
	clear(table)
	d.table = table
}

func (d *dictionary) place(key uint64) int {
	at, _ := bits.Mul64((key^key>>32)*0x9E3779B97F4A7C15, uint64(len(d.table)))
	return int(at)
}

func (d *dictionary) after(at int) int {
	at++
	if at == len(d.table) {
		return 0
	}
	return at
}

// encode appends the index of each of the first n values of v, adding those that are new. It gives up if there
// come to be more than limit entries.
func (d *dictionary) encode(indices []int32, v *values, n, limit int) (_ []int32, ok bool) {
	out := extend(&indices, n)
	switch v.width {
	case 4:
		ok = encodeWords(d, out, mem.View[uint32](v.data), v, limit)
	case 8:
		ok = encodeWords(d, out, mem.View[uint64](v.data), v, limit)
	default:
		ok = d.encodeBytes(out, v, limit)
	}
	return indices, ok
}

func encodeWords[T uint32 | uint64](d *dictionary, out []int32, words []T, v *values, limit int) bool {
	for i, word := range words[:len(out)] {
		key := uint64(word)
		at := d.place(key)
		for d.table[at].key() != key && d.table[at].number != 0 {
			at = d.after(at)
		}
		out[i] = d.table[at].number - 1
		if out[i] < 0 {
			out[i] = d.insert(at, key, v.at(i))
			if int(out[i]) >= limit {
				return false
			}
		}
	}
	return true
}

func (d *dictionary) encodeBytes(out []int32, v *values, limit int) bool {
	for i := range out {
		value := v.at(i)
		key, exact := uint64(0), true
		if len(value) < word && cap(value) >= word { // the commonest case, without a call
			key = shortKey(binary.LittleEndian.Uint64(value[:word]), len(value))
		} else {
			key, exact = keyOf(value)
		}
		at := d.place(key)
		for e := &d.table[at]; e.number != 0; e = &d.table[at] {
			if e.key() == key && (exact || bytes.Equal(d.at(int(e.number-1)), value)) {
				break
			}
			at = d.after(at)
		}
		out[i] = d.table[at].number - 1
		if out[i] < 0 {
			out[i] = d.insert(at, key, value)
			if int(out[i]) >= limit {
				return false
			}
		}
	}
	return true
}

// keyOf returns a value of under 8 bytes itself, with a 1 bit above it that marks its length. For a longer one it
// returns a hash with the top bit set, which no short value has.
func keyOf(value []byte) (key uint64, exact bool) {
	switch n := len(value); {
	case n > 3*word:
		return maphash.Bytes(hashSeed, value) | 1<<63, false
	case n >= word: // three words cover it
		at := func(i int) uint64 { return binary.LittleEndian.Uint64(value[i:]) }
		high, low := bits.Mul64(at(0)^wordSeeds[0], at(n-word)^wordSeeds[1])
		high, low = bits.Mul64(high^low^uint64(n), at((n-word)/2)^wordSeeds[2])
		return high ^ low | 1<<63, false
	}
	var padded [word]byte
	copy(padded[:], value)
	return shortKey(binary.LittleEndian.Uint64(padded[:]), len(value)), true
}

func shortKey(bytes uint64, length int) uint64 {
	mark := uint64(1) << (8 * length & 63)
	return bytes&(mark-1) | mark
}

// insert adds an entry in a free cell, and returns its index.
func (d *dictionary) insert(at int, key uint64, value []byte) int32 {
	d.add(value)
	n := d.len()
	binary.LittleEndian.PutUint64(d.table[at].packed[:], key)
	d.table[at].number = int32(n)
	if size := len(d.table); 4*n > size && (size < smallTableSize || 4*n > 3*size) {
		d.grow()
	}
	return int32(n - 1)
}

// grow moves the entries to a larger table.
func (d *dictionary) grow() {
	old := d.table
	if len(old) < smallTableSize {
		d.old = append(d.old[:0], old...)
		old = d.old
		d.setTable(resize(d.table, 4*len(old)))
	} else {
		d.setTable(make([]entry, 2*len(old)))
	}
	for _, e := range old {
		if e.number != 0 {
			at := d.place(e.key())
			for d.table[at].number != 0 {
				at = d.after(at)
			}
			d.table[at] = e
		}
	}
}
