package parquet

import (
	"bufio"
	"bytes"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// trustedPageBytes is the largest size that a page's header may claim without the footer's agreement.
const trustedPageBytes = 16 << 20

// pages reads the pages of a leaf, one column chunk after another. It panics on damage, for [catchDamage].
type pages struct {
	leaf *leaf
	// convert, if it is set, fills into with the stored values in Arrow's form.
	convert func(into *values, stored values)
	room    *room

	chunk   *columnChunk
	content *io.SectionReader
	at      int64 // where the next page is
	unread  int64 // levels from there on

	dictionary values
	remote     *remoteDictionary // in its place, if that is too large
	longest    int               // of its entries

	// What remains of this page.
	left     int // levels
	def, rep runs
	picks    *values // if it is set, the values are its entries at the indices
	indices  runs
	ready    values // otherwise they are these, from taken on, and then the decoder's
	taken    int
	decoder  decoder
	page     []byte // what the runs and the decoder read, unless it is too large

	someIndices []int32
	stored      values // before they are converted
}

// scratch is memory that the columns share while they open a page, since a wide table has many.
type scratch struct {
	source        *bufio.Reader
	headers       *thrift.Decoder
	raw, inflated []byte
}

var scratches = sync.Pool{New: func() any {
	source := bufio.NewReader(nil)
	return &scratch{source: source, headers: thrift.NewDecoder(protocol.NewReader(source))}
}}

// start moves to a column chunk.
func (p *pages) start(content *io.SectionReader, chunk *columnChunk) {
	meta := &chunk.MetaData
	p.at = meta.DataPageOffset
	if meta.DictionaryPageOffset > 0 && (meta.DictionaryPageOffset < p.at || p.at == 0) {
		p.at = meta.DictionaryPageOffset
	}
	// Some writers understate a chunk's size, so the count of levels says where it ends.
	p.unread, p.left = meta.NumValues, 0
	p.chunk, p.content = chunk, content
	p.dictionary.reset(p.dictionary.width)
	p.remote, p.longest = nil, 0
}

// held returns about the memory that the page and the dictionary keep.
func (p *pages) held() int {
	n := cap(p.page) + p.dictionary.held() + p.ready.held() + p.stored.held()
	if p.left > 0 && len(p.page) == 0 { // it is read from a file
		n += 3*blockBytes + cap(p.rep.src) + cap(p.def.src) + cap(p.indices.src) + p.ready.held()
	}
	if p.remote != nil {
		n += 4 * cap(p.remote.starts)
	}
	return n
}

// next moves to the next data page, and reports whether there was one.
func (p *pages) next() bool {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	for p.unread > 0 {
		if p.chunk.FilePath != "" {
			panic(refusal{unsupported("data in another file, %q", p.chunk.FilePath)})
		}
		h, raw := p.nextHeader(s)
		switch h.Type {
		case format.DataPage:
			p.openV1(h, raw)
			return true
		case format.DataPageV2:
			p.openV2(h, raw)
			return true
		case format.DictionaryPage:
			p.openDictionary(s, h, raw)
		}
	}
	return false
}

// nextHeader moves past a page, and returns its header and its stored bytes. Unless it is too large, they are in s.
func (p *pages) nextHeader(s *scratch) (*format.PageHeader, *cursor) {
	h := new(format.PageHeader)
	rest := io.NewSectionReader(p.content, p.at, p.content.Size()-p.at)
	s.source.Reset(rest)
	if err := s.headers.Decode(h); err != nil {
		panic("a page header cannot be read: " + err.Error())
	}
	read := must(rest.Seek(0, io.SeekCurrent))
	at, size := p.at+read-int64(s.source.Buffered()), int64(h.CompressedPageSize)
	p.at = at + size
	largest := max(p.chunk.MetaData.TotalUncompressedSize, trustedPageBytes)
	if size < 0 || p.at > p.content.Size() || h.UncompressedPageSize < 0 || int64(h.UncompressedPageSize) > largest {
		panic("a page has an impossible size")
	}
	raw := cursorOver(io.NewSectionReader(p.content, at, size))
	if int(max(h.CompressedPageSize, h.UncompressedPageSize)) <= p.room.page || p.chunk.MetaData.Codec == format.Lz4 {
		s.raw = resize(s.raw, int(size))
		must(io.ReadFull(s.source, s.raw))
		raw = cursor{data: s.raw}
	}
	if h.CRC != 0 && uint32(h.CRC) != checksum(raw.fork()) {
		panic("a page fails its checksum")
	}
	return h, &raw
}

func checksum(c cursor) (sum uint32) {
	for c.len() > 0 {
		sum = crc32.Update(sum, crc32.IEEETable, c.take(min(c.len(), blockBytes)))
	}
	return sum
}

// inflate returns the rest of a page as it was before it was compressed. If it is in memory, it is added to into.
func (p *pages) inflate(into *[]byte, raw *cursor, codec format.CompressionCodec, size int) *cursor {
	switch {
	case codec == format.Uncompressed && raw.file != nil:
		return raw
	case codec == format.Uncompressed:
		body := extend(into, raw.len())
		copy(body, raw.data)
		return &cursor{data: body}
	case size == 0:
		return new(cursor)
	case raw.file == nil:
		body := extend(into, size)
		decompress(codec, body, raw.data)
		return &cursor{data: body}
	default:
		extent := inflateTo(p.room.stash, codec, raw.rest(), int64(size))
		return new(cursorOver(p.room.stash.Open(extent)))
	}
}

func (p *pages) openV1(h *format.PageHeader, raw *cursor) {
	p.page = p.page[:0]
	body := p.inflate(&p.page, raw, p.chunk.MetaData.Codec, int(h.UncompressedPageSize))
	v1 := &h.DataPageHeader.V
	levels := func(highest uint8, encoding format.Encoding) []byte {
		if highest == 0 {
			return nil
		}
		if encoding != format.RLE {
			panic(refusal{unsupported("levels in the retired encoding BIT_PACKED")})
		}
		return body.keep(body.size())
	}
	rep, def := levels(p.leaf.rep, v1.RepetitionLevelEncoding), levels(p.leaf.def, v1.DefinitionLevelEncoding)
	p.open(v1.NumValues, rep, def, v1.Encoding, body)
}

func (p *pages) openV2(h *format.PageHeader, raw *cursor) {
	v2, codec := &h.DataPageHeaderV2.V, p.chunk.MetaData.Codec
	levels := raw.keep(int(v2.RepetitionLevelsByteLength) + int(v2.DefinitionLevelsByteLength))
	p.page = p.page[:0]
	if raw.file == nil {
		p.page = append(p.page, levels...)
		levels = p.page[:len(levels):len(levels)]
	}
	if v2.IsCompressed.Valid && !v2.IsCompressed.V {
		codec = format.Uncompressed
	}
	body := p.inflate(&p.page, raw, codec, int(h.UncompressedPageSize)-len(levels))
	reps := v2.RepetitionLevelsByteLength
	p.open(v2.NumValues, levels[:reps], levels[reps:], v2.Encoding, body)
}

var booleans = values{width: 1, data: []byte{0, 1}}

func (p *pages) open(count int32, rep, def []byte, encoding format.Encoding, body *cursor) {
	if count < 0 || int64(count) > p.unread {
		panic("its pages have more values than its footer says")
	}
	p.left, p.unread = int(count), p.unread-int64(count)
	p.rep.start(rep, bits.Len8(p.leaf.rep))
	p.def.start(def, bits.Len8(p.leaf.def))
	p.ready.reset(p.ready.width)
	p.taken, p.picks, p.decoder = 0, nil, nil
	switch {
	case body.len() == 0:
	case encoding == format.RLEDictionary || encoding == format.PlainDictionary: //nolint:staticcheck // old files have it
		width := int(body.take(1)[0])
		p.picks = &p.dictionary
		p.indices.start(body.keep(body.len()), width)
	case encoding == format.RLE && p.leaf.element.Type.V == format.Boolean:
		body.skip(4)
		p.picks = &booleans
		p.indices.start(body.keep(body.len()), 1)
	default:
		p.decoder = newDecoder(p.leaf.element, encoding, body, int(count))
	}
}

// decode replaces some values with the next of a decoder, in Arrow's form.
func (p *pages) decode(into *values, d decoder, bytes int) {
	v := into
	if p.convert != nil {
		v = &p.stored
	}
	v.reset(p.leaf.element.width())
	d(v, bytes)
	if p.convert != nil {
		p.convert(into, *v)
	}
}

// stepLevels is the most levels that are decoded between two looks at the memory that they take.
const stepLevels = 4096

// step adds up to so many levels to some rows, with their values. It adds fewer if those would take much more than
// size bytes. It reports false at the end of the chunk.
func (p *pages) step(into *shredded, levels, size int) (more bool) {
	for p.left == 0 {
		if !p.next() {
			return false
		}
	}
	n := min(p.left, stepLevels, levels, p.fitting(size), 1+size/(2+into.values.width))
	def := extend(&into.def, n)
	p.left -= n
	if p.leaf.def == 0 {
		clear(def)
	} else {
		readRuns(&p.def, def)
	}
	if p.leaf.rep > 0 {
		readRuns(&p.rep, extend(&into.rep, n))
	}
	p.addValues(&into.values, count(def, p.leaf.def), size)
	return true
}

func count(levels []uint8, level uint8) int { return bytes.Count(levels, []byte{level}) }

// fitting returns how many values may be taken, at least one, if they are to take about the given size.
func (p *pages) fitting(size int) int {
	switch {
	case p.picks != nil:
		return 1 + size/(1+p.longest)
	case p.leaf.element.width() > 0:
		return p.left
	}
	p.refill(size)
	if p.ready.width > 0 || p.taken == p.ready.len() {
		return p.left
	}
	ends := p.ready.offsets[p.taken+1:]
	n, _ := slices.BinarySearch(ends, p.ready.offsets[p.taken]+uint32(min(size, blockBytes)))
	return max(n, 1)
}

// refill decodes more values if none is ready.
func (p *pages) refill(size int) {
	if p.taken == p.ready.len() && p.decoder != nil {
		p.taken = 0
		p.decode(&p.ready, p.decoder, min(size, blockBytes/2))
	}
}

// addValues adds the page's next n values.
func (p *pages) addValues(into *values, n, size int) {
	if n > 0 && p.picks != nil {
		p.addPicked(into, n)
		return
	}
	for n > 0 {
		p.refill(size)
		some := min(n, p.ready.len()-p.taken)
		if some == 0 {
			panic("a page has too few values")
		}
		into.addRange(&p.ready, p.taken, p.taken+some)
		p.taken, n = p.taken+some, n-some
	}
}
