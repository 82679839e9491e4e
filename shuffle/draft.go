package shuffle

import (
	"iter"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/scheme"
)

// A moved batch is one that is ordered by partition. All of it stays in memory until its last row has gone.
type moved struct {
	batch *batch.Batch
	size  sizer
	footprint
	serial   int64 // a partition's segments are in the order of this
	segments int   // that it began with
	rows     int   // that have not gone
}

// A segment is consecutive rows of a moved batch.
type segment struct {
	of       *moved
	from, to int32
}

func (s segment) rows() int           { return int(s.to - s.from) }
func (s segment) bytes() int          { return s.of.size.bytes(int(s.from), int(s.to)) }
func (s segment) slice() *batch.Batch { return s.of.batch.Slice(int(s.from), int(s.to)) }

// A draft is consecutive rows of one partition, which still lie in their moved batches.
type draft struct {
	label       scheme.Label
	segments    []segment
	rows, bytes int
}

func (d *draft) add(s segment) {
	d.segments = append(d.segments, s)
	d.rows, d.bytes = d.rows+s.rows(), d.bytes+s.bytes()
}

func (d *draft) firstBatch() *moved { return d.segments[0].of }
func (d *draft) holdsRows() bool    { return d.rows > 0 }

// cut takes off as many of the first rows as fit both limits, and at least one.
func (d *draft) cut(rows, bytes int) draft {
	front := draft{label: d.label}
	if d.rows <= rows && d.bytes <= bytes {
		front, *d = *d, front
		return front
	}
	for len(d.segments) > 0 {
		s := &d.segments[0]
		from := int(s.from)
		end := int32(s.of.size.fit(from, from+min(s.rows(), rows-front.rows), bytes-front.bytes))
		if front.rows == 0 {
			end = max(end, s.from+1)
		}
		if end > s.from {
			front.add(segment{s.of, s.from, end})
		}
		d.bytes -= s.bytes()
		s.from = end
		if s.rows() > 0 {
			d.bytes += s.bytes()
			break
		}
		*s, d.segments = segment{}, d.segments[1:]
	}
	d.rows -= front.rows
	return front
}

// drafts is a group that is sent together.
type drafts []draft

// Halves cuts the group between drafts, or else between segments, or else between rows.
func (group drafts) Halves() (front, back drafts, ok bool) {
	if n := len(group); n > 1 {
		return group[:n/2], group[n/2:], true
	}
	d := &group[0]
	rows := d.rows / 2
	if n := len(d.segments); n > 1 {
		rows = 0
		for _, s := range d.segments[:n/2] {
			rows += s.rows()
		}
	}
	if rows == 0 {
		return nil, nil, false
	}
	return drafts{d.cut(rows, d.bytes)}, group, true
}

// groups yields as many drafts at a time as weigh no more than room, and at least one.
func groups(all iter.Seq[draft], room int, weigh func(*draft) int) iter.Seq[[]draft] {
	return func(yield func([]draft) bool) {
		var group []draft
		left := room
		for d := range all {
			group = append(group, d)
			weight := weigh(&group[len(group)-1])
			left -= weight
			if left < 0 && len(group) > 1 {
				if !yield(group[:len(group)-1]) {
					return
				}
				group, left = append(group[:0], d), room-weight
			}
		}
		if len(group) > 0 {
			yield(group)
		}
	}
}

// stretches returns the segments of some drafts in order, with neighbours merged.
func stretches(group []draft) (merged []segment) {
	for _, d := range group {
		for _, s := range d.segments {
			merged = extended(merged, s)
		}
	}
	return merged
}

// extended appends a segment, or lengthens the last one if the two are neighbours.
func extended(segments []segment, s segment) []segment {
	if n := len(segments) - 1; n >= 0 && segments[n].of == s.of && segments[n].to == s.from {
		segments[n].to = s.to
		return segments
	}
	return append(segments, s)
}
