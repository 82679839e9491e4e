package parquet

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"

	"github.com/cleave-go/cleave/dataset/internal/stash"
)

// inflatesInSteps reports whether [inflateTo] knows a codec.
func inflatesInSteps(codec format.CompressionCodec) bool {
	return codec != format.Lz4 && codec != format.LZO
}

// inflateTo is [decompress] for a page that is too large for memory.
func inflateTo(s *stash.Stash, codec format.CompressionCodec, src *io.SectionReader, size int64) (stash.Extent, error) {
	var from io.Reader
	var err error
	buffered := bufio.NewReaderSize(src, blockBytes)
	switch codec {
	case format.Snappy:
		return unpackMatches(s, src, size, (*window).snappy)
	case format.Lz4Raw:
		return unpackMatches(s, src, size, (*window).lz4)
	case format.Zstd:
		decoder, _ := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1)) // only a bad option could fail it
		defer decoder.Close()
		from = decoder
	case format.Gzip:
		from, err = gzip.NewReader(buffered)
	case format.Brotli:
		from = brotli.NewReader(buffered)
	default:
		return stash.Extent{}, unsupported("the codec %s", codec)
	}
	var extent stash.Extent
	if err == nil {
		extent, err = s.Copy(from, size)
	}
	if err != nil {
		return extent, corrupt("a page cannot be decompressed as %s", codec)
	}
	return extent, nil
}

// A window decodes a block of Snappy or LZ4, whose libraries need all of the result in memory. It holds the latest
// bytes, and puts the rest in a stash. It panics on damage.
type window struct {
	stash   *stash.Stash
	extent  stash.Extent
	stashed int64
	recent  []byte
}

func unpackMatches(s *stash.Stash, src *io.SectionReader, size int64, do func(*window, *cursor)) (stash.Extent, error) {
	extent, err := s.Reserve(size)
	if err != nil {
		return extent, err
	}
	w, body := window{stash: s, extent: extent}, cursorOver(src)
	do(&w, &body)
	w.slide(0)
	if w.stashed != size {
		return extent, corrupt("a page has not the size that its header says")
	}
	return extent, nil
}

func (w *window) snappy(body *cursor) {
	number := func(bytes int) int {
		var word [4]byte
		copy(word[:], body.take(bytes))
		return int(binary.LittleEndian.Uint32(word[:]))
	}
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
			if _, err := w.stash.ReadAt(extend(&w.recent, some), w.extent.At+w.stashed+int64(start)); err != nil {
				panic(err)
			}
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
	if _, err := w.stash.WriteAt(old, w.extent.At+w.stashed); err != nil {
		panic(err)
	}
	w.stashed += int64(len(old))
	w.recent = append(w.recent[:0], w.recent[len(old):]...)
}
