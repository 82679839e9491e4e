package rebatch

import "github.com/cleave-go/cleave/batch"

// A Load is consecutive rows of a table that are worked on together. It owns its batches.
type Load struct {
	Batches []*batch.Batch
	First   int64 // the table's rows before it
	Rows    int
}

// Add takes over the batch that follows the load's rows.
func (l *Load) Add(b *batch.Batch) {
	l.Batches = append(l.Batches, b)
	l.Rows += b.Rows
}

// Takes is the rule for gathering: it reports whether a batch of so many rows should join the load. Small neighbours do,
// until they have enough rows together. A batch that has enough by itself is not worth copying.
func (l *Load) Takes(rows, enough int) bool { return l.Rows < enough && rows < enough }

// Next returns the empty load that follows l.
func (l *Load) Next() Load { return Load{First: l.First + int64(l.Rows)} }

// Halves cuts the load between its batches. A lone batch is first replaced by two slices of it. The halves have the
// load's own batches, so releasing the load releases them too.
func (l *Load) Halves() (front, back *Load, ok bool) {
	if len(l.Batches) == 1 && l.Rows > 1 {
		b := l.Batches[0]
		l.Batches = []*batch.Batch{b.Slice(0, b.Rows/2), b.Slice(b.Rows/2, b.Rows)}
		b.Release()
	}
	n := len(l.Batches) / 2
	front = &Load{First: l.First}
	for _, b := range l.Batches[:n] {
		front.Add(b)
	}
	back = &Load{Batches: l.Batches[n:], First: l.First + int64(front.Rows), Rows: l.Rows - front.Rows}
	return front, back, n > 0
}

// Release gives up the load's batches. Releasing it again does nothing.
func (l *Load) Release() { Release(l.Batches) }

// Release gives up some batches.
func Release(batches []*batch.Batch) {
	for _, b := range batches {
		b.Release()
	}
}
