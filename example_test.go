package cleave_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/scheme"
)

func events() arrow.RecordBatch {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "user_id", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
		{Name: "page", Type: arrow.BinaryTypes.String},
	}, nil)
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(
		`[{"user_id": 1, "page": "home"}, {"user_id": null, "page": "about"}, {"user_id": 1, "page": "shop"}]`))
	if err != nil {
		panic(err)
	}
	return record
}

func Example() {
	record := events()
	p, err := cleave.New(scheme.Hash{Keys: []string{"user_id"}, Partitions: 256}, record.Schema())
	if err != nil {
		panic(err)
	}
	defer p.Close()
	parts, err := p.Partition(context.Background(), record)
	if err != nil {
		panic(err)
	}
	defer parts.Release()
	for id, part := range parts.All() {
		fmt.Println(id, part.Column(1))
	}
	// Output:
	// 83 ["home" "shop"]
	// 146 ["about"]
}

// The same program keeps its data on the GPU where there is one, and otherwise on the host.
func ExampleEngine_Upload() {
	ctx, record := context.Background(), events()
	engine, err := cleave.Open(cleave.Options{})
	if err != nil {
		panic(err)
	}
	defer engine.Close()
	boundaries, err := scheme.BoundariesOf([]arrow.DataType{arrow.BinaryTypes.String}, []any{"m"})
	if err != nil {
		panic(err)
	}
	p, err := engine.New(scheme.Range{Keys: []scheme.SortKey{{Column: "page"}}, Boundaries: boundaries}, record.Schema())
	if err != nil {
		panic(err)
	}
	defer p.Close()

	resident, err := engine.Upload(ctx, record)
	if err != nil {
		panic(err)
	}
	defer resident.Release()
	parts, err := p.PartitionBatch(ctx, resident)
	if err != nil {
		panic(err)
	}
	defer parts.Release()
	fmt.Println(parts.Offsets)
	// Output: [0 2 3]
}
