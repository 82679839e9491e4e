package parquet

import (
	"encoding/binary"
	"slices"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/format"

	"github.com/cleave-go/cleave/internal/mem"
)

// A decoder adds the next values of a page, about so many bytes of them, and none only at the end. It panics on damage.
// parquet-go's decoders take a page whole, and a few bytes of one can stand for gigabytes.
type decoder func(into *values, bytes int)

// newDecoder returns one for at most count values.
func newDecoder(e *element, encoding format.Encoding, body *cursor, count int) decoder {
	physical, width := e.Type.V, e.width()
	switch {
	case encoding == format.Plain && physical == format.Boolean:
		return func(into *values, bytes int) {
			bits := body.take(min(1+bytes/8, body.len(), (count+7)/8))
			n := min(8*len(bits), count)
			unpackBits(into.extend(n), bits, 0)
			count -= n
		}
	case encoding == format.Plain && physical == format.ByteArray:
		return func(into *values, bytes int) { addPlain(into, body, bytes) }
	case encoding == format.Plain:
		return func(into *values, bytes int) {
			for n := min(1+bytes/width, body.len()/width, count); n > 0; {
				some := min(n, 1+blockBytes/width)
				into.data = append(into.data, body.take(some*width)...)
				n, count = n-some, count-some
			}
		}
	case encoding == format.ByteStreamSplit && width > 0:
		return streamSplit(body, width)
	case encoding == format.DeltaBinaryPacked && physical == format.Int32:
		return integers[int32](newDeltas(body)) // DuckDB gives unsigned values more than 32 bits, so wrap afterwards
	case encoding == format.DeltaBinaryPacked && physical == format.Int64:
		return integers[int64](newDeltas(body))
	case encoding == format.DeltaLengthByteArray && physical == format.ByteArray:
		return byteArrays(nil, body)
	case encoding == format.DeltaByteArray && (physical == format.ByteArray || physical == format.FixedLenByteArray):
		return byteArrays(passDeltas(body), body)
	default:
		panic(refusal{unsupported("%s values in the encoding %s", physical, encoding)})
	}
}

// addPlain adds byte arrays in the PLAIN encoding, up to the first that is incomplete.
func addPlain(into *values, body *cursor, bytes int) {
	for bytes -= addShort(into, body, bytes); bytes >= 0 && body.len() >= 4; {
		size := 4 + int(binary.LittleEndian.Uint32(body.peek(4)))
		if size > body.len() {
			return
		}
		into.add(body.take(size)[4:])
		bytes -= size
	}
}

// addShort is addPlain for as long as the values are short and at hand. It returns the bytes that it has read.
func addShort(into *values, body *cursor, bytes int) (read int) {
	src := body.data[:min(len(body.data), bytes+4+shortBytes)]
	at, ends := len(into.data), into.offsets
	out := slices.Grow(into.data, len(src))[:at+len(src)]
	for len(src)-read >= 4+shortBytes {
		size := int(binary.LittleEndian.Uint32(src[read:]))
		if size > shortBytes {
			break
		}
		moveShort(out[at:], src[read+4:])
		at, read = at+size, read+4+size
		ends = append(ends, uint32(at))
	}
	into.data, into.offsets, body.data = out[:at], ends, body.data[read:]
	return read
}

func streamSplit(body *cursor, width int) decoder {
	if body.len()%width != 0 {
		panic("a page ends within a value")
	}
	total, done := body.len()/width, 0
	var streams, joined []byte
	return func(into *values, bytes int) {
		n := min(1+bytes/width, total-done)
		streams = streams[:0]
		for i := range width {
			stream := body.fork()
			stream.skip(i*total + done)
			if stream.file != nil {
				stream.end = stream.at + int64(n)
			}
			streams = append(streams, stream.take(n)...)
		}
		joined, _ = new(bytestreamsplit.Encoding).DecodeFixedLenByteArray(joined, streams, width) // they are whole
		into.data = append(into.data, joined...)
		done += n
	}
}

