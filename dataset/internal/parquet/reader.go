package parquet

import (
	"cmp"
	"context"
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/dataset/internal/blame"
	"github.com/cleave-go/cleave/dataset/internal/stash"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/parallel"
)

// ReadOptions configure a [Reader]. All but Survey and Narrow are needed.
type ReadOptions struct {
	// Choose returns the indices of the top-level fields to read.
	Choose func([]arrow.Field) ([]int, error)
	Survey Survey
	// Narrow has the names of top-level fields that are to be read as [Narrowed] gives them.
	Narrow     map[string]bool
	BatchBytes int // about what a record takes
	Threads    int
	// Allocator may be a [stash.Budget], within which the reader then keeps its pages and dictionaries.
	Allocator memory.Allocator
}

// A Reader reads a file as records, none of which spans two row groups.
type Reader struct {
	file    *File
	room    room
	options ReadOptions
	schema  *arrow.Schema
	roots   []*node
	columns []*column // those of the fields that are read

	groups   []groupPlace // the row groups that have not been started
	left     int64        // rows of the current one
	rowBytes int          // what a row took in the last record
}

// NewReader starts at the first row. Close the reader.
func (f *File) NewReader(options ReadOptions) (*Reader, error) {
	t, err := f.tree(options.Survey)
	if err != nil {
		return nil, err
	}
	chosen, err := options.Choose(t.schema.Fields())
	if err != nil {
		return nil, err
	}
	r := &Reader{file: f, options: options, groups: f.footer.RowGroups}
	for _, i := range chosen {
		if i >= len(t.roots) {
			return nil, corrupt("it has lost columns since it was opened")
		}
		if root := t.roots[i]; options.Narrow[root.field.Name] {
			root.field.Type = Narrowed(root.field.Type)
			root.leaves[0].field.Type = root.field.Type
		}
		r.roots = append(r.roots, t.roots[i])
		r.addColumns(t.roots[i], 1)
	}
	r.schema = arrow.NewSchema(fieldsOf(r.roots), nil)
	budget := stash.BudgetOf(options.Allocator)
	if err := budget.CheckColumns(len(r.columns), 3); err != nil {
		return nil, err
	}
	r.divide(budget)
	r.options.Allocator = f.witness.Allocator(options.Allocator)
	return r, nil
}

// addColumns adds the leaves of a node, which has at least so many values for each row.
func (r *Reader) addColumns(n *node, perRow int) {
	if fixed, ok := arrowtype.Storage(n.field.Type).(*arrow.FixedSizeListType); ok {
		perRow = min(perRow*int(fixed.Len()), r.options.BatchBytes)
	} else if n.isList {
		perRow = 0
	}
	for _, child := range n.children {
		r.addColumns(child, perRow)
	}
	if n.children == nil {
		c := newColumn(n.leaves[0], &r.room)
		r.columns = append(r.columns, c)
		c.leaf.column = c
		c.leastBytes = max(perRow*cmp.Or(c.values.width, 4), 1)
		c.rowBytes = max(c.leastBytes, 32)
		r.rowBytes += c.rowBytes
	}
}

// divide deals a budget out. Each thread may hold a few copies of a page beyond it.
func (r *Reader) divide(budget stash.Budget) {
	const threadBytes, columnBytes = 8 << 20, 3 << 10
	r.options.Threads = min(max(r.options.Threads, 1), max(budget.Reader/threadBytes, 2))
	dictionaries := 1
	for _, c := range r.columns {
		if dictionaryOf(c.leaf) != nil {
			dictionaries++
		}
	}
	r.room = room{
		budget: budget, stash: stash.New(budget.Create, &r.file.witness),
		limit: max(budget.Reader-columnBytes*len(r.columns), 0),
		page:  budget.Reader / 4 / r.options.Threads, dictionary: budget.Reader / r.options.Threads,
		entries: budget.Reader / dictionaries, quota: budget.Reader / 4 / (1 + len(r.columns)),
	}
}

// Close releases what the reader holds. Records stay valid.
func (r *Reader) Close() {
	for _, c := range r.columns {
		c.dropShared()
	}
	r.room.stash.Close()
}

// Next returns the next record, which the caller releases, or [io.EOF].
func (r *Reader) Next() (_ arrow.RecordBatch, err error) {
	defer r.file.witness.Explain(&err)
	for r.left == 0 {
		if len(r.groups) == 0 {
			return nil, io.EOF
		}
		chunks, err := r.file.chunks(r.groups[0])
		if err != nil {
			return nil, err
		}
		r.room.stash.Reset()
		for _, c := range r.columns {
			c.start(r.file.content, &chunks[c.leaf.index])
		}
		r.left, r.groups = r.groups[0].rows, r.groups[1:]
	}
	rows, err := r.readAhead()
	if err != nil {
		return nil, err
	}
	r.left -= int64(rows)
	return r.assemble(rows)
}

// readAhead reads about as many rows as fitted the last record, or fewer if the rows of some column have grown. It
// returns how many every column now has.
func (r *Reader) readAhead() (int, error) {
	rows := int(min(r.left, int64(1+r.options.BatchBytes/(1+r.rowBytes))))
	last := int64(rows) == r.left
	even := 1 + r.options.BatchBytes/(1+len(r.columns)) // the bytes of a column, if all had the same
	err := inParallel(len(r.columns), r.options.Threads, func(i int) (err error) {
		c, wanted := r.columns[i], rows
		if last {
			wanted++ // to find any rows too many
		}
		defer c.leaf.explain(&err)
		defer catchDamage(&err)
		if err := c.readAhead(wanted, rows*(c.rowBytes+1)+even); err != nil {
			return err
		}
		if have := int64(c.rows()); have > r.left || c.ended && have < r.left {
			return corrupt("it has not as many rows as its row group")
		}
		c.settle(min(max(even, 512), blockBytes))
		return nil
	})
	r.rowBytes = 0
	for _, c := range r.columns {
		rows = min(rows, c.rows())
		c.rowBytes = max(c.size()/max(c.begun, 1), c.leastBytes)
		r.rowBytes += c.rowBytes
	}
	return rows, cmp.Or(err, r.room.budget.Check("one row", int64(r.rowBytes), 2))
}

func (r *Reader) assemble(rows int) (arrow.RecordBatch, error) {
	arrays := make([]arrow.Array, len(r.roots))
	defer func() {
		for _, a := range arrays {
			if a != nil {
				a.Release()
			}
		}
	}()
	err := inParallel(len(r.roots), r.options.Threads, func(i int) (err error) {
		root := r.roots[i]
		defer root.leaves[0].explain(&err)
		defer blame.Catch(&err)
		a := assembler{rows: rows, allocator: r.options.Allocator}
		defer a.made.Release()
		data := a.build(root, rows)
		for _, l := range root.leaves {
			l.column.drop(rows)
		}
		arrays[i] = array.MakeFromData(data)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return array.NewRecordBatch(r.schema, arrays, int64(rows)), nil
}

// inParallel does n jobs on at most so many threads. It starts with the last, as tables tend to end in long text.
func inParallel(n, most int, job func(i int) error) error {
	group, _ := parallel.NewGroup(context.Background(), most)
	var started atomic.Int64
	for range min(n, most) {
		group.Go(func() (err error) {
			for err == nil {
				i := n - int(started.Add(1))
				if i < 0 {
					break
				}
				err = job(i)
			}
			return err
		})
	}
	return group.Wait()
}
