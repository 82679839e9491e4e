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
	dictionaries batch.Column // has them as its children, and nothing else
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
func dictionariesOf(b *batch.Batch) (dictionaries batch.Column) {
	walk(b, func(c *batch.Column) {
		if reshape.IsOrdered(c) {
			dictionaries.Children = append(dictionaries.Children, c.Children[0])
		}
	})
	return dictionaries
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
func (s *Spill) adopt(ctx context.Context, dictionaries batch.Column) error {
	next := s.legend
	if !slices.EqualFunc(dictionaries.Children, next.dictionaries.Children, same) {
		next = legend{size: reshape.Size(dictionaries)}
		for _, d := range dictionaries.Children {
			if err := s.check(ctx, d); err != nil {
				return err
			}
			next.Entries += int64(d.Len)
		}
		next.Weight = indexed(next.size, int(next.Entries))
	}
	next.dictionaries = reshape.Retained(dictionaries)
	s.mu.Lock()
	defer s.mu.Unlock()
	reshape.Release(&s.legend.dictionaries)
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

// check refuses an ordered dictionary that is too large or damaged. Compacting a piece does not look inside one.
func (s *Spill) check(ctx context.Context, d batch.Child) error {
	name := fmt.Sprintf("the ordered dictionary %q", d.Name)
	if err := s.budget.CheckDictionary(name, reshape.Size(d.Column), d.Len, 3); err != nil {
		return err
	}
	schema := arrow.NewSchema([]arrow.Field{{Name: d.Name, Type: d.Type, Nullable: true}}, nil)
	compact, err := s.compact(ctx, &batch.Batch{Schema: schema, Rows: d.Len, Columns: []batch.Column{d.Column}})
	if err == nil {
		compact.Release()
	}
	return err
}

// storeLegend returns where the legend is, or zero if it is empty. The next write repeats any error.
func (s *Spill) storeLegend() stash.Extent {
	if len(s.legend.dictionaries.Children) > 0 && s.legend.at.Size == 0 {
		s.encoder.column(&s.legend.dictionaries, true)
		size, _ := s.encoder.flush(s.buffered)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.legend.at = stash.Extent{At: s.size, Size: size}
		s.size += size
	}
	return s.legend.at
}

// loadLegend returns the dictionaries of a legend, from memory if it is the latest. Release them.
func (s *Spill) loadLegend(at stash.Extent) (dictionaries batch.Column, err error) {
	s.mu.Lock()
	if s.legend.at == at {
		defer s.mu.Unlock()
		return reshape.Retained(s.legend.dictionaries), nil
	}
	s.mu.Unlock()
	dictionaries = reshape.Retained(dictionariesOf(s.like))
	err = s.read(at, func(d *decoder) { d.column(&dictionaries, true) })
	return dictionaries, err
}
