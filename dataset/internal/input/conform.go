package input

import (
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/dataset/internal/cast"
	"github.com/cleave-go/cleave/dataset/internal/unify"
	"github.com/cleave-go/cleave/internal/rebatch"
)

// A conformer makes the records of one file into those of its table.
type conformer struct {
	in     *Input
	file   *file
	caster cast.Caster

	makers []maker // of each column of the schema; nil if the file has them all as they are
	row    int64   // the next of the file
	step   int     // the most rows that are likely to fit
}

// A maker returns n rows of a column from the arrays that were read, starting at their row first.
type maker func(arrays []arrow.Array, first, n int) (arrow.Array, error)

// choose returns which of the file's columns are needed for those of the input.
func (c *conformer) choose(has []arrow.Field) (chosen []int, err error) {
	if unify.Signature(c.file.split.insert(has)) != c.file.signature {
		return nil, ErrChanged
	}
	index := c.file.index
	stored := len(has)
	var inFolders []restored
	if c.file.split != nil {
		inFolders = c.file.split.columns
	}
	for _, column := range inFolders {
		has = append(has, column.Field)
	}
	if index != nil && !index.Positions {
		has = append(has, index.Field)
	}
	matches, asTheyAre := cast.Match(has, c.in.fields), true
	for column, field := range c.in.fields {
		if !c.in.Schema.HasField(field.Name) {
			continue
		}
		k := matches[column]
		asTheyAre = asTheyAre && k >= 0 && k < stored && cast.Same(has[k].Type, field.Type)
		switch {
		case k >= 0 && k < stored:
			c.makers = append(c.makers, slicer(len(chosen)))
			chosen = append(chosen, k)
		case k >= 0 && k-stored < len(inFolders):
			column := &inFolders[k-stored]
			c.makers = append(c.makers, c.repeater(c.file.splitFolders[column.depth].Value, column.column))
		case k >= 0, index.Fills(field):
			c.makers = append(c.makers, c.labeller(index))
		default:
			c.makers = append(c.makers, c.filler(field))
		}
	}
	if asTheyAre {
		c.makers = nil
	}
	return chosen, nil
}

func slicer(place int) maker {
	return func(arrays []arrow.Array, first, n int) (arrow.Array, error) {
		a := arrays[place]
		if n == a.Len() {
			a.Retain()
			return a, nil
		}
		return array.NewSlice(a, int64(first), int64(first+n)), nil
	}
}

func (c *conformer) labeller(index *unify.Range) maker {
	return func(_ []arrow.Array, _, n int) (arrow.Array, error) {
		c.caster.Room -= 8 * n
		if c.caster.Room < 0 {
			return nil, batch.ErrOverflow
		}
		labels := array.NewInt64Builder(c.caster.Allocator)
		defer labels.Release()
		labels.Reserve(n)
		for i := range int64(n) {
			labels.UnsafeAppend(index.Start + (c.row+i)*index.Step)
		}
		return labels.NewArray(), nil
	}
}

// filler makes a column that the file lacks, of its folder's value or else of nulls.
func (c *conformer) filler(field arrow.Field) maker {
	values := c.file.folderValues(field.Name)
	if len(values) == 0 {
		return func(_ []arrow.Array, _, n int) (arrow.Array, error) { return array.NewNull(n), nil }
	}
	return c.repeater(values[0], func(text string, rows int, allocator memory.Allocator) (arrow.Array, error) {
		return FolderColumn(text, field.Type, rows, allocator)
	})
}

// repeater makes a column of the text of a folder.
func (c *conformer) repeater(text string, column func(string, int, memory.Allocator) (arrow.Array, error)) maker {
	return func(_ []arrow.Array, _, n int) (arrow.Array, error) {
		size := n * (8 + len(text))
		c.caster.Room -= size
		if c.caster.Room < 0 || size > math.MaxInt32 {
			return nil, batch.ErrOverflow
		}
		return column(text, n, c.caster.Allocator)
	}
}

// conform lends visit the rows of some arrays, in as many records as keep what is made within the size of a batch.
func (c *conformer) conform(arrays []arrow.Array, rows int, visit func(arrow.RecordBatch) error) error {
	if c.makers == nil {
		record := array.NewRecordBatch(c.in.Schema, arrays, int64(rows))
		defer record.Release()
		return visit(record)
	}
	for first := 0; first < rows; {
		n, room := min(rows-first, c.step), c.in.Options.BatchBytes
		if n == 1 {
			room = math.MaxInt
		}
		c.caster.Room = room
		record, err := c.record(arrays, first, n)
		if rebatch.TooLarge(err) && n > 1 {
			c.step = (n + 1) / 2 // for the rows that follow too, which are probably as large
			continue
		}
		if err != nil {
			return err
		}
		if used := room - c.caster.Room; n == c.step && used < c.in.Options.BatchBytes/2 {
			c.step *= 2
		}
		first += n
		c.row += int64(n)
		err = visit(record)
		record.Release()
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *conformer) record(arrays []arrow.Array, first, n int) (arrow.RecordBatch, error) {
	columns := make([]arrow.Array, len(c.makers))
	for i, makeColumn := range c.makers {
		a, err := makeColumn(arrays, first, n)
		if err != nil {
			return nil, err
		}
		defer a.Release()
		field := c.in.Schema.Field(i)
		if columns[i], err = c.caster.Convert(a, field.Type); err != nil {
			return nil, c.explain(err, field, a.DataType())
		}
		defer columns[i].Release()
	}
	return array.NewRecordBatch(c.in.Schema, columns, int64(n)), nil
}

func (c *conformer) explain(err error, field arrow.Field, given arrow.DataType) error {
	loss, ok := errors.AsType[*cast.LossError](err)
	if !ok {
		return fmt.Errorf("column %q: %w", field.Name, err)
	}
	other, there := c.in.table.Unlike(field.Name, given, field.Type)
	return fmt.Errorf("%w: column %q is %s here, but %s in %s, and its value in row %d would change as %s; "+
		"rewrite one to agree with the other", ErrSchema, field.Name, given, there, other, c.row+int64(loss.Row), field.Type)
}
