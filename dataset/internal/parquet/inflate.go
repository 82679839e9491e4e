package parquet

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"

	"github.com/cleave-go/cleave/dataset/internal/stash"
	"github.com/cleave-go/cleave/internal/scalar"
)

// inflateTo is [decompress] for a page that is too large for memory. It does not know the retired codec LZ4.
func inflateTo(s *stash.Stash, codec format.CompressionCodec, src *io.SectionReader, size int64) stash.Extent {
	switch codec {
	case format.Snappy:
		return unpackMatches(s, src, size, (*window).snappy)
	case format.Lz4Raw:
		return unpackMatches(s, src, size, (*window).lz4)
	case format.Zstd:
		decoder := must(zstd.NewReader(bufio.NewReaderSize(src, blockBytes), zstd.WithDecoderConcurrency(1)))
		defer decoder.Close()
		return must(s.Copy(decoder, size))
	default:
		return must(s.Copy(newInflater(codec, bufio.NewReaderSize(src, blockBytes)), size))
	}
}

// A window decodes a block of Snappy or LZ4, whose libraries need all of the result in memory. It holds the latest
// bytes, and puts the rest in a stash. It panics on damage.
type window struct {
	stash   *stash.Stash
	extent  stash.Extent
	stashed int64
	recent  []byte
}

func unpackMatches(s *stash.Stash, src *io.SectionReader, size int64, do func(*window, *cursor)) stash.Extent {
	w, body := window{stash: s, extent: must(s.Reserve(size))}, cursorOver(src)
	do(&w, &body)
	w.slide(0)
	if w.stashed != size {
		panic("a page has not the size that its header says")
	}
	return w.extent
}

func (w *window) snappy(body *cursor) {
	number := func(bytes int) int { return int(scalar.ZeroExtend(body.take(bytes))) }
	body.count() // the size, which the page's header has given
	for body.len() > 0 {
		tag := int(body.take(1)[0])
		switch {
		case tag&3 == 0 && tag>>2 < 60:
			w.literal(body, 1+tag>>2)
		case tag&3 == 0:
			w.literal(body, 1+number(tag>>2-59))
		case tag&3 == 1:
			w.match(tag>>5<<8|number(1), 4+tag>>2&7)
		default:
			w.match(number(2*(tag&3-1)), 1+tag>>2)
		}
	}
}

func (w *window) lz4(body *cursor) {
	length := func(n int) int {
		for more := n == 15; more; {
			added := int(body.take(1)[0])
			n, more = n+added, added == 255
		}
		return n
	}
	for body.len() > 0 {
		token := int(body.take(1)[0])
		w.literal(body, length(token>>4))
		if body.len() > 0 {
			back := int(binary.LittleEndian.Uint16(body.take(2)))
			w.match(back, 4+length(token&15))
		}
	}
}

func (w *window) literal(body *cursor, n int) {
	for ; n > 0; n -= blockBytes {
		w.add(body.take(min(n, blockBytes)))
	}
}

// match repeats n bytes from so far back.
func (w *window) match(back, n int) {
	if back == 0 || int64(back) > w.stashed+int64(len(w.recent)) {
		panic("a page refers to bytes before its start")
	}
	for n > 0 {
		some := min(n, back, blockBytes)
		if start := len(w.recent) - back; start >= 0 {
			w.add(w.recent[start:][:some])
		} else {
			some = min(some, -start)
			must(w.stash.ReadAt(extend(&w.recent, some), w.extent.At+w.stashed+int64(start)))
			w.add(nil) // which may slide
		}
		n -= some
		if some == back && back < blockBytes {
			back *= 2 // they now repeat twice
		}
	}
}

func (w *window) add(b []byte) {
	w.recent = append(w.recent, b...)
	if len(w.recent) >= 12*blockBytes {
		w.slide(2 * blockBytes)
	}
}

// slide stashes all but the last bytes.
func (w *window) slide(keep int) {
	old := w.recent[:len(w.recent)-keep]
	if w.stashed+int64(len(old)) > w.extent.Size {
		panic("a page has not the size that its header says")
	}
	must(w.stash.WriteAt(old, w.extent.At+w.stashed))
	w.stashed += int64(len(old))
	w.recent = append(w.recent[:0], w.recent[len(old):]...)
}
