package cpu

import (
	"cmp"
	"context"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/parallel"
	"github.com/cleave-go/cleave/internal/replica"
	"github.com/cleave-go/cleave/internal/routing"
)

const (
	// blockRows is the rows that a kernel gets at a time. A block of encoded keys stays in the first-level cache.
	blockRows = 1024
	// minWorkerRows is the fewest rows that repay waking another thread.
	minWorkerRows = 16 * blockRows
)

// A job is one call on one batch.
type job struct {
	*host
	ctx        context.Context
	in         *batch.Batch
	partitions int // 0 if the job only routes
	workers    []*worker
	derived    []*batch.IDs // keys that other terms compute
	kept       []uint32     // if not nil, routing by a hash keeps each row's here

	// What is moved is the batch's rows or, if some are replicated, their copies. Ids and workers' spans are of those.
	rows   int
	copies *replica.Copies

	// Jobs are pooled, so that each leaves this memory for the next.
	ids        []uint32
	renumbered []uint32 // see dropEmpty
	flags      []byte   // see flagStrands
	allWorkers []*worker
}

// A worker has a span of rows to itself.
type worker struct {
	number   int
	from, to int
	err      error

	route router        // of the plan
	terms []*termRouter // for each of its terms, and any more that earlier plans had

	numbers []uint32 // room for a block's, under one of several terms

	// For a sparse plan, by the worker's own numbers.
	ids    []uint32
	labels []int64
	tuples routing.Tuples

	rows         []uint32 // for each partition: the worker's count of rows, and then where they start
	bytes, limit []int    // for each partition: the same for the bytes of a string column, and where they end
	cursors      []uint64 // room for a kernel.Cursor for each partition
	scatterer    kernel.Scatterer
}

// start returns a job that uses at most so many threads.
func (b *host) start(ctx context.Context, in *batch.Batch, partitions, threads int) *job {
	j := b.jobs.Get().(*job)
	j.host, j.ctx, j.in, j.rows = b, ctx, in, in.Rows
	j.employ(partitions, threads)
	return j
}

// employ divides the batch among at most so many workers.
func (j *job) employ(partitions, threads int) {
	// Each worker has a counter for each partition, so it must have as many rows for scratch to stay O(rows + N).
	count := max(1, min(threads, j.in.Rows/max(minWorkerRows, partitions)))
	for len(j.allWorkers) < count {
		j.allWorkers = append(j.allWorkers, &worker{number: len(j.allWorkers)})
	}
	j.partitions, j.workers = partitions, j.allWorkers[:count]
	j.divide(0, j.in.Rows)
}

// divide gives each worker a span of the rows from up to to.
func (j *job) divide(from, to int) {
	blocks, count := (to-from+blockRows-1)/blockRows, len(j.workers)
	for i, w := range j.workers {
		w.from, w.to = from+blocks*i/count*blockRows, min(from+blocks*(i+1)/count*blockRows, to)
	}
}

// finish returns the job to its pool, holding on to no batch and no plan.
func (j *job) finish() {
	for _, w := range j.allWorkers {
		w.route = nil
		for _, r := range w.terms {
			r.term, r.keys, r.kept, r.route = nil, nil, nil, nil
			r.room.key.forget()
		}
	}
	mem.ReleaseAll(j.derived)
	pool := j.jobs
	j.host, j.ctx, j.in, j.derived, j.kept, j.copies = nil, nil, nil, nil, nil, nil
	pool.Put(j)
}

// each runs work on every worker at once. It returns the error of the earliest rows.
func (j *job) each(work func(*worker) error) error {
	err := j.ctx.Err()
	if len(j.workers) == 1 { // a small batch allocates no closure
		return cmp.Or(err, work(j.workers[0]))
	}
	parallel.Each(len(j.workers), func(i int) { j.workers[i].err = work(j.workers[i]) })
	for _, w := range j.workers {
		err, w.err = cmp.Or(err, w.err), nil
	}
	return err
}

// blocks runs work on each block of a worker's rows in turn, until it fails or the job is cancelled.
func (j *job) blocks(w *worker, work func(from, to int) error) error {
	for from := w.from; from < w.to; from += blockRows {
		if err := j.ctx.Err(); err != nil {
			return err
		}
		if err := work(from, min(from+blockRows, w.to)); err != nil {
			return err
		}
	}
	return nil
}

// spans is [job.blocks] for moving, with blocks of a given size. The ids from up to to are for the batch's rows from row on.
func (j *job) spans(w *worker, size int, work func(from, to, row int) error) error {
	var copies replica.Cursor
	if j.copies != nil {
		copies = j.copies.From(w.from)
	}
	for from := w.from; from < w.to; {
		if err := j.ctx.Err(); err != nil {
			return err
		}
		row, n := from, min(size, w.to-from)
		if j.copies != nil {
			row, n = copies.Next(from + n)
		}
		if err := work(from, from+n, row); err != nil {
			return err
		}
		from += n
	}
	return nil
}

// resize makes *s have n elements of any value, reusing its memory if it can.
func resize[T any](s *[]T, n int) []T {
	if cap(*s) < n {
		// The extra keeps one worker's counters out of the cache lines of another's.
		*s = make([]T, n, n+mem.Alignment)
	}
	*s = (*s)[:n]
	return *s
}

// roomFor returns scratch that few plans need, and so is made on first use.
func roomFor[T any](room **T) *T {
	if *room == nil {
		*room = new(T)
	}
	return *room
}
