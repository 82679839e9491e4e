package cleave_test

import (
	"context"
	"fmt"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/scheme"
)

// Each partition becomes one buffer, ready for a transport. Where there is a GPU, none of them leaves it.
func ExamplePartitioner_PartitionPacked() {
	ctx, record := context.Background(), events()
	engine, err := cleave.Open(cleave.Options{})
	if err != nil {
		panic(err)
	}
	defer engine.Close()
	p, err := engine.New(scheme.Hash{Keys: []string{"user_id"}, Partitions: 256}, record.Schema())
	if err != nil {
		panic(err)
	}
	defer p.Close()

	resident, err := engine.Upload(ctx, record) // stays on the host if there is no GPU
	if err != nil {
		panic(err)
	}
	defer resident.Release()
	packed, err := p.PartitionPacked(ctx, resident) // one body for each partition, where resident is
	if err != nil {
		panic(err)
	}
	defer packed.Release()

	fmt.Println(packed.Rows(83), packed.Rows(146))
	// Output: 2 1
}
