package output

// Folders hold a second table's column as the first table's type, and no file has its own values. So the conversion must
// lose nothing.

import (
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
	"github.com/cleave-go/cleave/scheme"
)

// noteConversion fails if the level holds a column of the input whose type cannot be converted without loss.
func (l *level) noteConversion(input *arrow.Schema) error {
	if !l.Column || l.term.Keys[0].Column < input.NumFields() { // converted keys follow the input's columns
		return nil
	}
	own, err := routing.BindKey(l.Name, input)
	if err != nil {
		return err
	}
	coded, _ := input.Field(own.Column).Type.(*arrow.DictionaryType)
	switch {
	case coded != nil && coded.Ordered:
		return l.loses("the order of its categories")
	case own.Type.Family == scalar.DurationFamily:
		return l.loses("its unit")
	case own.Type.Family == scalar.FloatFamily && l.t.Family != scalar.FloatFamily:
		l.floats = &own
	}
	return nil
}

// checkZeros fails for -0.0 in a column that is converted to a type that has only one zero.
func (all levels) checkZeros(record arrow.RecordBatch) error {
	for _, l := range all {
		for row := 0; l.floats != nil && row < int(record.NumRows()); row++ {
			cell, err := l.floats.Type.Read(record.Column(l.floats.Column).Data(), row)
			if err != nil {
				return err
			}
			if cell != nil && l.floats.Type.Float(cell) == 0 && math.Signbit(l.floats.Type.Float(cell)) {
				return l.loses("the sign of -0.0")
			}
		}
	}
	return nil
}

func (l *level) loses(what string) error {
	return fmt.Errorf("%w: folders would hold column %q as %s, and lose %s; convert it first, or use --layout flat",
		scheme.ErrInvalid, l.Name, l.term.Keys[0].DataType, what)
}
