package scheme

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

// NullOrder is the final position of nulls: it does not flip with the direction.
type NullOrder uint8

// The null orders. Stored samples hold their values, which never change.
const (
	NullsSmallest NullOrder = 0 // first when ascending, last when descending
	NullsFirst    NullOrder = 1
	NullsLast     NullOrder = 2
)

// A SortKey is a column and the order of its values. NaN is above +Inf, -0.0 equals 0.0, and strings compare as bytes.
type SortKey struct {
	Column     string
	Descending bool
	Nulls      NullOrder
}

// CuDFSortKey converts one of cuDF's, whose null order says whether null is the smallest value (BEFORE) or the
// largest (AFTER), and so flips with the direction.
func CuDFSortKey(column string, descending, nullsBefore bool) SortKey {
	key := SortKey{Column: column, Descending: descending, Nulls: NullsLast}
	if nullsBefore != descending {
		key.Nulls = NullsFirst
	}
	return key
}

func (k SortKey) nullsFirst() bool {
	return k.Nulls == NullsFirst || k.Nulls == NullsSmallest && !k.Descending
}

func checkSortKeys(keys []SortKey) error {
	for _, key := range keys {
		if key.Nulls > NullsLast {
			return fmt.Errorf("%w: key column %q has an unknown null order", ErrInvalid, key.Column)
		}
	}
	return checkKeyCount(len(keys))
}

func (k SortKey) bind(schema *arrow.Schema) (routing.Key, error) {
	key, err := routing.BindKey(k.Column, schema)
	if err != nil {
		return key, err
	}
	if _, err = scalar.FlatTypeOf(key.DataType); err != nil {
		return key, key.Blame(err)
	}
	key.Descending, key.NullsFirst = k.Descending, k.nullsFirst()
	return key, nil
}
