package reshape

import (
	"fmt"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
)

// CheckConcat reports an error unless there are batches, and they have one schema.
func CheckConcat(batches []*batch.Batch) error {
	if len(batches) == 0 {
		return fmt.Errorf("%w: there are no batches to join", batch.ErrMalformed)
	}
	for i, b := range batches {
		if first := batches[0]; b.Schema != first.Schema && !b.Schema.Equal(first.Schema) {
			return fmt.Errorf("%w: batch 0 has %s, but batch %d has %s", batch.ErrMalformed, first.Schema, i, b.Schema)
		}
	}
	return nil
}

// Concat returns the rows of batches that have passed [CheckConcat], in new buffers that hold only what those use.
// An ordered dictionary stays whole, and is shared. It returns nil if the machine has failed.
func Concat(m Machine, batches []*batch.Batch) *batch.Batch {
	return ConcatSpans(m, AllRows(batches), false)
}

// Spans are rows laid end to end. Those from Bounds[i] up to Bounds[i+1] are rows of Batches[i], from its row Firsts[i].
type Spans struct {
	Batches        []*batch.Batch
	Bounds, Firsts []int
}

// AllRows returns a span for each batch.
func AllRows(batches []*batch.Batch) Spans {
	return Spans{batches, boundsOf(len(batches), func(i int) int { return batches[i].Rows }), make([]int, len(batches))}
}

// ConcatSpans is [Concat] of some rows of each batch. With skipFixed, it leaves the columns of a fixed width blank.
func ConcatSpans(m Machine, spans Spans, skipFixed bool) *batch.Batch {
	return retained(m, gatherer{vectors: vectors{m}}.concat(spans, skipFixed))
}

// ConcatVerified is [Concat] of batches that it checks as [Verified] does.
func ConcatVerified(m Machine, batches []*batch.Batch) *batch.Batch {
	return gatherer{vectors: vectors{m}}.concatVerified(batches)
}

// ConcatTight is [ConcatVerified] for offsets that use all that they point into, as those of packed batches do. So it
// needs no wait to learn sizes. If they do not, it fails as if they were malformed.
func ConcatTight(m Machine, batches []*batch.Batch) *batch.Batch {
	return gatherer{vectors: vectors{m}, tight: true}.concatVerified(batches)
}

func (g gatherer) concatVerified(batches []*batch.Batch) *batch.Batch {
	var out *batch.Batch
	g.Each(len(batches[0].Columns)+1, func(k int) {
		if k == len(batches[0].Columns) {
			out = g.concat(AllRows(batches), false)
		} else {
			g.verify(columnsAt(batches, k), !batches[0].Columns[k].Shape.Flat())
		}
	})
	return retained(g.Machine, out)
}

func columnsAt(batches []*batch.Batch, k int) []*batch.Child {
	children := listOf(len(batches), func(i int) batch.Child { return batch.Child{Column: batches[i].Columns[k], Len: batches[i].Rows} })
	return listOf(len(batches), func(i int) *batch.Child { return &children[i] })
}

func (g gatherer) concat(spans Spans, skipFixed bool) *batch.Batch {
	out := Like(spans.Batches[0], last(spans.Bounds))
	if out.Rows > layout.MaxRows {
		g.Fail(fmt.Errorf("%w: there are more than %d", batch.ErrOverflow, layout.MaxRows))
	}
	g.Each(len(out.Columns), func(k int) {
		if skipFixed && out.Columns[k].Shape == layout.Fixed {
			return
		}
		columns := listOf(len(spans.Batches), func(i int) *batch.Column { return &spans.Batches[i].Columns[k] })
		out.Columns[k] = g.gather(columns[0], spansOf(columns, spans.Bounds, spans.Firsts)).Column
	})
	return out
}

// Take returns some rows of a batch whose columns have been validated. What rows may share, such as a dictionary, stays
// as it is. It returns nil if the machine has failed.
func Take(m Machine, b *batch.Batch, rows Selection) *batch.Batch {
	g, out := gatherer{vectors: vectors{m}, share: true, sound: true}, Like(b, rows.Len)
	g.Each(len(b.Columns), func(k int) {
		c := &b.Columns[k]
		out.Columns[k] = g.gather(c, selected([]*batch.Column{c}, []int{0, rows.Len}, rows, []int{0, rows.Starts.Len})).Column
	})
	return retained(m, out)
}

// ShareDictionaries gives batches that have passed [CheckConcat] one copy of each ordered dictionary that is equal in
// all of them. Joining their slices then need not compare those again.
func ShareDictionaries(m Machine, batches []*batch.Batch) {
	g := gatherer{vectors: vectors{m}}
	for k := range batches[0].Columns {
		g.shareDictionaries(listOf(len(batches), func(i int) *batch.Column { return &batches[i].Columns[k] }))
	}
}

// retained makes a batch that borrows its references hold its own, unless the machine has failed.
func retained(m Machine, b *batch.Batch) *batch.Batch {
	if m.Err() != nil {
		return nil
	}
	for k := range b.Columns {
		retain(&b.Columns[k])
	}
	return b
}

// Trim returns the first rows of c, without the rest of its buffers and of the children that are in step with it. What
// rows may share, such as a dictionary, stays as it is. The result borrows its references.
func Trim(m Machine, c *batch.Column, rows int) batch.Column {
	return gatherer{vectors: vectors{m}, share: true, alias: true}.gather(c, spanOf(c, 0, rows)).Column
}

// Verified returns another reference to a checked batch if every column and child of it is sound throughout, and has the
// nulls that it declares. Otherwise it fails, and returns nil.
func Verified(m Machine, b *batch.Batch) *batch.Batch {
	m.Each(len(b.Columns), func(k int) {
		c := &b.Columns[k]
		anyBytesWillDo := c.Validity == nil && (c.Shape == layout.Fixed || c.Shape == layout.Bits)
		if !anyBytesWillDo {
			vectors{m}.verify(columnsAt([]*batch.Batch{b}, k), true)
		}
	})
	if m.Err() != nil {
		return nil
	}
	return b.Slice(0, b.Rows)
}
