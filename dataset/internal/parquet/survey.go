package parquet

import (
	"context"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/cleave-go/cleave/dataset/internal/blame"
	"github.com/cleave-go/cleave/internal/arrowtype"
)

// A Survey says, for the path of each column whose type depends on its values, which types would change any of them.
type Survey map[string]misfits

type misfits struct {
	micros, nanos bool // the units of an INT96 timestamp
	maps          bool // some keys of a map are null, so it is a list of pairs
}

// NeedsSurvey reports whether [Survey.Add] may change the type of a field.
func NeedsSurvey(field arrow.Field) bool {
	return arrowtype.Contains(field, func(f arrow.Field) bool {
		return IsInt96(f) || arrowtype.Values(f.Type).ID() == arrow.MAP
	})
}

// Add reads the INT96 columns of a file and the keys of its maps that may be null, if it has any.
func (s Survey) Add(ctx context.Context, f *File) (err error) {
	defer f.witness.Explain(&err)
	defer blame.Catch(&err)
	t, err := f.tree(nil)
	if err != nil {
		return err
	}
	doubtful := slices.DeleteFunc(slices.Clone(t.leaves), func(l *leaf) bool {
		return l.element.Type.V != format.Int96 && len(l.nullKeys) == 0
	})
	if len(doubtful) == 0 {
		return nil
	}
	for _, group := range f.footer.RowGroups {
		chunks, err := f.chunks(group)
		if err != nil {
			return err
		}
		for _, l := range doubtful {
			if s[l.name()], err = f.survey(ctx, l, &chunks[l.index], s[l.name()]); err != nil {
				return err
			}
		}
	}
	return nil
}

// survey adds the misfits of a column chunk to those that have been found. It looks at a dictionary's entries, and not
// at the indices.
func (f *File) survey(ctx context.Context, l *leaf, chunk *columnChunk, found misfits) (_ misfits, err error) {
	defer l.explain(&err)
	defer catchDamage(&err)
	p := pages{leaf: l, room: &room{page: math.MaxInt}}
	if l.element.Type.V == format.Int96 {
		p.convert = func(_ *values, stored values) { found.addTimestamps(stored) }
	}
	p.start(f.content, chunk)
	var def []uint8
	for ctx.Err() == nil && p.next() {
		if p.convert != nil && p.decoder != nil {
			p.decode(&p.ready, p.decoder, math.MaxInt32)
		}
		for left := p.left; left > 0 && len(l.nullKeys) > 0; left -= len(def) {
			def = resize(def, min(left, stepLevels))
			readRuns(&p.def, def)
			for _, level := range l.nullKeys {
				found.maps = found.maps || count(def, level) > 0
			}
		}
	}
	return found, context.Cause(ctx)
}
