package batch_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/scheme"
)

func threeRows() *batch.Batch {
	schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}}, nil)
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"id":1},{"id":2},{"id":3}]`))
	if err != nil {
		panic(err)
	}
	defer record.Release()
	b, err := batch.FromRecord(record)
	if err != nil {
		panic(err)
	}
	return b
}

func ExamplePacked() {
	ctx, engine, b := context.Background(), cleave.Default(), threeRows()
	defer b.Release()

	packed, err := engine.Pack(ctx, b)
	if err != nil {
		panic(err)
	}
	defer packed.Release()
	header, body := packed.Header, batch.Bytes(packed.Body) // send these

	received, err := engine.Unpack(ctx, &batch.Packed{Header: header, Body: memory.NewBufferBytes(body)})
	if err != nil {
		panic(err)
	}
	defer received.Release()
	fmt.Println(received.Rows, "rows")
	// Output: 3 rows
}

func ExamplePackedParts() {
	ctx, b := context.Background(), threeRows()
	defer b.Release()
	p, err := cleave.New(scheme.RoundRobin{Partitions: 2}, b.Schema)
	if err != nil {
		panic(err)
	}
	defer p.Close()
	send := func(label scheme.Label, piece *batch.Packed) {
		fmt.Println("partition", label, "has a body of", piece.Body.Len(), "bytes")
	}

	parts, err := p.PartitionPacked(ctx, b)
	if err != nil {
		panic(err)
	}
	defer parts.Release()
	for i := range parts.Len() {
		if parts.Rows(i) > 0 {
			piece := parts.Packed(i)
			send(parts.Label(i), piece)
			piece.Release()
		}
	}
	// Output:
	// partition 0 has a body of 64 bytes
	// partition 1 has a body of 64 bytes
}
