package parquet

import (
	"bufio"
	"hash/crc32"
	"io"
	"math/bits"
	"sync"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// trustedPageBytes is the largest size that a page's header may claim without the footer's agreement.
const trustedPageBytes = 16 << 20

// pages reads the pages of a leaf, one column chunk after another.
type pages struct {
	leaf *leaf
	// convert, if it is set, fills into with the stored values in Arrow's form.
	convert func(into *values, stored values) error
	// room is nil in a survey, which decodes each page as it is opened.
	room *room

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

// next moves to the next data page, or returns [io.EOF].
func (p *pages) next() (err error) {
	if p.unread <= 0 {
		return io.EOF
	}
	if p.chunk.FilePath != "" {
		return unsupported("data in another file, %q", p.chunk.FilePath)
	}
	defer catchDamage(&err)
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	for p.unread > 0 {
		h, raw, err := p.nextHeader(s)
		if err != nil {
			return err
		}
		switch h.Type {
		case format.DataPage:
			return p.openV1(h, raw)
		case format.DataPageV2:
			return p.openV2(h, raw)
		case format.DictionaryPage:
			if err := p.openDictionary(s, h, raw); err != nil {
				return err
			}
		}
	}
	return io.EOF
}

// nextHeader moves past a page, and returns its header and its stored bytes. Unless it is too large, they are in s.
func (p *pages) nextHeader(s *scratch) (*format.PageHeader, *cursor, error) {
	h := new(format.PageHeader)
	rest := io.NewSectionReader(p.content, p.at, p.content.Size()-p.at)
	s.source.Reset(rest)
	if err := s.headers.Decode(h); err != nil {
		return nil, nil, corrupt("a page header cannot be read: %v", err)
	}
	read, _ := rest.Seek(0, io.SeekCurrent) // which cannot fail
	at, size := p.at+read-int64(s.source.Buffered()), int64(h.CompressedPageSize)
	p.at = at + size
	largest := max(p.chunk.MetaData.TotalUncompressedSize, trustedPageBytes)
	if size < 0 || p.at > p.content.Size() || h.UncompressedPageSize < 0 || int64(h.UncompressedPageSize) > largest {
		return nil, nil, corrupt("a page has an impossible size")
	}
	raw := cursorOver(io.NewSectionReader(p.content, at, size))
	if p.room == nil || int(max(h.CompressedPageSize, h.UncompressedPageSize)) <= p.room.page ||
		!inflatesInSteps(p.chunk.MetaData.Codec) {
		s.raw = resize(s.raw, int(size))
		if _, err := io.ReadFull(s.source, s.raw); err != nil {
			return nil, nil, corrupt("a page cannot be read: %v", err)
		}
		raw = cursor{data: s.raw}
	}
	if h.CRC != 0 && uint32(h.CRC) != checksum(raw.fork()) {
		return nil, nil, corrupt("a page fails its checksum")
	}
	return h, &raw, nil
}

func checksum(c cursor) (sum uint32) {
	for c.len() > 0 {
		sum = crc32.Update(sum, crc32.IEEETable, c.take(min(c.len(), blockBytes)))
	}
	return sum
}

// inflate returns the rest of a page as it was before it was compressed. If it is in memory, it is added to into.
func (p *pages) inflate(into *[]byte, raw *cursor, codec format.CompressionCodec, size int) (*cursor, error) {
	switch {
	case codec == format.Uncompressed && raw.file != nil:
		return raw, nil
	case codec == format.Uncompressed:
		body := extend(into, raw.len())
		copy(body, raw.data)
		return &cursor{data: body}, nil
	case size == 0:
		return new(cursor), nil
	case raw.file == nil:
		body := extend(into, size)
		return &cursor{data: body}, decompress(codec, body, raw.data)
	default:
		extent, err := inflateTo(p.room.stash, codec, raw.rest(), int64(size))
		return new(cursorOver(p.room.stash.Open(extent))), err
	}
}

func (p *pages) openV1(h *format.PageHeader, raw *cursor) error {
	p.page = p.page[:0]
	body, err := p.inflate(&p.page, raw, p.chunk.MetaData.Codec, int(h.UncompressedPageSize))
	if err != nil {
		return err
	}
	v1 := &h.DataPageHeader.V
	if p.leaf.rep > 0 && v1.RepetitionLevelEncoding != format.RLE ||
		p.leaf.def > 0 && v1.DefinitionLevelEncoding != format.RLE {
		return unsupported("levels in the retired encoding BIT_PACKED")
	}
	var rep, def []byte
	if p.leaf.rep > 0 {
		rep = body.keep(body.size())
	}
	if p.leaf.def > 0 {
		def = body.keep(body.size())
	}
	return p.open(v1.NumValues, rep, def, v1.Encoding, body)
}

func (p *pages) openV2(h *format.PageHeader, raw *cursor) error {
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
	body, err := p.inflate(&p.page, raw, codec, int(h.UncompressedPageSize)-len(levels))
	if err != nil {
		return err
	}
	reps := v2.RepetitionLevelsByteLength
	return p.open(v2.NumValues, levels[:reps], levels[reps:], v2.Encoding, body)
}

var booleans = values{width: 1, data: []byte{0, 1}}

func (p *pages) open(count int32, rep, def []byte, encoding format.Encoding, body *cursor) (err error) {
	if count < 0 || int64(count) > p.unread {
		return corrupt("its pages have more values than its footer says")
	}
	p.left, p.unread = int(count), p.unread-int64(count)
	p.rep.start(rep, bits.Len8(p.leaf.rep))
	p.def.start(def, bits.Len8(p.leaf.def))
	p.ready.reset(p.ready.width)
	p.taken, p.picks, p.decoder = 0, nil, nil
	switch {
	case body.len() == 0:
		return nil
	case encoding == format.RLEDictionary || encoding == format.PlainDictionary: //nolint:staticcheck // old files have it
		width := int(body.take(1)[0])
		p.picks = &p.dictionary
		p.indices.start(body.keep(body.len()), width)
		return nil
	case encoding == format.RLE && p.leaf.element.Type.V == format.Boolean:
		body.skip(4)
		p.picks = &booleans
		p.indices.start(body.keep(body.len()), 1)
		return nil
	}
	p.decoder, err = newDecoder(p.leaf.element, encoding, body, int(count))
	if err != nil || p.room != nil {
		return err
	}
	return p.decode(&p.ready, p.decoder, body.len())
}

// decode replaces some values with the next of a decoder, in Arrow's form.
func (p *pages) decode(into *values, d decoder, bytes int) error {
	v := into
	if p.convert != nil {
		v = &p.stored
	}
	v.reset(p.leaf.element.width())
	d(v, bytes)
	if p.convert != nil {
		return p.convert(into, *v)
	}
	return nil
}
