package onepass

import (
	"math"
	"sort"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
)

const (
	// mostBytes is the most of one string column in a piece of several rows: what 32-bit offsets can reach.
	mostBytes = math.MaxInt32
	// mostWaste is the most by which a piece's block is larger than its rows need.
	mostWaste = 4
	// mostGrowth is the factor by which a block grows at once. Growing copies the piece, so the steps are few.
	mostGrowth = 16
	// mostRedivided is how often a piece is copied only to divide its block anew. After that it closes.
	mostRedivided = 3
	// The bounds of [sizing.slack].
	leastSlack, mostSlack = 1.0 / 32, 3.0 / 4

	// A chunk is as long as lets a lane's chunks stay in the second-level cache, since sending one out costs a
	// mispredicted branch.
	mostChunk, leastChunk = 512, 128
	leastChunks           = 8 // in each column of a piece, or too many are drained half full
	cachedChunks          = 128 << 10
)

// sizing decides how large the blocks of open pieces are. They start small, and grow with their partition's fraction of
// the rows. With even keys, a piece ends with at most about 60% of the budget divided by the partitions. Nothing here may
// depend on the machine, or pieces would.
type sizing struct {
	*format

	// Twelve sixteenths of the budget are for open pieces and their seats and one is for pieces that wait to be
	// sent. The rest is for the piece that is being sent, which may be copied first.
	openLimit, closedLimit, mostSize int

	mostSeats int
	chunk     int // 0 if chunks would not pay, or there is no room for them

	// slack is the fraction of a block that goes to all string columns alike, whatever they have had so far. It widens while
	// columns overflow, as mostly empty ones do.
	slack float64

	// What the batch in hand suggests.
	partitions  int
	rows        int
	means       []float64 // of the strings of each column
	meanRowBits int

	expected []float64 // scratch
}

func newSizing(f *format, budget, target, partitions int) sizing {
	s := sizing{format: f, closedLimit: budget / 16, mostSize: budget / 6, chunk: mostChunk, slack: leastSlack}
	// Seats to spare let several pieces close before the lanes must catch up, as many as may wait.
	pieceSize := max(min(target, budget/2/partitions), 1)
	s.mostSeats = partitions + partitions/8 + 1 + min(budget/64/seatSize(f, 0), 2*s.closedLimit/pieceSize, 32)
	for s.chunk > leastChunk && partitions*s.chunk > cachedChunks {
		s.chunk /= 2
	}
	perColumn := pieceSize / max(len(f.like.Columns), 1)
	for s.chunk > 0 && (s.mostSeats*seatSize(f, s.chunk) > budget/16 || s.chunk > perColumn/leastChunks) {
		s.chunk /= 2
		if s.chunk < leastChunk {
			s.chunk = 0
		}
	}
	s.openLimit = budget/4*3 - s.mostSeats*seatSize(f, s.chunk) - min(perRegion*len(f.regions), budget/4)
	return s
}

// perRegion is about the bytes that a stream takes for each buffer of its table, whatever the rows: the lane, and the
// lists of columns and buffers of the batches in hand.
const perRegion = 640

// seatSize returns the bytes that a seat takes apart from its block.
func seatSize(f *format, chunk int) int {
	const own, forBuffer = 128, 32
	size := own + forBuffer*len(f.regions)
	for _, r := range f.regions {
		switch {
		case chunk == 0:
		case r.content == values, r.content == offsets:
			size += chunk + mem.Alignment
		case r.content == stringBytes:
			size += stringChunks*chunk + mem.Alignment
		}
	}
	return size
}

// affordable returns how many open pieces fit a budget, with so many bytes for each column.
func affordable(f *format, budget, perColumn int) int {
	block := mem.SizeClass(max(perColumn*len(f.like.Columns), 1))
	return max(1, budget/4*3/(block+seatSize(f, 0)*9/8))
}

// mostGroups keeps the chunks of the first level in the cache, and a group's columns long. But it takes a dozen groups
// or more to use the whole budget.
func mostGroups(f *format, budget int) int {
	const enough, most = 24, 256
	return min(max(affordable(f, budget, 4096), min(affordable(f, budget, 128), enough)), most)
}

func (s *sizing) widenSlack()  { s.slack = min(2*s.slack, mostSlack) }
func (s *sizing) narrowSlack() { s.slack = max(s.slack*0.97, leastSlack) }

// comfortable is the most that open pieces take by choice. The rest is for partitions whose fraction grows.
func (s *sizing) comfortable() int { return s.openLimit / 8 * 7 }

