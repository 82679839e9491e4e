package parquet

import (
	"bufio"
	"encoding/binary"
	"hash/crc32"
	"io"
	"math/bits"
	"sync"

	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/cleave-go/cleave/batch"
)

// trustedPageBytes is the most memory that a page's header gets without the footer's agreement.
const trustedPageBytes = 16 << 20

// pages reads the pages of a leaf, one column chunk after another.
type pages struct {
	leaf *leaf
	// convert, if it is set, replaces some values with the stored ones in Arrow's form.
	convert func(into *values, stored values) error

	chunk   *format.ColumnChunk
	source  *bufio.Reader
	size    int64 // of the file
	unread  int64 // levels in the pages after this one
	headers *thrift.Decoder

	dictionary values
	longest    int // of its entries

	// What remains of this page: its values are indices into picks if that is set, and else those from taken on.
	left     int
	def, rep runs
	picks    *values
	indices  runs
	values   values
	taken    int
	encoded  []byte // what the runs read

	someIndices []int32
	*scratch    // while a page is opened
}

// scratch is memory that the columns share, since a wide table has many.
type scratch struct {
	raw, inflated []byte
	stored        values
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// start moves to a column chunk.
func (p *pages) start(content *io.SectionReader, chunk *format.ColumnChunk) {
	meta := &chunk.MetaData
	at := meta.DataPageOffset
	if meta.DictionaryPageOffset > 0 && (meta.DictionaryPageOffset < at || at == 0) {
		at = meta.DictionaryPageOffset
	}
	if p.source == nil {
		p.source = bufio.NewReader(nil)
		p.headers = thrift.NewDecoder(protocol.NewReader(p.source))
	}
	// Some writers understate a chunk's size, so the count of levels says where it ends.
	p.source.Reset(io.NewSectionReader(content, at, content.Size()-at))
	p.chunk, p.size, p.unread, p.left = chunk, content.Size(), meta.NumValues, 0
	p.dictionary, p.longest = p.dictionary.emptied(p.dictionary.width), 0
}

// next moves to the next data page, or returns [io.EOF].
func (p *pages) next() error {
	if p.chunk.FilePath != "" {
		return unsupported("data in another file, %q", p.chunk.FilePath)
	}
	p.scratch = scratches.Get().(*scratch)
	defer func() { scratches.Put(p.scratch); p.scratch = nil }()
	for p.unread > 0 {
		var h format.PageHeader
		if err := p.headers.Decode(&h); err != nil {
			return corrupt("a page header cannot be read: %v", err)
		}
		largest := max(p.chunk.MetaData.TotalUncompressedSize, trustedPageBytes)
		if h.CompressedPageSize < 0 || int64(h.CompressedPageSize) > p.size ||
			h.UncompressedPageSize < 0 || int64(h.UncompressedPageSize) > largest {
			return corrupt("a page has an impossible size")
		}
		p.raw = resize(p.raw, int(h.CompressedPageSize))
		if _, err := io.ReadFull(p.source, p.raw); err != nil {
			return corrupt("a page cannot be read: %v", err)
		}
		if h.CRC != 0 && uint32(h.CRC) != crc32.ChecksumIEEE(p.raw) {
			return corrupt("a page fails its checksum")
		}
		switch h.Type {
		case format.DataPage:
			return p.openV1(&h)
		case format.DataPageV2:
			return p.openV2(&h)
		case format.DictionaryPage:
			if err := p.openDictionary(&h); err != nil {
				return err
			}
		}
	}
	return io.EOF
}

func (p *pages) inflate(raw []byte, size int) ([]byte, error) {
	switch codec := p.chunk.MetaData.Codec; {
	case codec == format.Uncompressed:
		return raw, nil
	case size == 0:
		return nil, nil
	default:
		p.inflated = resize(p.inflated, size)
		return p.inflated, decompress(codec, p.inflated, raw)
	}
}

func (p *pages) openDictionary(h *format.PageHeader) error {
	body, err := p.inflate(p.raw, int(h.UncompressedPageSize))
	if err == nil {
		err = p.decode(format.Plain, body, int(h.DictionaryPageHeader.V.NumValues))
	}
	if err != nil {
		return err
	}
	p.dictionary, p.values = p.values, p.dictionary
	for i := range p.dictionary.len() {
		p.longest = max(p.longest, len(p.dictionary.at(i)))
	}
	return nil
}

func (p *pages) openV1(h *format.PageHeader) error {
	body, err := p.inflate(p.raw, int(h.UncompressedPageSize))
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
		rep, body = cutSized(body)
	}
	if p.leaf.def > 0 {
		def, body = cutSized(body)
	}
	return p.open(v1.NumValues, rep, def, v1.Encoding, body)
}

// cutSized takes bytes that follow their count.
func cutSized(b []byte) (sized, rest []byte) {
	n := binary.LittleEndian.Uint32(b)
	rest = b[4:][n:]
	return b[4:][:n], rest
}

