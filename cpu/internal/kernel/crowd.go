package kernel

import (
	"math"

	"github.com/cleave-go/cleave/internal/mem"
)

// A crowd moves two strands into partitions that are too many for a [Scatterer]'s chunks, through a lane. That touches
// one line of its chunks for each row, where direct stores touch two of the result.
//
// Partition p has seat p from its first whole cache line on. Its rows before that line have a seat of their own.
type crowd struct {
	lane   *Lane
	starts []uint32
	rooms  Rooms
	dst    [2]Buffers
	places [1024]Place
}

const (
	crowdChunk = 128
	// A crowd pays from where direct stores outgrow the second-level cache, until its chunks are far larger than that.
	// Into 4,096 partitions it halves a narrow batch's time on Zen 1.
	leastCrowd, mostCrowd = 1 << 11, 1 << 13
	leastCrowdRows        = 64 // in each partition
)

func crowds(set *Set, strands []Strand, partitions, rows int) bool {
	return set.lanes > 0 && len(strands) == 2 && Pairs(strands[0].Width) &&
		partitions >= leastCrowd && partitions <= mostCrowd && rows >= leastCrowdRows*partitions &&
		misalignment(strands[0].Dst) == 0 && misalignment(strands[1].Dst) == 0
}

// lead returns the rows that a partition has room for before its first whole line.
func (c *crowd) lead(p int) int { return -int(c.starts[p]) & (cacheLine/c.lane.width - 1) }

func (c *crowd) begin(set *Set, strands []Strand, starts []uint32) {
	n, width := len(starts), strands[0].Width
	if c.lane == nil || c.lane.width != width {
		c.lane = set.NewLane(width, 2, crowdChunk)
	}
	c.lane.Reserve(2 * n)
	if len(c.rooms.words) != roomWords*n {
		c.rooms, c.dst = NewRooms(n, 0), [2]Buffers{make(Buffers, 2*n), make(Buffers, 2*n)}
	}
	c.starts = starts
	for p, start := range starts {
		mem.View[Room](c.rooms.words)[p] = Room{PlaceOf(n+p, 0), PlaceOf(n+p, c.lead(p))}
		for k, strand := range strands {
			all := strand.Dst[int(start)*width:]
			c.dst[k][n+p], c.dst[k][p] = all, all[min(c.lead(p)*width, len(all)):]
		}
	}
}

func (c *crowd) move(set *Set, strands []Strand, ids []uint32, from int) {
	for width := c.lane.width; len(ids) > 0; {
		n := min(len(ids), len(c.places))
		for placed := set.Place(c.places[:], ids[:n], c.rooms); placed < n; {
			p := int(ids[placed])
			mem.View[Room](c.rooms.words)[p] = Room{PlaceOf(p, 0), PlaceOf(p, math.MaxInt32)}
			placed += set.Place(c.places[placed:], ids[placed:n], c.rooms)
		}
		c.lane.Move(c.places[:n], c.dst, [2][]byte{strands[0].Src[from*width:], strands[1].Src[from*width:]})
		ids, from = ids[n:], from+n
	}
}

func (c *crowd) end(set *Set) {
	set.Fence()
	for p, room := range mem.View[Room](c.rooms.words) {
		if room.Next.Seat() == p {
			c.lane.Drain(len(c.starts)+p, c.lead(p), c.dst)
		}
		c.lane.Drain(room.Next.Seat(), room.Next.Row(), c.dst)
	}
	clear(c.dst[0])
	clear(c.dst[1])
}
