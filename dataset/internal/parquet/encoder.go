package parquet

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/cleave-go/cleave/dataset/internal/ipcfile"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/layout"
)

const (
	// pageBytes is the size, of values and levels as they lie in memory, at which a page ends.
	pageBytes = 1 << 20
	// largeBytes is a size that few chunks need. An encoder neither copies nor keeps a buffer that passes it.
	largeBytes = 4 * pageBytes
	// Rows are added to a page up to so many at a time; fewer where they may all share one long value.
	stepRows, sharingStepRows = 2048, 16
	// A chunk has a dictionary while its values come at least so many times on average, or are at most so few.
	leastRepeats, fewEntries = 4, 16
)

// An encoder writes column chunks, one at a time, and keeps its memory between them.
type encoder struct {
	shredder
	codec    format.CompressionCodec
	compress compressor

	meta       format.ColumnMetaData
	statistics statistics
	dictionary dictionary
	limit      int  // of its entries; 0 once it has been given up
	used       int  // how many of them the pages so far may use, or -1 if none is a page of indices
	seeded     bool // the dictionary came from the arrays, and is kept whatever its size

	indices       []int32
	body, scratch []byte
	pages         [][]byte
}

// A chunk is an encoded column of a row group. Its offsets count from its own start.
type chunk struct {
	meta  format.ColumnMetaData
	pages [][]byte
}

func (e *encoder) encode(t *target, records []arrow.RecordBatch, rows int) (chunk, error) {
	e.start(t, records, rows)
	for _, record := range records {
		data := record.Column(t.path[0].position).Data()
		most := stepRows
		if _, shares := follow(t.path, data); shares {
			most = sharingStepRows
		}
		for from, step := 0, most; from < data.Len() && e.err == nil; from += step {
			step = min(2*step, most, data.Len()-from)
			for step > 1 && shreddedSize(t.path, data, from, from+step) > pageBytes {
				step /= 2
			}
			e.add(t.path, data, from, from+step, 0)
			if e.size() >= pageBytes {
				e.endPage()
			}
		}
	}
	if e.err == nil && len(e.def) > 0 {
		e.endPage()
	}
	c, err := e.finish(), e.err
	if cap(e.body) > largeBytes {
		*e = encoder{codec: e.codec, compress: e.compress}
	}
	return c, err
}

// shreddedSize returns about what some values add to a page, without any values that they share.
func shreddedSize(path []*node, data arrow.ArrayData, from, to int) int {
	if from == to {
		return 0
	}
	from, to = from+data.Offset(), to+data.Offset()
	switch t := arrowtype.Storage(data.DataType()).(type) {
	case *arrow.StructType:
		return shreddedSize(path[1:], data.Children()[path[1].position], from, to)
	case *arrow.ListType, *arrow.LargeListType, *arrow.FixedSizeListType, *arrow.MapType:
		bounds := layout.BoundsOf(data)
		start, _ := bounds(from)
		_, end := bounds(to - 1)
		return shreddedSize(path[1:], data.Children()[0], start, end)
	case *arrow.StringType, *arrow.BinaryType, *arrow.LargeStringType, *arrow.LargeBinaryType:
		offsets, width := layout.BytesOf(data, 1), t.Layout().Buffers[1].ByteWidth
		return 6*(to-from) + unsignedAt(offsets, width, to) - unsignedAt(offsets, width, from)
	default:
		return (2 + widthOf(t)) * (to - from)
	}
}

func (e *encoder) start(t *target, records []arrow.RecordBatch, rows int) {
	e.target, e.err, e.pages = t, nil, nil
	e.meta = format.ColumnMetaData{
		Type: t.element.Type.V, PathInSchema: t.element.path, Codec: e.codec,
		Encoding: []format.Encoding{format.Plain, format.RLE},
	}
	e.statistics = statistics{ordering: t.ordering}
	e.statistics.bounds.reset(t.element.width())
	e.dictionary.reset(t.element.width())
	e.limit = max(rows/leastRepeats, fewEntries)
	e.used, e.seeded = -1, false
	if t.element.Type.V == format.Boolean {
		e.limit = 0
	}
	var last arrow.ArrayData
	for _, record := range records {
		indexed, _ := follow(t.path, record.Column(t.path[0].position).Data())
		if indexed != nil && !ipcfile.SameBytes(indexed.Dictionary(), last) {
			e.seed(indexed)
			last = indexed.Dictionary()
		}
	}
	e.empty()
}

// errTooManyEntries marks dictionaries that together have more entries than their type of index can reach.
var errTooManyEntries = errors.New("its dictionaries together overflow their indices")

// seed takes over an array's dictionary, whose order and unused entries readers restore from Parquet's.
func (e *encoder) seed(indexed arrow.ArrayData) {
	e.limit, e.seeded = math.MaxInt, true
	entries, path := indexed.Dictionary(), []*node{{optional: true}}
	if e.dictionary.len() == 0 && e.dictionary.width == 0 {
		e.dictionary.reserve(entries.Len(), shreddedSize(path, entries, 0, entries.Len()))
	}
	for from := 0; from < entries.Len(); from += stepRows {
		e.empty()
		e.add(path, entries, from, min(from+stepRows, entries.Len()), 0)
		e.indices, _ = e.dictionary.encode(e.indices[:0], &e.values, e.values.len(), e.limit)
	}
	if e.dictionary.len() > ipcfile.MaxEntries(arrowtype.Storage(indexed.DataType()).(*arrow.DictionaryType)) {
		e.err = errTooManyEntries
	}
}

