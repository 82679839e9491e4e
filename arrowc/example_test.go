//go:build cgo

package arrowc_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/arrowc"
	"github.com/cleave-go/cleave/scheme"
)

// produce stands for another library, which fills the C structs from its GPU if it has one.
func produce(ctx context.Context, engine *cleave.Engine, cSchema *arrowc.Schema, cArray *arrowc.DeviceArray) error {
	schema := arrow.NewSchema([]arrow.Field{{Name: "user_id", Type: arrow.PrimitiveTypes.Int64}}, nil)
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"user_id": 1}, {"user_id": 1}]`))
	if err != nil {
		return err
	}
	defer record.Release()
	b, err := engine.Upload(ctx, record)
	if err != nil {
		return err
	}
	defer b.Release()
	if err := arrowc.ExportSchema(schema, cSchema); err != nil {
		return err
	}
	return arrowc.ExportDevice(ctx, b, cArray)
}

func ExampleImportDevice() {
	ctx := context.Background()
	engine, err := cleave.Open(cleave.Options{})
	if err != nil {
		panic(err)
	}
	defer engine.Close()
	cSchema, cArray, cOut := new(arrowc.Schema), new(arrowc.DeviceArray), new(arrowc.DeviceArray)
	if err := produce(ctx, engine, cSchema, cArray); err != nil {
		panic(err)
	}
	defer cSchema.Release()

	schema, err := arrowc.ImportSchema(cSchema)
	if err != nil {
		panic(err)
	}
	b, err := arrowc.ImportDevice(ctx, engine, schema, cArray) // takes the array over
	if err != nil {
		panic(err)
	}
	defer b.Release()

	p, err := engine.New(scheme.Hash{Keys: []string{"user_id"}, Partitions: 256}, schema)
	if err != nil {
		panic(err)
	}
	defer p.Close()
	parts, err := p.PartitionBatch(ctx, b)
	if err != nil {
		panic(err)
	}
	defer parts.Release()

	part := parts.Slice(83)
	defer part.Release()
	if err := arrowc.ExportDevice(ctx, part, cOut); err != nil { // cOut holds the buffers until it is released
		panic(err)
	}
	defer cOut.Array.Release()
	fmt.Println(part.Rows)
	// Output: 2
}
