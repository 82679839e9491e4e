package output

import (
	"cmp"
	"context"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/semaphore"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/dataset/internal/blame"
	"github.com/cleave-go/cleave/dataset/internal/input"
	"github.com/cleave-go/cleave/dataset/internal/ipcfile"
	"github.com/cleave-go/cleave/dataset/internal/keys"
	"github.com/cleave-go/cleave/dataset/internal/manifest"
	"github.com/cleave-go/cleave/dataset/internal/spill"
	"github.com/cleave-go/cleave/dataset/internal/stash"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/parallel"
	"github.com/cleave-go/cleave/internal/tempfile"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

const (
	// maxOpenFiles is the most output files that are open at once. Each is opened only to add a row group.
	maxOpenFiles = 16
	// rowGroupRows is enough for a row group, even if it takes less memory than one may.
	rowGroupRows = 1 << 17
	// maxBegun is the most files that are written side by side when the input ends. Each holds a writer until it ends,
	// so with more partitions the last pieces are spilled too, and the files are written one after another.
	maxBegun = 4096
	// arrayBytes is about what each array of a piece takes beside its buffers, as a column and in a record.
	arrayBytes = 700
)

// A splitter takes the pieces that a stage gives. It spills them until a partition has enough for a row group, and
// then starts a job that adds those to the partition's file.
type splitter struct {
	options  Options
	in       *input.Input
	rows     *input.Input // the same, in the types in which it is moved
	bound    *keys.Binding
	contents contents
	encoding *encoding
	manifest *manifest.Manifest
	levels   levels // nil unless the layout is in folders
	out      string // as it was given
	dir      string // in which the work is done

	host       *cleave.Engine // compacts and joins pieces
	spill      *spill.Spill
	footers    *stash.Stash
	budget     budget
	kept       int64 // bytes, in the piles of all the partitions
	overhead   int64 // of a piece in memory
	partitions map[scheme.Label]*partition
	ended      bool // the stage has been given its last row

	jobs      *parallel.Group
	memory    *semaphore.Weighted // for the rows that jobs hold
	tree      tree
	flusher   *flusher
	listing   sync.Mutex   // for the files of the manifest
	oversized atomic.Int64 // files
}

// run writes every file, and adds it to the manifest.
func (s *splitter) run(ctx context.Context, dir string) (err error) {
	s.dir = dir
	if s.host, err = cleave.Open(cleave.Options{Backend: cleave.CPU, Threads: 1, Allocator: s.in.Options.Allocator}); err != nil {
		return err
	}
	defer s.host.Close()
	if s.spill, err = s.newSpill(); err != nil {
		return err
	}
	defer s.spill.Close()
	s.footers = stash.New(func() (*os.File, error) { return tempfile.Create(s.dir) }, new(blame.Witness))
	defer s.footers.Close()
	s.partitions, s.memory = map[scheme.Label]*partition{}, semaphore.NewWeighted(s.options.Memory.writing())
	s.tree.root, s.tree.parents = s.dir, map[string]bool{}
	s.flusher = startFlusher()
	defer func() { err = cmp.Or(err, s.flusher.stop()) }()
	s.jobs, ctx = parallel.NewGroup(ctx, 1+maxOpenFiles)
	defer func() {
		for _, p := range s.partitions { // of which none is left unless the split has failed
			mem.ReleaseAll(p.kept.pieces)
		}
	}()
	s.jobs.Go(func() error {
		rows := table{s.bound.Schema, func(take taker) error { return s.read(ctx, take) }}
		arrays := 1 + countArrays(rows.schema.Fields())
		s.overhead = arrayBytes * int64(arrays)
		if err := stash.BudgetOf(s.in.Options.Allocator).CheckColumns(arrays, 5); err != nil {
			return err
		}
		plan, fanOut := s.bound.Plan, s.options.Memory.FanOut(rows.schema)
		if plan.Partitions > fanOut || plan.Sparse() || s.levels != nil {
			return s.splitInPasses(ctx, rows, fanOut)
		}
		return s.split(ctx, rows, s.bound.Scheme, func(piece shuffle.Piece) error {
			return s.take(ctx, address{label: piece.Label}, piece.Batch, s.contents.columns)
		})
	})
	if err := s.jobs.Wait(); err != nil {
		return err
	}
	if len(s.manifest.Files) == 0 {
		return s.writeEmpty(ctx)
	}
	s.manifest.Sort()
	return nil
}

// read hands over the input's rows, in the schema of the binding.
func (s *splitter) read(ctx context.Context, take taker) error {
	var first int64
	return s.rows.Each(ctx, func(record arrow.RecordBatch) error {
		for _, claim := range s.contents.claims {
			if err := claim.check(record); err != nil {
				return err
			}
		}
		keyed, err := s.bound.Convert(record.Columns(), record.NumRows(), first, s.in.Options.Allocator)
		if err != nil {
			return err
		}
		defer keyed.Release()
		if err := cmp.Or(s.levels.checkZeros(keyed), s.levels.noteOrders(keyed)); err != nil {
			return err
		}
		first += record.NumRows()
		s.options.Report.Read.Add(record.NumRows())
		b, err := batch.FromRecord(keyed)
		if err != nil {
			return err
		}
		return take(b)
	})
}

func (s *splitter) newSpill() (*spill.Spill, error) {
	file, err := tempfile.Create(s.dir)
	if err != nil {
		return nil, err
	}
	return spill.New(file, s.host.Compact, stash.BudgetOf(s.in.Options.Allocator), discardRange), nil
}

// writeEmpty gives a split with no rows the file of its first partition, without which readers would find no columns.
// It lies in no folder, and so has them all.
func (s *splitter) writeEmpty(ctx context.Context) (err error) {
	if s.levels != nil {
		if s.contents, err = contentsOf(s.in, s.bound, s.options.Columns, nil, s.out); err != nil {
			return err
		}
		if s.encoding, err = newEncoding(ctx, s.in, s.contents, s.options); err != nil {
			return err
		}
	}
	label := scheme.NullLabel
	if !s.bound.Plan.Sparse() {
		label = s.bound.Plan.Label(0, nil)
	}
	p := &partition{address: address{label: label}}
	if err := s.begin(p); err != nil {
		return err
	}
	return s.end(p)
}

// A taker takes over a batch, even if it fails.
type taker = func(*batch.Batch) error

// A table is rows that can be read once. They come as batches, which may go to another goroutine. Records may not,
// because arrow-go changes the arrays of a nested dictionary, which records share, each time that it reads one.
type table struct {
	schema *arrow.Schema
	each   func(taker) error
}

// split shuffles all the rows of some partitions into a sink that calls [splitter.take], and then ends their files.
func (s *splitter) split(ctx context.Context, rows table, by scheme.Scheme, sink func(shuffle.Piece) error) error {
	if err := s.shuffle(ctx, rows, by, sink); err != nil {
		return err
	}
	return s.endFiles(ctx)
}

func (s *splitter) endFiles(ctx context.Context) error {
	for label, p := range s.partitions {
		if err := s.launch(ctx, p, true); err != nil {
			return err
		}
		delete(s.partitions, label)
	}
	return nil
}

func (s *splitter) shuffle(ctx context.Context, rows table, by scheme.Scheme, sink func(shuffle.Piece) error) error {
	s.budget = s.options.Memory.budget(rows.schema, !ipcfile.HasDictionaries(rows.schema))
	stage, err := shuffle.New(by, rows.schema, shuffle.Options{Engine: s.options.Engine, Budget: s.budget.stage, Target: s.budget.target})
	if err != nil {
		return err
	}
	defer stage.Close()
	w := stage.Start(ctx, shuffle.Layout{}, func(_ context.Context, piece shuffle.Piece) error { return sink(piece) })
	defer w.Abort()
	s.ended = false
	if err := feed(ctx, rows, w, s.budget.ahead); err != nil {
		return err
	}
	s.ended = true
	return w.Close()
}

// feed passes each batch to a stage, while the next is being made. So many more may wait between the two.
func feed(ctx context.Context, from table, to *shuffle.Writer, ahead int) error {
	group, ctx := parallel.NewGroup(ctx, 2)
	batches := make(chan *batch.Batch, ahead)
	defer func() {
		for len(batches) > 0 {
			(<-batches).Release()
		}
	}()
	group.Go(func() error {
		write := func(b *batch.Batch) error {
			defer b.Release()
			return to.WriteBatch(b)
		}
		for b := range batches {
			if err := write(b); err != nil {
				return err
			}
		}
		return nil
	})
	group.Go(func() error {
		defer close(batches)
		return from.each(func(b *batch.Batch) error {
			select {
			case batches <- b:
				return nil
			case <-ctx.Done():
				b.Release()
				return context.Cause(ctx)
			}
		})
	})
	return group.Wait()
}

// take spills the stored columns of a piece, or has them written.
func (s *splitter) take(ctx context.Context, at address, piece *batch.Batch, stored []int) error {
	if len(stored) < len(piece.Columns) || !slices.IsSorted(stored) {
		piece = piece.Select(stored)
		defer piece.Release()
	}
	p := s.partitions[at.label]
	if p == nil {
		p = &partition{address: at}
		s.partitions[at.label] = p
	}
	// Once the input has ended, a piece is its partition's last, and spilling it would gain nothing.
	last := s.ended && len(s.partitions) <= maxBegun
	piece, err := s.retain(ctx, piece, last)
	if err != nil {
		return err
	}
	bytes := spill.Weight(piece)
	if s.budget.kept > 0 {
		bytes = spill.Held(piece) + s.overhead
	}
	p.kept = pile{append(p.kept.pieces, piece), p.kept.rows + int64(piece.Rows), p.kept.bytes + bytes}
	s.kept += bytes
	// Each row group repeats an ordered dictionary, so it should have as many rows as that has entries.
	enough := p.spilled.Rows+p.kept.rows >= max(rowGroupRows, s.spill.Ordered().Entries) ||
		p.spilled.Weight+p.kept.bytes >= s.options.Memory.rowGroup()/2
	switch fits := s.kept <= s.budget.kept; {
	case (enough || last && !fits) && !s.encoding.learns:
		return s.launch(ctx, p, false)
	case fits:
		return nil
	}
	pieces := s.takePile(p)
	defer mem.ReleaseAll(pieces)
	for _, piece := range pieces {
		if s.budget.kept > 0 { // or else it has just been compacted
			if piece, err = s.spill.Compact(ctx, piece); err != nil {
				return err
			}
			defer piece.Release()
		}
		if err := s.spill.Add(&p.spilled, piece); err != nil {
			return err
		}
	}
	return nil
}

// retain returns the rows of a piece in memory that is not the stage's, or that the stage has no more use for.
func (s *splitter) retain(ctx context.Context, piece *batch.Batch, last bool) (*batch.Batch, error) {
	if s.encoding.takesSlices && (last || s.budget.kept > 0 && spill.Held(piece) <= 4*int64(s.budget.target)) {
		return piece.Slice(0, piece.Rows), nil
	}
	return s.spill.Compact(ctx, piece)
}

func (s *splitter) takePile(p *partition) []*batch.Batch {
	pieces := p.kept.pieces
	s.kept, p.kept = s.kept-p.kept.bytes, pile{}
	return pieces
}

// launch starts a job that writes what a partition has spilled and kept, and with last set ends its file.
func (s *splitter) launch(ctx context.Context, p *partition, last bool) error {
	spilled, before, done := p.spilled, p.lastJob, make(chan struct{})
	bytes := min(spilled.Weight, s.options.Memory.rowGroup()) + p.kept.bytes
	kept := s.takePile(p)
	bytes = 2*bytes + 4*s.overhead + s.spill.Ordered().Weight // the rows, their joined or encoded copy, and the rest
	if s.encoding.learns {
		bytes += spilled.Dictionaries
	}
	bytes = min(bytes, s.options.Memory.writing())
	if err := cmp.Or(s.spill.Flush(), s.memory.Acquire(ctx, bytes)); err != nil {
		mem.ReleaseAll(kept)
		return err
	}
	p.spilled, p.lastJob = spill.Chain{}, done
	s.jobs.Go(func() error {
		defer s.memory.Release(bytes)
		defer mem.ReleaseAll(kept)
		if before != nil {
			select {
			case <-before:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		err := s.write(ctx, p, spilled, kept, last)
		if err == nil { // or else the next job waits to be cancelled
			close(done)
		}
		return err
	})
	return nil
}

// write adds spilled pieces to a partition's files, and then those that were kept in memory. With last set it ends them.
func (s *splitter) write(ctx context.Context, p *partition, spilled spill.Chain, kept []*batch.Batch, last bool) (err error) {
	defer func() { err = cmp.Or(err, p.file.rest()) }()
	b, err := s.newBacklog(spilled, kept)
	if err != nil {
		return err
	}
	defer b.release()
	return b.write(ctx, p, last)
}
