package onepass

import (
	"math/bits"
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/renumber"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/slab"
)

// groups is for more partitions than can each have an open piece. A group is 2^shift neighbouring partitions,
// its members. Its rows gather in one open piece, with a last column of tags that says their members, and are
// partitioned again, in the cache, when that closes. All its rows are then sent.
type groups struct {
	*filler
	members *format // of the pieces that are sent
	config  *Config
	out     func(partition int, piece *batch.Batch) error
	shift   int
	limit   int // of a group's piece

	tagged   batch.Batch // the batch in hand, with that column
	tags     []byte
	tagWidth int

	ids      []uint32 // scratch
	measured extent
}

func newGroups(f *format, c *Config, budget, partitions int, send func(int, *batch.Batch) error) *groups {
	g := &groups{members: f, config: c, out: send, limit: budget / 16, tagWidth: 2}
	g.shift = bits.Len(uint(partitions-1) / uint(mostGroups(f, budget)))
	if g.shift > 16 {
		g.tagWidth = 4
	}
	like := *f.like
	like.Columns = append(slices.Clone(like.Columns), fixedColumn(nil, g.tagWidth))
	g.filler = newFiller(newFormat(reshape.Like(&like, 0), 0, f.allocator), c, budget, g.limit, g.groupsOf(partitions), g.split)
	return g
}

// groupsOf returns the groups of so many partitions.
func (g *groups) groupsOf(partitions int) int { return (partitions-1)>>g.shift + 1 }

// fixedColumn returns a column with no type, which borrows its values.
func fixedColumn(values []byte, width int) batch.Column {
	return batch.Column{Layout: layout.Layout{Shape: layout.Fixed, Width: width}, Values: memory.NewBufferBytes(values)}
}

// fill gives the filler the batch with its tags, and the groups of its rows.
func (g *groups) fill(b *batch.Batch, partitions, target, window int, idsOf IDs) error {
	g.members.admit(b, target)
	size := b.Rows * g.tagWidth
	g.tags = slices.Grow(g.tags[:0], size)[:size]
	columns := append(append(g.tagged.Columns[:0], b.Columns...), fixedColumn(g.tags, g.tagWidth))
	g.tagged = *b
	g.tagged.Columns = columns
	defer clear(columns)
	return g.filler.fill(&g.tagged, g.groupsOf(partitions), g.limit, window, func(from, to int) ([]uint32, error) {
		ids, err := idsOf(from, to)
		switch {
		case err != nil:
			return nil, err
		case g.tagWidth == 2:
			tag(mem.View[uint16](g.tags)[from:], ids, g.shift)
		default:
			tag(mem.View[uint32](g.tags)[from:], ids, g.shift)
		}
		return ids, nil
	})
}

// tag turns each id into its group, and notes its member.
func tag[Tag uint16 | uint32](tags []Tag, ids []uint32, shift int) {
	tags, mask := tags[:len(ids)], uint32(1)<<shift-1
	for i, id := range ids {
		ids[i], tags[i] = id>>(shift&31), Tag(id&mask)
	}
}

// membersOf returns the member of each of a group's rows.
func (g *groups) membersOf(tags *batch.Column) []uint32 {
	if tags.Width == 4 {
		return numbersOf(tags)
	}
	narrow := mem.View[uint16](batch.Bytes(tags.Values))
	g.ids = slices.Grow(g.ids[:0], len(narrow))
	ids := g.ids[:len(narrow)]
	for i, tag := range narrow {
		ids[i] = uint32(tag)
	}
	return ids
}

// split sends all the rows of a group's piece.
func (g *groups) split(group int, piece *batch.Batch) error {
	rows, last := *piece, len(piece.Columns)-1
	rows.Columns = piece.Columns[:last]
	ids := g.membersOf(&piece.Columns[last])
	if piece.Rows == 1 { // which may be too large to copy
		return g.out(group<<g.shift|int(ids[0]), &rows)
	}
	members, allocator := renumber.Densely(ids), g.allocator
	if bytes := reshape.Size(rows.Columns...); slab.Pays(bytes, g.inUse) {
		memory := slab.New(allocator, bytes, g.inUse)
		defer memory.Release()
		allocator = memory
	}
	parts, err := g.config.Move(&rows, ids, len(members), allocator)
	if err != nil {
		return err
	}
	defer parts.Release()
	piece.Release()
	for i, member := range members {
		for from, end := int(parts.Offsets[i]), int(parts.Offsets[i+1]); from < end; {
			to := g.fit(parts.Batch, from, end)
			if err := g.sendCopy(group<<g.shift|int(member), parts.Batch, from, to); err != nil {
				return err
			}
			from = to
		}
	}
	return nil
}

// fit returns the end of the longest piece that starts at from and ends by end.
func (g *groups) fit(b *batch.Batch, from, end int) int {
	over := func(to int) bool {
		g.measured = g.members.extentOf(b, from, to, g.measured)
		return g.members.bits(g.measured) > 8*int64(g.members.target)
	}
	if !over(end) {
		return end
	}
	return from + max(1, sort.Search(end-from, func(n int) bool { return over(from + n + 1) }))
}

func (g *groups) sendCopy(partition int, b *batch.Batch, from, to int) error {
	piece := g.members.copyOut(b, from, to)
	defer g.members.retire(piece)
	return g.out(partition, piece)
}