func integers[T int32 | int64](d *deltas) decoder {
	return func(into *values, bytes int) {
		for ; bytes >= 0 && d.fill(); d.ready = nil {
			added := into.extend(len(d.ready))
			out := mem.View[T](added)
			for i, v := range d.ready {
				out[i] = T(v)
			}
			bytes -= len(added)
		}
	}
}

// byteArrays decodes those whose lengths come first. If prefixes is set, each starts with so much of the one before.
func byteArrays(prefixes *deltas, body *cursor) decoder {
	lengths := passDeltas(body)
	var last []byte
	return func(into *values, bytes int) {
		for bytes >= 0 && lengths.fill() {
			value := body.take(lengths.next())
			if prefixes != nil {
				prefixes.fill()
				prefix := prefixes.next()
				if prefix > len(last) {
					panic("a value has a prefix longer than the value before it")
				}
				last = append(last[:prefix], value...)
				value = last
			}
			if into.width > 0 && len(value) != into.width {
				panic("a value has not the size of its type")
			}
			into.add(value)
			bytes -= 4 + len(value)
		}
	}
}

// deltas decodes DELTA_BINARY_PACKED. That has blocks of miniblocks, each with a multiple of deltaStep values.
type deltas struct {
	body             cursor
	left             int // values that are not yet ready
	miniblocks, size int // in a block, and the values in each

	least, last int64
	widths      []byte // of the miniblocks in this block
	miniblock   int    // the next of those
	width       uint
	inMiniblock int // values that are left in this one

	ready    []int64
	unpacked [4 * deltaStep]int64
}

const deltaStep = 32

func newDeltas(body *cursor) *deltas {
	d := &deltas{body: body.fork()}
	block := d.body.count()
	d.miniblocks, d.left, d.last = d.body.count(), d.body.count(), d.body.varint()
	if d.miniblocks == 0 || block == 0 || block%(d.miniblocks*deltaStep) != 0 {
		panic("a page has blocks of an impossible size")
	}
	d.size = block / d.miniblocks
	if d.left > 0 {
		d.ready, d.left = append(d.unpacked[:0], d.last), d.left-1
	}
	return d
}

// passDeltas is newDeltas that also moves the cursor to their end.
func passDeltas(body *cursor) *deltas {
	d, scout := newDeltas(body), newDeltas(body)
	for ; scout.left > 0; scout.left -= scout.size {
		scout.nextMiniblock()
		scout.body.skip(min(scout.size/8*int(scout.width), scout.body.len()))
	}
	*body = scout.body
	return d
}

func (d *deltas) nextMiniblock() {
	if d.miniblock == len(d.widths) {
		d.least = d.body.varint()
		d.widths, d.miniblock = append(d.widths[:0], d.body.take(d.miniblocks)...), 0
	}
	d.width, d.inMiniblock = uint(d.widths[d.miniblock]), d.size
	d.miniblock++
	if d.width > 64 {
		panic("a page has deltas of more than 64 bits")
	}
}

// fill unpacks more values if none is ready. It reports false at the end.
func (d *deltas) fill() bool {
	if len(d.ready) > 0 || d.left == 0 {
		return len(d.ready) > 0
	}
	if d.inMiniblock == 0 {
		d.nextMiniblock()
	}
	n := min(d.inMiniblock, len(d.unpacked), d.left) // some writers leave out the padding of the last miniblock
	d.ready = d.unpacked[:n]
	d.left -= n
	d.inMiniblock -= n
	d.body.skip(unpack(d.ready, d.body.peek(8*n+bitpack.PaddingInt64), d.width))
	last, least := d.last, d.least
	for i, delta := range d.ready {
		last += least + delta
		d.ready[i] = last
	}
	d.last = last
	return true
}

// next takes a value that is ready, as a length.
func (d *deltas) next() int {
	v := d.ready[0]
	d.ready = d.ready[1:]
	return int(int32(v))
}
