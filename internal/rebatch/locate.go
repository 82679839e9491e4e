package rebatch

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/arrowtype"
)

// Locate makes an error about a row of a batch count the rows of the table, in which the batch has so many rows from
// row first. The rows of a child, such as a list's items or a dictionary's entries, are not the table's: an error about
// one keeps its number, and says which rows the batch has. Any other error is returned as it is.
func Locate(err error, schema *arrow.Schema, first int64, rows int) error {
	fault, ok := errors.AsType[*batch.ColumnError](err)
	if !ok || fault.Row == batch.NoRow {
		return err
	}
	if !schema.HasField(fault.Column) || namesChild(schema.Fields(), fault.Column) {
		return fmt.Errorf("a batch among rows %d to %d: %w", first, first+int64(rows)-1, err)
	}
	return &batch.ColumnError{Column: fault.Column, Row: int(first) + fault.Row, Err: fault.Err}
}

// namesChild reports whether a path leads to a descendant of one of the fields. A column may have that name as well.
func namesChild(fields []arrow.Field, path string) bool {
	return slices.ContainsFunc(fields, func(field arrow.Field) bool {
		rest, ok := strings.CutPrefix(path, field.Name+".")
		if !ok {
			return false
		}
		children := arrowtype.Children(field.Type)
		isRest := func(child arrow.Field) bool { return child.Name == rest }
		return slices.ContainsFunc(children, isRest) || namesChild(children, rest)
	})
}