func (p *pages) openV2(h *format.PageHeader) (err error) {
	v2 := &h.DataPageHeaderV2.V
	reps, levels := v2.RepetitionLevelsByteLength, v2.RepetitionLevelsByteLength+v2.DefinitionLevelsByteLength
	body := p.raw[levels:]
	if v2.IsCompressed.V || !v2.IsCompressed.Valid {
		if body, err = p.inflate(body, int(h.UncompressedPageSize-levels)); err != nil {
			return err
		}
	}
	return p.open(v2.NumValues, p.raw[:reps], p.raw[reps:levels], v2.Encoding, body)
}

var booleans = values{width: 1, data: []byte{0, 1}}

func (p *pages) open(count int32, rep, def []byte, encoding format.Encoding, body []byte) error {
	if count < 0 || int64(count) > p.unread {
		return corrupt("its pages have more values than its footer says")
	}
	p.left, p.unread = int(count), p.unread-int64(count)
	var indices []byte
	var width int
	switch p.picks = nil; {
	case len(body) == 0:
		encoding = format.Plain
	case encoding == format.RLEDictionary || encoding == format.PlainDictionary: //nolint:staticcheck // old files have it
		p.picks, indices, width = &p.dictionary, body[1:], int(body[0])
	case encoding == format.RLE && p.leaf.element.Type.V == format.Boolean:
		p.picks, indices, width = &booleans, body[4:], 1
	}
	p.encoded = append(append(append(p.encoded[:0], rep...), def...), indices...)
	p.rep.start(p.encoded[:len(rep)], bits.Len8(p.leaf.rep))
	p.def.start(p.encoded[len(rep):][:len(def)], bits.Len8(p.leaf.def))
	p.indices.start(p.encoded[len(rep)+len(def):], width)
	if p.picks != nil {
		return nil
	}
	return p.decode(encoding, body, int(count))
}

// decode sets the page's values, of which there are at most limit.
func (p *pages) decode(encoding format.Encoding, body []byte, limit int) (err error) {
	physical, v := p.leaf.element.Type.V, &p.values
	if p.convert != nil {
		v = &p.stored
	}
	*v, p.taken = v.emptied(p.leaf.element.width()), 0
	switch {
	case encoding == format.Plain && physical == format.Boolean:
		unpackBits(v.extend(min(8*len(body), limit)), body, 0)
	case encoding == format.Plain && physical == format.ByteArray:
		v.addPlain(body)
	case encoding == format.Plain:
		copy(v.extend(min(len(body)/v.width, limit)), body)
	case encoding == format.ByteStreamSplit && v.width > 0:
		v.data, err = new(bytestreamsplit.Encoding).DecodeFixedLenByteArray(v.data, body, v.width)
	case encoding == format.DeltaBinaryPacked && physical == format.Int32:
		v.data, err = decodeDeltas(v.data, body) // DuckDB gives unsigned values more than 32 bits, so wrap afterwards
		rescale[int32, int64](v.data, v.data, 1, 1)
		v.data = v.data[:len(v.data)/2]
	case encoding == format.DeltaBinaryPacked && physical == format.Int64:
		v.data, err = decodeDeltas(v.data, body)
	case encoding == format.DeltaLengthByteArray && physical == format.ByteArray:
		v.data, v.offsets, err = new(delta.LengthByteArrayEncoding).DecodeByteArray(v.data, body, v.offsets)
	case encoding == format.DeltaByteArray && physical == format.ByteArray:
		v.data, v.offsets, err = new(delta.ByteArrayEncoding).DecodeByteArray(v.data, body, v.offsets)
	case encoding == format.DeltaByteArray && physical == format.FixedLenByteArray:
		v.data, err = new(delta.ByteArrayEncoding).DecodeFixedLenByteArray(v.data, body, v.width)
	default:
		return unsupported("%s values in the encoding %s", physical, encoding)
	}
	if err != nil {
		return corrupt("%v", err)
	}
	if p.convert != nil {
		return p.convert(&p.values, *v)
	}
	return nil
}

// decodeDeltas returns 64-bit values, in the given memory if they fit.
func decodeDeltas(memory, body []byte) ([]byte, error) {
	decoded, err := new(delta.BinaryPackedEncoding).DecodeInt64(batch.View[int64](memory[:cap(memory)])[:0], body)
	return batch.View[byte](decoded), err
}

// takeValues adds the page's next n values to into.
func (p *pages) takeValues(into *values, n int) error {
	if n == 0 {
		return nil
	}
	if p.picks == nil {
		if p.taken += n; p.taken > p.values.len() {
			return corrupt("a page has too few values")
		}
		into.addRange(&p.values, p.taken-n, p.taken)
		return nil
	}
	p.someIndices = resize(p.someIndices, n)
	if err := readRuns(&p.indices, p.someIndices); err != nil {
		return err
	}
	var highest uint32
	for _, index := range p.someIndices {
		highest = max(highest, uint32(index))
	}
	if int64(highest) >= int64(p.picks.len()) {
		return corrupt("an index is beyond its dictionary")
	}
	into.addPicked(p.picks, p.someIndices)
	return nil
}
