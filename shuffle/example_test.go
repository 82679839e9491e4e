package shuffle_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"time"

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

// A sender pushes records and writes the pieces to their owners' connections. One owner reads its rows.
func ExampleWriter() {
	ctx := context.Background()
	records := inBatches(recordOf(ints(1000, ascending)), 10)
	stage := must(shuffle.New(scheme.RoundRobin{Partitions: 2}, records[0].Schema(), shuffle.Options{Ranks: 2, Senders: 1}))
	defer stage.Close()
	connections := []*bytes.Buffer{{}, {}}

	w := stage.Start(ctx, shuffle.Layout{}, func(_ context.Context, p shuffle.Piece) error {
		_, err := p.WriteFrame(connections[p.Owner])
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
	ends, err := w.Ends()
	if err != nil {
		panic(err)
	}
	for _, end := range ends {
		if _, err := end.WriteTo(connections[end.Owner]); err != nil {
			panic(err)
		}
	}

	collector := must(stage.NewCollector(shuffle.CollectorOptions{}))
	defer collector.Close()
	if err := collector.Receive(ctx, connections[0]); err != nil {
		panic(err)
	}
	received := must(collector.Batch(ctx, 0))
	defer received.Release()
	fmt.Println(received.Rows, "rows")
	// Output: 500 rows
}

// A piece travels as a bare packed batch.
func ExamplePiece_WriteTo() {
	ctx, record := context.Background(), recordOf(ints(1000, ascending))
	stage := must(shuffle.New(scheme.RoundRobin{Partitions: 2}, record.Schema(), shuffle.Options{}))
	defer stage.Close()
	var connection bytes.Buffer
	must(stage.Run(ctx, streamOf(record), func(_ context.Context, p shuffle.Piece) error {
		_, err := p.WriteTo(&connection)
		return err
	}))

	packed := must(batch.ReadPacked(bufio.NewReader(&connection), memory.DefaultAllocator, 1<<20))
	defer packed.Release()
	received := must(cleave.Default().Unpack(ctx, packed))
	defer received.Release()
	fmt.Println(received.Rows, "rows")
	// Output: 500 rows
}

// A shuffle of one rank, whose only peer is itself.
func ExampleCollector() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	record := recordOf(ints(1000, ascending))
	stage, input := must(shuffle.New(hashInto(3), record.Schema(), shuffle.Options{})), streamOf(record)
	defer stage.Close()
	from, to := net.Pipe()
	defer to.Close()
	incoming, outgoing := []net.Conn{from}, []io.Writer{to}

	collector, err := stage.NewCollector(shuffle.CollectorOptions{})
	if err != nil {
		panic(err)
	}
	defer collector.Close()
	for _, connection := range incoming {
		go func() {
			defer connection.Close()
			_ = collector.Receive(ctx, connection) // Wait reports what went wrong
		}()
	}
	if _, err := stage.Send(ctx, input, outgoing); err != nil {
		panic(err)
	}
	if err := collector.Wait(ctx); err != nil {
		panic(err)
	}
	labels, err := collector.Labels()
	if err != nil {
		panic(err)
	}
	for _, label := range labels {
		for b, err := range collector.Batches(ctx, label) {
			if err != nil {
				panic(err)
			}
			fmt.Println("partition", label, "has", b.Rows, "rows")
		}
	}
	// Output:
	// partition 0 has 330 rows
	// partition 1 has 340 rows
	// partition 2 has 330 rows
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