func (e *encoder) endPage() {
	if e.size() > math.MaxInt32/2 {
		e.err = errors.New("a few of its rows hold more than 1 GiB, which is too much for a Parquet page")
		return
	}
	e.body = e.body[:0]
	e.appendLevels(e.rep, e.target.rep)
	e.appendLevels(e.def, e.target.def)
	encoding := e.appendValues()
	nulls := int64(len(e.def) - e.values.len())
	e.statistics.nulls += nulls
	e.meta.NumValues += int64(len(e.def))
	header := format.DataPageHeader{
		NumValues: int32(len(e.def)), Encoding: encoding, Statistics: format.Statistics{NullCount: nulls},
		DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
	}
	e.pages = append(e.pages, e.page(format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(header)})...)
	e.empty()
}

// The run-length encoder fails only on a width that does not suit its values.

func (e *encoder) appendLevels(levels []uint8, highest uint8) {
	if highest > 0 {
		e.scratch, _ = (&rle.Encoding{BitWidth: bits.Len8(highest)}).EncodeLevels(e.scratch, levels)
		e.body = append(binary.LittleEndian.AppendUint32(e.body, uint32(len(e.scratch))), e.scratch...)
	}
}

func (e *encoder) appendValues() format.Encoding {
	indexed := e.index()
	if !indexed || e.seeded { // otherwise the dictionary's bounds are the same, and quicker to find
		e.statistics.add(&e.values)
	}
	switch {
	case indexed:
		width := bits.Len(uint(max(e.used-1, 1)))
		e.scratch, _ = (&rle.Encoding{BitWidth: width}).EncodeInt32(e.scratch, e.indices)
		e.body = append(append(e.body, byte(width)), e.scratch...)
		return format.RLEDictionary
	case e.meta.Type == format.Boolean:
		packBits(extend(&e.body, (e.values.len()+7)/8), e.values.data)
	default:
		e.body = e.values.appendPlain(e.body)
	}
	return format.Plain
}

// index finds the page's values in the dictionary, unless that has stopped paying. Polars reads a categorical only from
// indices, even if it has no entries.
func (e *encoder) index() (ok bool) {
	if e.limit == 0 || e.values.len() == 0 && e.dictionary.len() == 0 && !e.seeded {
		return false
	}
	limit := max(e.limit, e.values.len()/leastRepeats)
	if e.used >= 0 || e.seeded || e.mayRepeat(limit) {
		e.indices, ok = e.dictionary.encode(e.indices[:0], &e.values, e.values.len(), limit)
	}
	if ok {
		e.used = e.dictionary.len()
	}
	if !ok || !e.seeded && len(e.dictionary.data) > pageBytes {
		e.limit = 0
	}
	return ok
}

// mayRepeat reports false if the first few values are nearly all distinct. Drawn at random from no more than limit
// values, they would be expected to hold 32 repeats or more.
func (e *encoder) mayRepeat(limit int) (ok bool) {
	const fewestRepeats = 8
	few := 8 * int(math.Sqrt(float64(limit)))
	if 2*few > limit || few > e.values.len() {
		return true
	}
	e.indices, ok = e.dictionary.encode(e.indices[:0], &e.values, few, few-fewestRepeats)
	return ok
}

// page returns a header and then the body, compressed.
func (e *encoder) page(h format.PageHeader) [][]byte {
	e.scratch = e.compress(e.scratch[:cap(e.scratch)], e.body)
	h.UncompressedPageSize, h.CompressedPageSize = int32(len(e.body)), int32(len(e.scratch))
	header := marshal(&h)
	e.meta.TotalUncompressedSize += int64(len(header) + len(e.body))
	e.meta.TotalCompressedSize += int64(len(header) + len(e.scratch))
	if body := e.scratch; len(body) > largeBytes {
		e.body, e.scratch = nil, nil
		return [][]byte{header, body}
	}
	return [][]byte{append(header, e.scratch...)}
}

func (e *encoder) finish() chunk {
	pages, before, entries := e.pages, e.meta.TotalCompressedSize, e.dictionary.values
	if cap(e.dictionary.data) > largeBytes || cap(e.dictionary.table) > smallTableSize {
		e.dictionary = dictionary{} // so that it can be collected while its page is made
	}
	if e.used >= 0 {
		used := entries.first(e.used)
		if !e.seeded {
			e.statistics.add(&used)
		}
		e.body = used.appendPlain(e.body[:0])
		pages = append(e.page(format.PageHeader{
			Type:                 format.DictionaryPage,
			DictionaryPageHeader: thrift.New(format.DictionaryPageHeader{NumValues: int32(e.used), Encoding: format.Plain}),
		}), pages...)
		e.meta.Encoding = append(e.meta.Encoding, format.RLEDictionary)
	}
	e.meta.DataPageOffset = e.meta.TotalCompressedSize - before
	e.meta.Statistics = e.statistics.result()
	e.pages = nil
	return chunk{e.meta, pages}
}

// marshal encodes one of the format's structures, which cannot fail.
func marshal(v any) []byte { return must(thrift.Marshal(protocol, v)) }
