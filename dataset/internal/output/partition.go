package output

import (
	"context"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/dataset/internal/spill"
	"github.com/cleave-go/cleave/dataset/internal/stash"
	"github.com/cleave-go/cleave/scheme"
)

// maxOversized is the most rows that may each have a file above the limit. More say that the limit is a mistake.
const maxOversized = 1000

// An address is a partition's label, and the folder of its files within the split.
type address struct {
	label  scheme.Label
	folder string
}

// A pile is pieces of one partition that wait in memory.
type pile struct {
	pieces      []*batch.Batch
	rows, bytes int64
}

// A partition is what the splitter knows of one.
type partition struct {
	address
	spilled spill.Chain
	kept    pile          // which come after those
	lastJob chan struct{} // closed when that ends

	// Only its jobs, which run in turn, touch the rest.
	file     *partFile // nil between files
	files    int       // so far
	rowBytes float64   // what each row took of a file when some were last offered
}

// begin starts the partition's next file.
func (s *splitter) begin(p *partition) error {
	if p.files == 0 {
		if err := s.tree.make(p.folder); err != nil {
			return err
		}
	}
	part := s.manifest.NewPart(s.bound.Plan, p.label, p.folder, p.files)
	p.file = &partFile{Part: &part, dir: s.dir, flusher: s.flusher}
	p.file.writer = s.encoding.newWriter(p.file, s.footers)
	p.file.digest.Reset()
	p.files++
	return nil
}

// end completes the partition's file, and lists it.
func (s *splitter) end(p *partition) error {
	if err := p.file.end(); err != nil {
		return err
	}
	s.listing.Lock()
	defer s.listing.Unlock()
	s.manifest.Add(*p.file.Part)
	p.file = nil
	return nil
}

// write adds the backlog to a partition's files, and with last set ends them.
func (b *backlog) write(ctx context.Context, p *partition, last bool) error {
	var learnt []span // the rows that the file has accepted, but is yet to be given
	end := func() error {
		for _, rows := range learnt {
			if err := b.lend(ctx, rows, p.file.writer.(learner).Write); err != nil {
				return err
			}
			b.written(ctx, rows)
		}
		learnt = nil
		return b.end(p)
	}
	for group := range b.groups {
		rest, err := b.hold(ctx, group)
		for err == nil && rest.from < rest.to {
			var accepted span
			switch accepted, err = b.fit(ctx, p, rest); {
			case err != nil:
			case accepted.to == rest.from:
				err = end()
			case b.encoding.learns:
				learnt = append(learnt, accepted)
			default:
				b.written(ctx, accepted)
			}
			rest.from = accepted.to
		}
		if err != nil {
			return err
		}
	}
	if last {
		return end()
	}
	return nil
}

// written counts rows, and frees the disk that their group took if they end it.
func (b *backlog) written(ctx context.Context, rows span) {
	b.options.Report.Written.Add(int64(rows.to - rows.from))
	if all, _ := b.hold(ctx, rows.group); rows.to == all.to {
		b.spill.Discard(b.groups[rows.group])
	}
}

// fit has the partition's file accept the first of some rows, as many as are likely to fit. It returns none if the file
// is full. A row that is too large for any file gets one to itself.
func (b *backlog) fit(ctx context.Context, p *partition, rows span) (_ span, err error) {
	if p.file == nil {
		if err := b.begin(p); err != nil {
			return rows, err
		}
	}
	for f, limit := p.file, b.options.MaxFileSize; ; {
		room := float64(limit - max(f.size, b.encoding.emptyBytes))
		if limit == 0 {
			limit = math.MaxInt64
		} else if likely := max(0.97*room/p.rowBytes, 0); likely < float64(rows.to-rows.from) {
			rows.to = rows.from + int(likely)
		}
		switch {
		case f.Rows > 0 && (rows.to == rows.from || limit < math.MaxInt64 && room < float64(limit/16)):
			return span{rows.group, rows.from, rows.from}, nil
		case f.Rows == 0 && rows.to-rows.from <= 1:
			rows.to, limit = rows.from+1, math.MaxInt64
		}
		var size int64
		err = b.lend(ctx, rows, func(records []arrow.RecordBatch) (err error) {
			size, err = f.writer.Offer(records, limit)
			return err
		})
		if err != nil {
			return rows, err
		}
		p.rowBytes = float64(max(size-max(f.size, b.encoding.emptyBytes), 1)) / float64(rows.to-rows.from)
		if size <= limit {
			f.size, f.Rows = size, f.Rows+int64(rows.to-rows.from)
			return rows, b.checkFile(f)
		}
	}
}

func (s *splitter) checkFile(f *partFile) error {
	if limit := s.options.MaxFileSize; limit > 0 && f.size > limit && s.oversized.Add(1) > maxOversized {
		return fmt.Errorf("%w: a file of one row has %d bytes, and over %d rows are above the limit of %d; raise --max-file-size",
			scheme.ErrLimit, f.size, maxOversized, limit)
	}
	if !s.encoding.learns {
		return nil
	}
	return stash.BudgetOf(s.in.Options.Allocator).Check("the dictionary of "+f.Name, int64(f.writer.(learner).DictionaryBytes()), 3)
}
