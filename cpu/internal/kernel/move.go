package kernel

import (
	"math/bits"
	"unsafe"

	"github.com/cleave-go/cleave/internal/mem"
)

// Count adds the ids, each below len(counts), to counts. Meanwhile it may prefetch the start of ahead.
func (s *Set) Count(counts, ids []uint32, ahead []byte) {
	n := s.whole(len(ids))
	if len(ahead) == 0 {
		ahead = mem.View[byte](ids)
	}
	if n > 0 {
		s.count(counts, ids[:n], ahead)
	}
	for _, id := range ids[n:] {
		counts[id]++
	}
}

// A Strand is an array of fixed-width values, and where they go.
type Strand struct {
	Dst, Src []byte
	Width    int
}

// A Scatterer moves a few strands at a time for a span of rows, so that they share the work of finding each row's place:
// one or two of one width and, through chunks, a rider of one byte a row.
//
// Where partitions are few and long, it gathers each one's rows in a chunk that stays in the cache, and writes
// whole chunks with streaming stores. Those need not read the lines that they fill, and cannot collide in the cache
// however the partitions are spaced. With more partitions, two strands go as a [crowd]. Otherwise it stores each row
// directly.
//
// Into 256 partitions on Zen 5, none of these gains a tenth: sorting each tile of rows and gathering it, chunks for
// strings, two strands in one chunk, streaming stores of 64 bytes, deferring the flushes, and ids of 8 or 16 bits.
type Scatterer struct {
	set     *Set
	strands []Strand
	width   int
	kernel  chunkedFunc

	crowded bool
	crowd   crowd

	short bool     // whether the partitions are many and short
	next  []uint32 // for each partition: its next row or, with chunks, its next byte in those

	chunk   int       // in bytes; 0 without chunks
	chunks  [3][]byte // for each strand, a chunk for each partition
	targets [][2]int  // for each partition: where in Dst its chunk goes, and how much of that is not its own
	memory  []byte
}

const (
	cacheLine = 64
	// A flush costs a mispredicted branch, so chunks are as long as the second-level cache allows.
	mostChunkRows, leastChunkRows = 64, 16
	mostChunkSize                 = 1024
	mostChunksSize                = 4 << 20 // of all together
	// With more partitions than this, chunks are slower than direct stores, unless those collide.
	fewPartitions = 384
	// leastChunkedRows keeps in the cache a result that fits it.
	leastChunkedRows = 1 << 15
	// Where manyPartitions have at most shortLines each, prefetching a partition's next line misses too much. It is
	// better to find where the row lookAhead further on will go: by a quarter, for 65,536 partitions on Zen 5.
	manyPartitions = 1 << 14
	shortLines     = 4
	lookAhead      = 64
)

// Begin readies s for a span of rows, whose first in partition p goes to row starts[p]. It takes some of the strands,
// which are sorted widest first, and returns the rest.
func (s *Scatterer) Begin(set *Set, strands []Strand, starts []uint32, rows int) (rest []Strand) {
	n := 1
	if len(strands) > 1 && strands[1].Width == strands[0].Width {
		n = 2
	}
	s.set, s.width = set, strands[0].Width
	s.strands, rest = append(s.strands[:0], strands[:n]...), strands[n:]
	s.next = append(s.next[:0], starts...)
	s.short = len(starts) >= manyPartitions && rows*s.width <= shortLines*cacheLine*len(starts)
	s.crowded = crowds(set, s.strands, len(starts), rows)
	if s.crowded {
		s.chunk = 0
		s.crowd.begin(set, s.strands, s.next)
		return rest
	}
	s.chunk = s.chunkSize(rows)
	if s.chunk == 0 {
		return rest
	}
	s.kernel = set.chunked[s.width][n-1]
	if last, ridden := len(rest)-1, set.ridden[s.width][n-1]; ridden != nil && last >= 0 && rest[last].Width == 1 {
		s.kernel = ridden
		s.strands, rest = append(s.strands, rest[last]), rest[:last]
	}

	size := len(starts)*s.chunk + cacheLine // the extra keeps a row's stores in different cache sets
	if len(s.memory) < len(s.strands)*size+cacheLine {
		s.memory = make([]byte, len(s.strands)*size+cacheLine)
	}
	for k := range s.strands {
		s.chunks[k] = Aligned(s.memory)[k*size:][:size]
	}
	s.targets = s.targets[:0]
	for p, start := range starts {
		at := int(start) * s.width
		foreign := at & (s.chunk - 1)
		s.next[p], s.targets = uint32(p*s.chunk+foreign), append(s.targets, [2]int{at - foreign, foreign})
	}
	return rest
}

