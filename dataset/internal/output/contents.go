package output

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/dataset/internal/cast"
	"github.com/cleave-go/cleave/dataset/internal/hive"
	"github.com/cleave-go/cleave/dataset/internal/input"
	"github.com/cleave-go/cleave/dataset/internal/ipcfile"
	"github.com/cleave-go/cleave/dataset/internal/keys"
	"github.com/cleave-go/cleave/dataset/internal/manifest"
	"github.com/cleave-go/cleave/dataset/internal/unify"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/scheme"
)

// The contents of a split are the columns that its files hold. They are those that were chosen, less those that folders around or
// within the split give: pyarrow cannot read a column from both, and other readers take the folder's word for it.
type contents struct {
	schema       *arrow.Schema
	table        *arrow.Schema // also has the columns that folders within the split give
	columns      []int         // where the input has each of them
	decimalBytes map[int]int   // as in parquet.WriteOptions
	claims       []claim
	omittedKeys  []string // those that were not chosen
}

// A claim is what a folder says of a column of the input.
type claim struct {
	input.FolderValue
	column int
}

// narrow returns an input of just the chosen columns and the keys.
func narrow(in *input.Input, chosen []string, b *keys.Binding) (*input.Input, error) {
	for i, name := range chosen {
		if !in.Schema.HasField(name) {
			return nil, fmt.Errorf("there is no column %q to keep; the columns are %.500s", name, strings.Join(quotedNames(in.Schema), ", "))
		}
		if slices.Contains(chosen[:i], name) {
			return nil, fmt.Errorf("column %q is named twice among those to keep", name)
		}
	}
	some := in.Select(slices.Concat(chosen, b.Names())...)
	some.Schema = unify.Of(in.Schema, some.Schema.Fields())
	return some, nil
}

func quotedNames(schema *arrow.Schema) (names []string) {
	for _, field := range schema.Fields() {
		names = append(names, strconv.Quote(field.Name))
	}
	return names
}

// placesOf returns where a schema has the chosen columns, which are all of them if there are none.
func placesOf(schema *arrow.Schema, chosen []string) (places []int) {
	for _, name := range chosen {
		places = append(places, schema.FieldIndices(name)...)
	}
	for i := 0; len(chosen) == 0 && i < schema.NumFields(); i++ {
		places = append(places, i)
	}
	return places
}

// contentsOf takes the levels of the split's own folders, which are nil for a file that lies in none.
func contentsOf(in *input.Input, b *keys.Binding, chosen []string, inner levels, dir string) (contents, error) {
	c := contents{decimalBytes: map[int]int{}}
	for _, key := range b.Names() {
		if len(chosen) > 0 && !slices.Contains(chosen, key) {
			c.omittedKeys = append(c.omittedKeys, key)
		}
	}
	folders, err := outputFolderValues(dir)
	if err != nil {
		return c, err
	}
	var table, stored []arrow.Field
	for _, i := range placesOf(in.Schema, chosen) {
		field, omitted := in.Schema.Field(i), false
		for _, folder := range folders {
			if cast.Fold(folder.Key) == cast.Fold(field.Name) {
				c.claims = append(c.claims, claim{folder, i})
				omitted = omitted || folder.Key == field.Name
			}
		}
		if omitted {
			continue
		}
		if table = append(table, field); inner.holds(field.Name) {
			continue
		}
		if bytes := b.DecimalBytes(field.Name); bytes > 0 {
			c.decimalBytes[len(c.columns)] = bytes
		}
		c.columns, stored = append(c.columns, i), append(stored, field)
	}
	c.table, c.schema = unify.Of(in.Schema, table), unify.Of(in.Schema, stored)
	if c.columns == nil && c.claims != nil {
		return c, fmt.Errorf("%w: %s is named for every column, which would leave its files none; rename it", ErrOutput, dir)
	}
	return c, c.checkLevels(inner, dir)
}

// checkLevels fails unless readers can tell the names of a split's folders from all others, and have files to read.
func (c *contents) checkLevels(inner levels, dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	taken := map[string]string{}
	for _, field := range c.schema.Fields() {
		taken[cast.Fold(field.Name)] = fmt.Sprintf("column %q; leave that out with --columns", field.Name)
	}
	for folder := range strings.SplitSeq(dir, string(filepath.Separator)) { // DuckDB and Polars read every one
		if key, _, ok := hive.Cut(folder); ok {
			taken[cast.Fold(key)] = fmt.Sprintf("the output's own folder %q; rename that", folder)
		}
	}
	for _, l := range inner {
		switch other := taken[cast.Fold(l.Name)]; {
		case other != "":
			return fmt.Errorf("%w: readers could not tell the folders %q from %s, or use --layout flat", scheme.ErrInvalid, l.Name, other)
		case l.Column && l.key != l.Name, !utf8.ValidString(l.Name):
			return fmt.Errorf("%w: column %q would be %s in the names of folders, and to Polars and DuckDB; rename it, or use --layout flat",
				scheme.ErrInvalid, l.Name, l.key)
		case c.columns == nil:
			return fmt.Errorf("%w: folders would hold every column, and leave the files none; use --layout flat", scheme.ErrInvalid)
		}
		taken[cast.Fold(l.Name)] = "those of another term; leave one out"
	}
	return nil
}

// describe returns the table's schema as a manifest has it.
func (c *contents) describe(inner levels) ([]byte, error) {
	if !slices.ContainsFunc(inner, func(l *level) bool { return l.Column }) {
		return nil, nil
	}
	var stream bytes.Buffer
	template, err := ipcfile.NewTemplate(c.table, "none")
	if err == nil {
		err = template.NewStream(&stream).Close()
	}
	return stream.Bytes(), err
}

// outputFolderValues returns those that a reader finds for the files in dir.
func outputFolderValues(dir string) ([]input.FolderValue, error) {
	path, err := filepath.Abs(filepath.Join(dir, manifest.Name))
	return input.FolderValuesAbove(path), err
}

// check fails if a record belies the claim. It compares a few rows at a time, since a dictionary's values may take far
// more memory than its indices.
func (c claim) check(record arrow.RecordBatch) error {
	const step = 1 << 13
	column, name := record.Column(c.column), record.ColumnName(c.column)
	values := arrowtype.Values(column.DataType())
	belied := func(fact string) error {
		return fmt.Errorf("%w: its folder %q would give that value to every row, but column %q %s; rename the folder",
			ErrOutput, c.Key+"="+c.Value, name, fact)
	}
	claimed, err := input.FolderColumn(c.Value, values, min(step, column.Len()), memory.NewGoAllocator())
	if err != nil {
		return belied(fmt.Sprint("is ", values))
	}
	for first := 0; first < column.Len(); first += step {
		rows := array.NewSlice(column, int64(first), int64(min(first+step, column.Len())))
		actual, err := cast.Exact(rows, values, memory.NewGoAllocator())
		rows.Release()
		if err != nil {
			return fmt.Errorf("column %q: %w", name, err)
		}
		n := int64(actual.Len())
		same := array.SliceEqual(actual, 0, n, claimed, 0, n)
		actual.Release()
		if !same {
			return belied("has others")
		}
	}
	return nil
}
