package spill

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/dataset/internal/stash"
	"github.com/cleave-go/cleave/internal/reshape"
)

// A legend is the ordered dictionaries of a piece, which stay whole. It is stored once for all that share it.
type legend struct {
	Ordered
	dictionaries []batch.Child
	size         int
	at           stash.Extent // zero until it is stored
}

// Ordered describes the ordered dictionaries of a piece.
type Ordered struct {
	Entries int64
	Weight  int64 // about the memory that it takes to write them
}

// Ordered describes the ordered dictionaries of the piece that [Spill.Compact] last returned.
func (s *Spill) Ordered() Ordered { return s.legend.Ordered }

// dictionariesOf returns the ordered dictionaries of a batch, which borrow its references.
func dictionariesOf(b *batch.Batch) (dictionaries []batch.Child) {
	walk(b, func(c *batch.Column) {
		if reshape.IsOrdered(c) {
			dictionaries = append(dictionaries, c.Children[0])
		}
	})
	return dictionaries
}

func retained(dictionaries []batch.Child) []batch.Child {
	own := slices.Clone(dictionaries)
	for i := range own {
		own[i].Column = reshape.Retained(own[i].Column)
	}
	return own
}

func (l *legend) release() {
	for i := range l.dictionaries {
		reshape.Release(&l.dictionaries[i].Column)
	}
}

// same reports whether two dictionaries are equal, which takes no time where they share their buffers.
func same(a, b batch.Child) bool {
	equal := func(a, b batch.Buffer) bool { return bytes.Equal(batch.Bytes(a), batch.Bytes(b)) }
	return a.Len == b.Len && a.Offset == b.Offset && equal(a.Validity, b.Validity) && equal(a.Offsets, b.Offsets) &&
		equal(a.Values, b.Values) && slices.EqualFunc(a.Data, b.Data, equal) && slices.EqualFunc(a.Children, b.Children, same)
}

// Compact returns a checked copy of what a piece uses, which the caller releases.
func (s *Spill) Compact(ctx context.Context, piece *batch.Batch) (*batch.Batch, error) {
	compact, err := s.compact(ctx, piece)
	if err != nil {
		return nil, err
	}
	if s.like == nil {
		s.like = likenessOf(compact)
	}
	err = s.adopt(ctx, dictionariesOf(compact))
	if err == nil {
		err = s.checkRoom(compact)
	}
	if err != nil {
		compact.Release()
		return nil, err
	}
	return compact, nil
}

// adopt makes some dictionaries the legend. It does so even if they equal it, because the next piece probably shares
// their buffers, which makes comparing them free.
func (s *Spill) adopt(ctx context.Context, dictionaries []batch.Child) error {
	next := s.legend
	if !slices.EqualFunc(dictionaries, next.dictionaries, same) {
		next = legend{}
		for _, d := range dictionaries {
			size, err := s.check(ctx, d)
			if err != nil {
				return err
			}
			next.size += size
			next.Entries += int64(d.Len)
			next.Weight += indexed(size, d.Len)
		}
	}
	next.dictionaries = retained(dictionaries)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.legend.release()
	s.legend = next
	return nil
}

// checkRoom refuses ordered dictionaries that fit the memory only while there are few rows beside them.
func (s *Spill) checkRoom(piece *batch.Batch) error {
	s.rowBytes += int64(max(reshape.Size(piece.Columns...)-s.legend.size, 0))
	if s.rowBytes < int64(s.budget.Total/16) {
		return nil
	}
	return s.budget.CheckDictionary("the ordered dictionary", s.legend.size, int(s.legend.Entries), 6)
}

// check returns the size of an ordered dictionary, or an error if it is too large or damaged. Compacting a piece
// does not look inside one.
func (s *Spill) check(ctx context.Context, d batch.Child) (size int, _ error) {
	schema := arrow.NewSchema([]arrow.Field{{Name: d.Name, Type: d.Type, Nullable: true}}, nil)
	b := &batch.Batch{Schema: schema, Rows: d.Len, Columns: []batch.Column{d.Column}}
	if err := s.budget.CheckDictionary(fmt.Sprintf("the ordered dictionary %q", d.Name), reshape.Size(b.Columns...), d.Len, 3); err != nil {
		return 0, err
	}
	compact, err := s.compact(ctx, b)
	if err == nil {
		compact.Release()
	}
	return reshape.Size(b.Columns...), err
}

// storeLegend returns where the legend is, or zero if it is empty. The next write repeats any error.
func (s *Spill) storeLegend() stash.Extent {
	if len(s.legend.dictionaries) > 0 && s.legend.at.Size == 0 {
		for i := range s.legend.dictionaries {
			s.encoder.child(&s.legend.dictionaries[i], true)
		}
		size, _ := s.encoder.flush(s.buffered)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.legend.at = stash.Extent{At: s.size, Size: size}
		s.size += size
	}
	return s.legend.at
}

func (s *Spill) loadLegend(at stash.Extent) (legend, error) {
	l := legend{at: at}
	s.mu.Lock()
	if s.legend.at == at {
		l.dictionaries = retained(s.legend.dictionaries)
	}
	s.mu.Unlock()
	if l.dictionaries != nil {
		return l, nil
	}
	err := s.read(at, func(d *decoder) {
		l.dictionaries = retained(dictionariesOf(s.like))
		for i := range l.dictionaries {
			d.child(&l.dictionaries[i], true)
		}
	})
	return l, err
}