// Aligned returns b from its first cache line on.
func Aligned(b []byte) []byte { return b[-misalignment(b)&(cacheLine-1):] }

func misalignment(b []byte) int { return int(uintptr(unsafe.Pointer(unsafe.SliceData(b))) % cacheLine) }

func (s *Scatterer) chunkSize(rows int) int {
	if s.width >= len(s.set.chunked) || s.set.chunked[s.width][0] == nil || rows < leastChunkedRows {
		return 0
	}
	for _, strand := range s.strands {
		if misalignment(strand.Dst) != 0 {
			return 0
		}
	}
	partitions, size := len(s.next), min(mostChunkRows*s.width, mostChunkSize)
	suits := func() bool {
		return partitions*size*len(s.strands) <= mostChunksSize && rows*s.width >= 4*size*partitions
	}
	if partitions <= fewPartitions && suits() {
		return size
	}
	for ; size >= max(leastChunkRows*s.width, cacheLine) && s.collides(); size /= 2 {
		if suits() {
			return size
		}
	}
	return 0
}

// collides reports whether the first partitions start in only a few of the first-level cache's 64 sets, as round-robin's
// do in a batch whose size is a power of two.
func (s *Scatterer) collides() bool {
	var sets uint64
	some := s.next[:min(len(s.next), 64)]
	for _, start := range some {
		sets |= 1 << (int(start) * s.width / cacheLine % 64)
	}
	return 4*bits.OnesCount64(sets) <= len(some)
}

// Move moves the next rows, which start at row from of each Src.
func (s *Scatterer) Move(ids []uint32, from int) {
	if s.crowded {
		s.crowd.move(s.set, s.strands, ids, from)
		return
	}
	var dst, src, chunks [3]*byte
	for k, strand := range s.strands {
		values := strand.Src[from*strand.Width:][:len(ids)*strand.Width]
		dst[k], src[k], chunks[k] = &strand.Dst[0], &values[0], unsafe.SliceData(s.chunks[k])
	}
	if s.chunk > 0 {
		s.kernel(ids, s.next, dst, src, chunks, s.targets, s.chunk-1)
		return
	}
	kernels, n := &s.set.scatter, s.set.whole(len(ids))
	if s.short {
		kernels, n = &s.set.scatterShort, s.set.whole(len(ids)-lookAhead)
	}
	if n > 0 && s.width < len(kernels) && kernels[s.width][0] != nil {
		kernels[s.width][len(s.strands)-1](ids[:n], s.next, dst, src)
		ids, from = ids[n:], from+n
	}
	switch s.width {
	case 1:
		scatterValues[uint8](s.strands, ids, s.next, from)
	case 2:
		scatterValues[uint16](s.strands, ids, s.next, from)
	case 4:
		scatterValues[uint32](s.strands, ids, s.next, from)
	case 8:
		scatterValues[uint64](s.strands, ids, s.next, from)
	case 16:
		scatterValues[[2]uint64](s.strands, ids, s.next, from)
	default:
		for i, id := range ids {
			for _, strand := range s.strands {
				copy(strand.Dst[int(s.next[id])*s.width:][:s.width], strand.Src[(from+i)*s.width:])
			}
			s.next[id]++
		}
	}
}

func scatterValues[T any](strands []Strand, ids, next []uint32, from int) {
	if len(ids) == 0 {
		return
	}
	first, second := strands[0], strands[len(strands)-1] // a single strand is simply stored twice
	dst0, src0 := mem.View[T](first.Dst), mem.View[T](first.Src)[from:][:len(ids)]
	dst1, src1 := mem.View[T](second.Dst), mem.View[T](second.Src)[from:][:len(ids)]
	for i, id := range ids {
		position := next[id]
		dst0[position], dst1[position], next[id] = src0[i], src1[i], position+1
	}
}

// End writes what is left in the chunks, and lets go of the strands.
func (s *Scatterer) End() {
	if s.crowded {
		s.crowd.end(s.set)
	}
	for k := 0; s.chunk > 0 && k < len(s.strands); k++ {
		dst, chunks, shift := s.strands[k].Dst, s.chunks[k], bits.TrailingZeros(uint(s.width/s.strands[k].Width))
		for p, target := range s.targets {
			at, foreign := target[0], target[1]
			copy(dst[(at+foreign)>>shift:], chunks[(p*s.chunk+foreign)>>shift:s.next[p]>>shift])
		}
	}
	clear(s.strands)
}
