package reshape

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
)

// Empty returns a batch on the host that has no rows, and so no buffers to release.
func Empty(schema *arrow.Schema) (*batch.Batch, error) {
	b := &batch.Batch{Schema: schema}
	for _, field := range schema.Fields() {
		column, err := batch.NewColumn(field)
		if err != nil {
			return nil, err
		}
		b.Columns = append(b.Columns, column)
	}
	return b, nil
}
