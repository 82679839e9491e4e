package parquet

import (
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/format"
)

func (p *pages) openDictionary(s *scratch, h *format.PageHeader, raw *cursor) {
	s.inflated = s.inflated[:0]
	body := p.inflate(&s.inflated, raw, p.chunk.MetaData.Codec, int(h.UncompressedPageSize))
	e, count := p.leaf.element, max(int(h.DictionaryPageHeader.V.NumValues), 0)
	if body.file != nil && body.len() > p.room.dictionary && e.Type.V != format.Boolean {
		if !isOrdered(p.leaf) {
			p.remote, p.longest = newRemoteDictionary(body, e.width(), count)
			return
		}
		p.room.checkOrdered(body.len(), min(count, body.len()/4))
	}
	plain := newDecoder(e, format.Plain, body, count)
	p.decode(&p.dictionary, func(into *values, bytes int) {
		into.data = slices.Grow(into.data, body.len()+shortBytes)
		plain(into, bytes)
	}, 8*body.len())
	p.stored = values{} // which may be as large as the dictionary
	p.longest = p.dictionary.width
	for i := 0; p.dictionary.width == 0 && i < p.dictionary.len(); i++ {
		p.longest = max(p.longest, len(p.dictionary.at(i)))
	}
}

// A remoteDictionary is a dictionary page that stays in a file.
type remoteDictionary struct {
	body   *io.SectionReader
	count  int
	width  int
	starts []uint32 // if the width varies: where each entry's size is, and where the last entry ends
}

func newRemoteDictionary(body *cursor, width, count int) (_ *remoteDictionary, longest int) {
	d := &remoteDictionary{body: body.rest(), width: width}
	if width > 0 {
		d.count = min(count, body.len()/width)
		return d, width
	}
	d.count = min(count, body.len()/4)
	d.starts = make([]uint32, d.count+1)
	for i := range d.count {
		size := body.size()
		body.skip(size)
		d.starts[i+1] = d.starts[i] + 4 + uint32(size)
		longest = max(longest, size)
	}
	return d, longest
}

// pick adds the entries at some indices, as they are stored.
func (d *remoteDictionary) pick(into *values, indices []int32) {
	for _, i := range indices {
		at, size := int64(i)*int64(d.width), d.width
		if d.width == 0 {
			at, size = int64(d.starts[i])+4, int(d.starts[i+1]-d.starts[i])-4
		}
		if size > 0 {
			must(d.body.ReadAt(extend(&into.data, size), at))
		}
		into.add(nil) // which ends the value
	}
}

// addPicked adds the page's next n values, for which it has indices.
func (p *pages) addPicked(into *values, n int) {
	p.someIndices = resize(p.someIndices, n)
	readRuns(&p.indices, p.someIndices)
	var highest uint32
	for _, index := range p.someIndices {
		highest = max(highest, uint32(index))
	}
	switch {
	case int64(highest) < int64(p.picks.len()):
		into.addPicked(p.picks, p.someIndices)
	case p.remote != nil && int64(highest) < int64(p.remote.count):
		p.decode(&p.ready, func(into *values, _ int) { p.remote.pick(into, p.someIndices) }, 0)
		into.addRange(&p.ready, 0, n)
	default:
		panic("an index is beyond its dictionary")
	}
}