// expect notes a batch, whose offsets may be unsound.
func (s *sizing) expect(b *batch.Batch, partitions int) {
	s.partitions, s.rows = partitions, b.Rows
	s.means, s.meanRowBits = s.means[:0], s.blockBits
	for _, i := range s.texts {
		c := &b.Columns[i]
		mean := float64(stringSize(c, b.Rows)) / float64(b.Rows)
		s.means, s.meanRowBits = append(s.means, mean), s.meanRowBits+int(8*mean)
	}
}

// padding returns the most that a block has beyond its rows.
func (f *format) padding() int { return (len(f.regions) + 2) * mem.Alignment }

// fullSize returns the size of a block in which a piece reaches the target. Strings get an eighth and the slack more, because it is
// not known how they will divide that.
func (s *sizing) fullSize() int {
	size := float64(s.target)
	if s.rowBits < s.blockBits {
		counted := s.meanRowBits - s.blockBits + s.rowBits
		size *= float64(s.meanRowBits) / float64(max(counted, 1))
	}
	if len(s.texts) > 0 {
		size *= 9.0 / 8 / (1 - s.slack)
	}
	return int(min(size+float64(s.padding()+s.blockBits/8+1), float64(max(s.mostSize, mem.SizeClass(1)))))
}

// due returns the size of block that a partition is due, if it has so many times the mean number of rows. That is
// rounded to the nearest power of two, at least a quarter, so that partitions that differ only by chance reuse each
// other's blocks.
func (s *sizing) due(times float64) int {
	times = math.Ldexp(1, max(math.Ilogb(times*math.Sqrt2), -2))
	return wholeClass(int(min(times/float64(s.partitions), 1) * float64(s.comfortable())))
}

// wholeClass rounds a size down to one that a pool does not round up.
func wholeClass(size int) int {
	if size <= mem.SizeClass(1) {
		return mem.SizeClass(1)
	}
	class := mem.SizeClass(size / 2)
	for mem.SizeClass(class+1) <= size {
		class = mem.SizeClass(class + 1)
	}
	return class
}

// firstSize returns the size of a partition's first block: enough for its portion of the batch in hand.
func (s *sizing) firstSize() int {
	portion := min(float64(s.rows)/float64(s.partitions)*float64(s.meanRowBits)/8*1.25, float64(s.mostSize))
	return min(mem.SizeClass(int(portion)+s.padding()), s.due(1), s.fullSize())
}

// nextSize returns the size for a partition that has filled a block, and has had a fraction of the rows meanwhile. While
// memory is plentiful it gets more than its due.
func (s *sizing) nextSize(filled int, fraction float64, openBytes int) int {
	size := min(s.due(fraction*float64(s.partitions)), wholeClass(mostGrowth*filled))
	switch spare := s.comfortable() - openBytes; {
	case spare >= max(filled, s.comfortable()/4):
		size = max(size, mem.SizeClass(2*filled))
	case spare >= 0:
		size = max(size, filled)
	}
	return min(size, s.fullSize())
}

// worthGrowing reports whether a piece that needs more than its block has should move to one of the next size, rather
// than close. A block of the same size is worth it if its columns can divide it better.
func (s *sizing) worthGrowing(size, next int, need extent) bool {
	needed := s.blockSize(need)
	if next == s.fullSize() && needed <= next {
		return len(s.texts) > 0 || next > size
	}
	return float64(needed) <= float64(max(size, next))*(1-s.slack)*2/3
}

// divide sets the capacity of a block of about a size: need, and then as many more rows like those as fit.
func (s *sizing) divide(capacity *extent, need extent, size int) {
	capacity.set(need)
	if len(s.regions) == 0 {
		capacity.rows = layout.MaxRows
		return
	}
	// A few rows say little, so the batch's mean counts as this many.
	const trusted = 32
	spare := max(size-s.blockSize(need), 0)
	slack := int(float64(spare) * s.slack)
	even, perRow := slack/max(len(need.bytes), 1), float64(s.blockBits)/8
	s.expected = s.expected[:0]
	for k, bytes := range need.bytes {
		mean := (float64(bytes) + trusted*s.means[k]) / float64(need.rows+trusted)
		s.expected, perRow = append(s.expected, mean), perRow+mean
	}
	extend := func(rows int) {
		capacity.rows = need.rows + rows
		for k, bytes := range need.bytes {
			capacity.bytes[k] = max(bytes, min(mem.Padded(bytes+even+int(float64(rows)*s.expected[k])), mostBytes))
		}
	}
	rowsIn := func(bytes int) int { return int(min(float64(max(bytes, 0))/perRow, float64(layout.MaxRows-need.rows))) }
	least, most := rowsIn(spare-slack-s.padding()), rowsIn(spare+s.padding())
	extend(least + sort.Search(most-least, func(n int) bool {
		extend(least + n + 1)
		return s.blockSize(*capacity) > size
	}))
	if s.blockSize(*capacity) > size {
		capacity.set(need)
	}
}
