package dataset

import (
	"fmt"
	"iter"
	"path/filepath"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/dataset/internal/cast"
	"github.com/cleave-go/cleave/dataset/internal/unify"
	"github.com/cleave-go/cleave/internal/arrowtype"
)

// The contents of a split are the columns that its files hold. They are the input's, less those that the split's own
// folders give: pyarrow cannot read a column from both, and other readers take the folder's word for it.
type contents struct {
	schema       *arrow.Schema
	columns      []int       // where the input has each of them
	decimalBytes map[int]int // as in parquet.WriteOptions
	claims       []claim
}

// A claim is what a folder says of a column of the input.
type claim struct {
	folderValue
	column int
}

func contentsOf(in *Input, b *binding, dir string) (contents, error) {
	c := contents{schema: in.schema, decimalBytes: map[int]int{}}
	folders, err := outputFolderValues(dir)
	if err != nil {
		return c, err
	}
	for i, field := range in.schema.Fields() {
		omitted := false
		for _, folder := range folders {
			if cast.Fold(folder.key) == cast.Fold(field.Name) {
				c.claims = append(c.claims, claim{folder, i})
				omitted = omitted || folder.key == field.Name
			}
		}
		if omitted {
			c.schema = unify.Without(c.schema, field.Name)
			continue
		}
		if bytes := b.decimalBytes(field.Name); bytes > 0 {
			c.decimalBytes[len(c.columns)] = bytes
		}
		c.columns = append(c.columns, i)
	}
	if c.columns == nil && c.claims != nil {
		return c, fmt.Errorf("%w: %s is named for every column, which would leave its files none; rename it", ErrOutput, dir)
	}
	return c, nil
}

// outputFolderValues returns those that a reader finds for the files in dir.
func outputFolderValues(dir string) ([]folderValue, error) {
	path, err := filepath.Abs(filepath.Join(dir, ManifestName))
	return folderValuesAbove(path), err
}

// decimalBytes returns those in which a key must be stored for cuDF to hash it as it was placed, or 0 if any will do.
func (b *binding) decimalBytes(column string) int {
	at := slices.IndexFunc(b.keys, func(key KeyType) bool { return key.Name == column })
	if at < 0 || !isCuDF(hashOf(b.scheme).Like) {
		return 0
	}
	if decimal, ok := arrowtype.Parse(b.keys[at].Type).(arrow.DecimalType); ok {
		return decimal.BitWidth() / 8
	}
	return 0
}

// checked yields the records, and fails at one that belies a claim.
func (c *contents) checked(records iter.Seq2[arrow.RecordBatch, error]) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		records(func(record arrow.RecordBatch, err error) bool {
			for i := 0; i < len(c.claims) && err == nil; i++ {
				err = c.claims[i].check(record)
			}
			return yield(record, err) && err == nil
		})
	}
}

// check compares a few rows at a time, since a dictionary's values may take far more memory than its indices.
func (c claim) check(record arrow.RecordBatch) error {
	const step = 1 << 13
	column, name, allocator := record.Column(c.column), record.ColumnName(c.column), memory.NewGoAllocator()
	values := arrowtype.Values(column.DataType())
	belied := func(fact string) error {
		return fmt.Errorf("%w: its folder %q would give that value to every row, but column %q %s; rename the folder",
			ErrOutput, c.key+"="+c.value, name, fact)
	}
	claimed, err := folderColumn(c.value, values, min(step, column.Len()), allocator)
	if err != nil {
		return belied(fmt.Sprint("is ", values))
	}
	for first := 0; first < column.Len(); first += step {
		rows := array.NewSlice(column, int64(first), int64(min(first+step, column.Len())))
		actual, err := cast.Exact(rows, values, allocator)
		if rows.Release(); err != nil {
			return fmt.Errorf("column %q: %w", name, err)
		}
		n := int64(actual.Len())
		same := array.SliceEqual(actual, 0, n, claimed, 0, n)
		if actual.Release(); !same {
			return belied("has others")
		}
	}
	return nil
}
