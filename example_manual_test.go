package cleave_test

import (
	"context"
	"fmt"
	"log"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/scheme"
)

// byUser divides a record's rows among 256 partitions, and sends each partition that has any.
func byUser(ctx context.Context, record arrow.RecordBatch, send func(scheme.Label, arrow.RecordBatch) error) error {
	p, err := cleave.New(scheme.Hash{Keys: []string{"user_id"}, Partitions: 256}, record.Schema())
	if err != nil {
		return err
	}
	defer p.Close()
	parts, err := p.Partition(ctx, record)
	if err != nil {
		return err
	}
	defer parts.Release()
	for i, part := range parts.All() { // each is a slice of one reordered batch
		if err := send(parts.Label(i), part); err != nil {
			return err
		}
	}
	return nil
}

func Example_send() {
	err := byUser(context.Background(), events(), func(label scheme.Label, part arrow.RecordBatch) error {
		_, err := fmt.Println(label, part.Column(1))
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// 83 ["home" "shop"]
	// 146 ["about"]
}

func ExampleOpen_pool() {
	pool := batch.NewPool()
	defer pool.Close()
	engine, err := cleave.Open(cleave.Options{Allocator: pool})
	if err != nil {
		panic(err)
	}
	defer engine.Close()

	parts, err := engine.Move(context.Background(), events(), batch.NewIDs([]uint32{1, 0, 1}, 2))
	if err != nil {
		panic(err)
	}
	defer parts.Release()
	fmt.Println(parts.Offsets)
	// Output: [0 1 3]
}
