package onepass

import (
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
)

// A tree takes batches apart into flat columns, and puts pieces together again. A struct becomes its validity and then
// its fields, and a dictionary column the numbers of its entries.
type tree struct {
	like         *batch.Batch // with children, and no buffers
	isFlat       bool
	flat         batch.Batch // the batch in hand
	dictionaries []*dictionary
	indexBits    int // that a row's dictionary indices have more than their numbers

	allowance int // the bytes of the budget for the entries of dictionaries that differ
	target    int
	reserved  int    // the bytes of the target for a piece's entries
	measured  extent // scratch
}

func newTree(b *batch.Batch, c *Config) *tree {
	t := &tree{like: reshape.Like(b, 0), isFlat: reshape.IsFlat(b), target: c.Target}
	t.flat.Schema = b.Schema
	for i := range b.Columns {
		t.like.Columns[i] = reshape.Mapped(b.Columns[i], func(batch.Buffer) batch.Buffer { return nil })
	}
	eachNode(t.like.Columns, func(node batch.Column) {
		if node.Shape == layout.Indexed {
			// Dictionaries that differ are merged in this much memory. When it is full, the stream is flushed.
			t.allowance = min(c.Budget/8, mostBytes/2)
			t.dictionaries = append(t.dictionaries, newDictionary(&node, len(t.flat.Columns), t.allowance, c.Allocator))
			t.indexBits += 8 * (node.Width - numberSize)
			node = fixedColumn(nil, numberSize)
		}
		t.flat.Columns = append(t.flat.Columns, node)
	})
	return t
}

// eachNode visits the columns and the fields of their structs. It gives a struct as a column of no width.
func eachNode(columns []batch.Column, visit func(batch.Column)) {
	for _, c := range columns {
		if c.Shape != layout.Struct {
			visit(c)
			continue
		}
		own := c
		own.Shape, own.Children = layout.Fixed, nil
		visit(own)
		for k := range c.Children {
			eachNode([]batch.Column{*reshape.Aligned(&c, k)}, visit)
		}
	}
}

// takeApart makes b the batch in hand. Its dictionary columns stay as they are until numberEntries.
func (t *tree) takeApart(b *batch.Batch) {
	t.flat.Rows, t.flat.Metadata = b.Rows, b.Metadata
	t.flat.Columns = t.flat.Columns[:0]
	eachNode(b.Columns, func(node batch.Column) { t.flat.Columns = append(t.flat.Columns, node) })
}

// canJoin reports whether the rows in hand can share pieces with those that are held.
func (t *tree) canJoin() bool {
	room := t.allowance
	for _, d := range t.dictionaries {
		size, ok := d.sizeWith(&t.flat.Columns[d.column].Children[0], t.flat.Rows)
		room -= size
		if !ok || room < 0 {
			return false
		}
	}
	return true
}

// numberEntries replaces the dictionary columns in hand by numbers. It reserves room in each piece for all the entries,
// up to three quarters of the target. That only grows until a flush, and in steps, so open pieces are seldom measured again.
func (t *tree) numberEntries() error {
	entries := 0
	for _, d := range t.dictionaries {
		c := &t.flat.Columns[d.column]
		numbers, err := d.number(c, t.flat.Rows)
		if err != nil {
			return err
		}
		*c = fixedColumn(mem.View[byte](numbers), numberSize)
		entries += d.allBytes()
	}
	step := max(t.target/64, 1)
	t.reserved = max(t.reserved, min((entries+step-1)/step*step, t.target/4*3))
	return nil
}

// restart is for when no rows are held.
func (t *tree) restart() {
	t.reserved = 0
	for _, d := range t.dictionaries {
		d.restart()
	}
}

// forget is restart, and lets go of the last batch's dictionaries too.
func (t *tree) forget() {
	t.restart()
	for _, d := range t.dictionaries {
		d.releaseLast()
	}
}

// localize readies a flat piece for fit and rebuild.
func (t *tree) localize(flat *batch.Batch) {
	for _, d := range t.dictionaries {
		d.localize(numbersOf(&flat.Columns[d.column]), t.allowance/4/len(t.dictionaries))
	}
}

// fit returns the end of the longest span of a flat piece's rows, from a row on, that is within the target with its
// entries, and whose indices can number those. It is at least one row.
func (t *tree) fit(f *format, flat *batch.Batch, from int) int {
	add := func(from, to int, bits int64) (_ int64, fits bool) {
		t.measured, fits = f.extentOf(flat, from, to, t.measured), true
		bits += f.bits(t.measured)
		for _, d := range t.dictionaries {
			if !d.ordered {
				bits += 8 * int64(d.mark(numbersOf(&flat.Columns[d.column])[from:to]))
				fits = fits && len(d.used) <= d.most
			}
		}
		return bits, fits && bits <= 8*int64(t.target)
	}
	if from == 0 {
		if _, fits := add(0, flat.Rows, 0); fits || len(t.dictionaries) == 0 {
			return flat.Rows // the marks stay, for rebuild
		}
		t.unmark()
	}
	defer t.unmark()
	bits, _ := add(from, from+1, 0)
	for to := from + 1; to < flat.Rows; to++ {
		var fits bool
		bits, fits = add(to, to+1, bits)
		if !fits {
			return to
		}
	}
	return flat.Rows
}

func (t *tree) unmark() {
	for _, d := range t.dictionaries {
		d.unmark()
	}
}

func numbersOf(c *batch.Column) []uint32 { return mem.View[uint32](batch.Bytes(c.Values)) }

// rebuild gives a piece that has no buffers yet the rows of a flat one.
func (t *tree) rebuild(piece, flat *batch.Batch) {
	piece.Metadata = flat.Metadata
	nodes, dictionaries := flat.Columns, t.dictionaries
	var rebuild func(c, like *batch.Column)
	rebuild = func(c, like *batch.Column) {
		node := &nodes[0]
		nodes = nodes[1:]
		if like.Shape == layout.Indexed {
			*c = reshape.Blank(like)
			dictionaries[0].rebuild(c, numbersOf(node))
			dictionaries = dictionaries[1:]
			return
		}
		*c = *node
		node.Validity, node.Offsets, node.Values = nil, nil, nil // c has taken over their references
		c.Layout = like.Layout
		if like.Shape == layout.Struct {
			mem.Drop(&c.Values)
			c.Children = make([]batch.Child, len(like.Children))
		}
		for k := range c.Children {
			c.Children[k].Len = flat.Rows
			rebuild(&c.Children[k].Column, &like.Children[k].Column)
		}
	}
	for i := range piece.Columns {
		rebuild(&piece.Columns[i], &t.like.Columns[i])
	}
}
