package sample

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
)

// OrderOf resolves keys in schema, by binding a range that has no boundaries.
func OrderOf(keys []scheme.SortKey, schema *arrow.Schema) (routing.Order, error) {
	none, err := scheme.BoundariesOf(slices.Repeat([]arrow.DataType{arrow.Null}, len(keys)))
	if err != nil {
		return routing.Order{}, err
	}
	plan, err := scheme.Range{Keys: keys, Boundaries: none}.Bind(schema)
	if err != nil {
		return routing.Order{}, err
	}
	return routing.Order{Keys: routing.Of(plan).Terms[0].Keys}, nil
}
