package shuffle_test

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

// A hundred batches of ten rows become one piece for each partition.
func ExampleStage_Run() {
	records := inBatches(recordOf(ints(1000, ascending)), 10)
	reader, err := array.NewRecordReader(records[0].Schema(), records)
	if err != nil {
		panic(err)
	}
	defer reader.Release()

	stage, err := shuffle.New(scheme.RoundRobin{Partitions: 3}, reader.Schema(), shuffle.Options{Budget: 64 << 20})
	if err != nil {
		panic(err)
	}
	defer stage.Close()

	sink := func(_ context.Context, p shuffle.Piece) error {
		fmt.Println("partition", p.Label, "gets", p.Batch.Rows, "rows")
		return nil
	}
	stats, err := stage.Run(context.Background(), shuffle.FromReader(reader), sink)
	if err != nil {
		panic(err)
	}
	fmt.Println(stats.Bytes, "bytes, skew", stats.Skew)
	// Output:
	// partition 0 gets 334 rows
	// partition 1 gets 333 rows
	// partition 2 gets 333 rows
	// 8000 bytes, skew 1.002
}

// Two workers sample their own rows, and one of them chooses the boundaries for both.
func ExampleSampler() {
	mine, theirs := recordOf(ints(10, ascending)), recordOf(ints(90, func(i int) int64 { return int64(max(i+10, 49)) }))
	options := shuffle.SamplerOptions{Keys: []scheme.SortKey{{Column: "key"}}, Partitions: 4}

	remote := must(shuffle.NewSampler(theirs.Schema(), options))
	if err := remote.Add(theirs); err != nil {
		panic(err)
	}
	message := must(remote.MarshalBinary())

	local := must(shuffle.NewSampler(mine.Schema(), options))
	if err := local.Add(mine); err != nil {
		panic(err)
	}
	if err := local.Merge(must(shuffle.ParseSampler(message, mine.Schema()))); err != nil {
		panic(err)
	}
	ranges, heavy := local.Range()
	fmt.Println(ranges.Boundaries.Len(), "boundaries;", heavy[0])
	// Output: 3 boundaries; key=49 has about 40% of the rows
}
