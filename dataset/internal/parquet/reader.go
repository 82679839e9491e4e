package parquet

import (
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/errgroup"
)

// ReadOptions configure a [Reader]. All but Survey are needed.
type ReadOptions struct {
	Fields     []int // the top-level fields to read
	Survey     Survey
	BatchBytes int // about what a record takes
	Threads    int
	Allocator  memory.Allocator
}

// A Reader reads a file as records, none of which spans two row groups.
type Reader struct {
	file    *File
	options ReadOptions
	schema  *arrow.Schema
	roots   []*node
	columns []*column // those of the fields that are read
	byLeaf  map[*leaf]*column

	groups   []format.RowGroup // after this one
	left     int64             // rows in this one
	rowBytes int               // what a row took in the last record
}

// NewReader starts at the first row. Close the reader.
func (f *File) NewReader(options ReadOptions) (*Reader, error) {
	t, err := f.tree(options.Survey)
	if err != nil {
		return nil, err
	}
	r := &Reader{file: f, options: options, groups: f.footer.RowGroups, byLeaf: map[*leaf]*column{}}
	for _, i := range options.Fields {
		if i >= len(t.roots) {
			return nil, corrupt("it has lost columns since it was opened")
		}
		r.roots = append(r.roots, t.roots[i])
		for _, l := range t.roots[i].leaves {
			c := newColumn(l)
			r.columns, r.byLeaf[l] = append(r.columns, c), c
			r.rowBytes += max(c.values.width, 32)
		}
	}
	r.schema = arrow.NewSchema(fieldsOf(r.roots), nil)
	return r, nil
}

// Close releases what the reader holds. Records stay valid.
func (r *Reader) Close() {
	for _, c := range r.columns {
		c.dropShared()
	}
}

// Next returns the next record, which the caller releases, or [io.EOF].
func (r *Reader) Next() (arrow.RecordBatch, error) {
	for r.left == 0 {
		if len(r.groups) == 0 {
			return nil, io.EOF
		}
		for _, c := range r.columns {
			c.start(r.file.content, &r.groups[0].Columns[c.leaf.index])
		}
		r.left, r.groups = r.groups[0].NumRows, r.groups[1:]
	}
	rows, err := r.readAhead()
	if err != nil {
		return nil, err
	}
	r.left -= int64(rows)
	return r.assemble(rows)
}

// readAhead returns how many rows every column now has. They are about as many as fitted last time, and fewer if
// the rows of some column have grown.
func (r *Reader) readAhead() (int, error) {
	rows := int(min(r.left, int64(1+r.options.BatchBytes/(1+r.rowBytes))))
	last := int64(rows) == r.left
	err := parallel(len(r.columns), r.options.Threads, func(i int) (err error) {
		c, wanted := r.columns[i], rows
		if last {
			wanted++ // to find any rows too many
		}
		defer func() {
			if err != nil {
				err = columnError(c.leaf, err)
			}
		}()
		defer catch(&err)
		if err := c.readAhead(wanted, r.options.BatchBytes); err != nil {
			return err
		}
		if have := int64(c.rows()); have > r.left || c.ended && have < r.left {
			return corrupt("it has not as many rows as its row group")
		}
		return nil
	})
	r.rowBytes = 0
	for _, c := range r.columns {
		rows = min(rows, c.rows())
		r.rowBytes += max(c.size()/max(c.begun, 1), c.values.width)
	}
	return rows, err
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
	err := parallel(len(r.roots), r.options.Threads, func(i int) (err error) {
		defer catch(&err)
		root := r.roots[i]
		a := assembler{columns: r.byLeaf, rows: rows, allocator: r.options.Allocator}
		defer a.release()
		data, err := a.build(root, rows)
		if err != nil {
			return columnError(root.leaves[0], err)
		}
		for _, l := range root.leaves {
			r.byLeaf[l].drop(rows)
		}
		arrays[i] = array.MakeFromData(data)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return array.NewRecordBatch(r.schema, arrays, int64(rows)), nil
}

// parallel does n jobs on up to the given threads. It starts with the last, as tables tend to end in long text.
func parallel(n, threads int, job func(i int) error) error {
	var group errgroup.Group
	var started atomic.Int64
	for range min(n, threads) {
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
