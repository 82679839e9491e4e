package shuffle_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

// A hundred batches of ten rows become one piece for each partition.
func ExampleStage_Run() {
	ctx := context.Background()
	records := inBatches(recordOf(ints(1000, ascending)), 10)
	reader, err := array.NewRecordReader(records[0].Schema(), records)
	if err != nil {
		panic(err)
	}
	defer reader.Release()

	stage, err := shuffle.New(scheme.Hash{Keys: []string{"key"}, Partitions: 3}, reader.Schema(), shuffle.Options{})
	if err != nil {
		panic(err)
	}
	defer stage.Close()

	sink := func(_ context.Context, p shuffle.Piece) error {
		fmt.Println("partition", p.Label, "gets", p.Batch.Rows, "rows")
		return nil
	}
	stats, err := stage.Run(ctx, shuffle.FromReader(reader), sink)
	if err != nil {
		panic(err)
	}
	fmt.Println(stats.Bytes, "bytes, skew", stats.Skew)
	// Output:
	// partition 0 gets 330 rows
	// partition 1 gets 340 rows
	// partition 2 gets 330 rows
	// 8000 bytes, skew 1.02
}

// A sender pushes records and writes the pieces to a connection, from which a receiver reads one.
func ExampleWriter() {
	ctx := context.Background()
	records := inBatches(recordOf(ints(1000, ascending)), 10)
	stage, err := shuffle.New(scheme.RoundRobin{Partitions: 2}, records[0].Schema(), shuffle.Options{})
	if err != nil {
		panic(err)
	}
	defer stage.Close()
	connections := map[scheme.Label]*bytes.Buffer{0: {}, 1: {}}

	w := stage.Start(ctx, shuffle.Layout{}, func(_ context.Context, p shuffle.Piece) error {
		_, err := p.WriteTo(connections[p.Label])
		return err
	})
	defer w.Abort() // which does nothing after Close
	for _, record := range records {
		if err := w.Write(record); err != nil {
			panic(err)
		}
	}
	if err := w.Close(); err != nil {
		panic(err)
	}

	packed, err := batch.ReadPacked(bufio.NewReader(connections[1]), memory.DefaultAllocator, 1<<20)
	if err != nil {
		panic(err)
	}
	defer packed.Release()
	received, err := cleave.Default().Unpack(ctx, packed)
	if err != nil {
		panic(err)
	}
	defer received.Release()
	fmt.Println(received.Rows, "rows")
	// Output: 500 rows
}

func ExampleSampler() {
	record := recordOf(ints(100, func(i int) int64 { return int64(min(i, 60)) }))

	options := shuffle.SamplerOptions{Keys: []scheme.SortKey{{Column: "key"}}, Partitions: 4, Seed: 1}
	sampler, err := shuffle.NewSampler(record.Schema(), options)
	if err != nil {
		panic(err)
	}
	if err := sampler.Add(record); err != nil {
		panic(err)
	}
	ranges, heavy := sampler.Range()
	fmt.Println(ranges.Boundaries.Len(), "boundaries;", heavy[0])
	// Output: 3 boundaries; key=60 has about 40% of the rows
}

// Two workers sample their own rows, and one of them chooses the boundaries for both.
func ExampleSampler_Merge() {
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
