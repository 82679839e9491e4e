//go:build gorgonia

package gorgonia_test

import (
	"context"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"gorgonia.org/cu"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/gorgonia"
	"github.com/cleave-go/cleave/scheme"
)

func Example() {
	// The program's own context, stream and memory.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cuContext := must(cu.Device(0).MakeContext(cu.SchedAuto))
	defer func() { check(cuContext.Destroy()) }()
	stream := must(cu.MakeStream(cu.NonBlocking))
	defer func() { check(stream.Destroy()) }()
	ages := []int64{71, 4, 35, 17, 64, 18}
	size := 8 * len(ages)
	input := must(cu.MemAlloc(int64(size)))
	defer func() { check(cu.MemFree(input)) }()
	check(cu.MemcpyHtoD(input, unsafe.Pointer(&ages[0]), int64(size)))
	check(cu.Synchronize()) // that copy was not on the stream

	engine := must(gorgonia.Open(cuContext, cleave.Options{}))
	defer engine.Close()
	schema := arrow.NewSchema([]arrow.Field{{Name: "age", Type: arrow.PrimitiveTypes.Int64}}, nil)
	boundaries := must(scheme.BoundariesOf([]arrow.DataType{arrow.PrimitiveTypes.Int64}, []any{18}, []any{65}))
	p := must(engine.New(scheme.Range{Keys: []scheme.SortKey{{Column: "age"}}, Boundaries: boundaries}, schema))
	defer p.Close()

	b := must(engine.Batch(schema, len(ages), batch.Column{Values: gorgonia.Wrap(input, size)}))
	defer b.Release()
	parts := must(p.PartitionBatch(gorgonia.OnStream(context.Background(), stream), b))
	defer parts.Release()

	check(cu.MemcpyDtoH(unsafe.Pointer(&ages[0]), gorgonia.Pointer(parts.Batch.Columns[0].Values), int64(size)))
	for i := range parts.Len() {
		fmt.Println(i, ages[parts.Offsets[i]:parts.Offsets[i+1]])
	}
	// Output:
	// 0 [4 17]
	// 1 [35 64 18]
	// 2 [71]
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
