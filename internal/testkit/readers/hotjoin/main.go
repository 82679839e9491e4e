// Command hotjoin shuffles the two sides of a join by a spread that it samples from the left, and by its counterpart:
//
//	hotjoin HASH JOIN RIGHT_KEY...
//
// It reads left.arrows and right.arrows, and writes a stream for each partition of each: left-0.arrows and so on. It
// prints the spread.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

func main() {
	var hash scheme.Hash
	must(0, json.Unmarshal([]byte(os.Args[1]), &hash))
	left, right := read("left"), read("right")

	sampler := must(shuffle.NewSampler(left[0].Schema(), shuffle.SamplerOptions{Hash: &hash}))
	for _, record := range left {
		must(0, sampler.Add(record))
	}
	spread, _, err := sampler.Spread()
	must(0, err)
	replicate := must(spread.Counterpart(scheme.Join(os.Args[2]), os.Args[3:]...))
	if !write("left", spread, left).Complements(write("right", replicate, right)) {
		log.Fatal("the plans do not complement each other")
	}
	must(0, json.NewEncoder(os.Stdout).Encode(spread))
}

func read(side string) (records []arrow.RecordBatch) {
	for reader := must(ipc.NewReader(bytes.NewReader(must(os.ReadFile(side + ".arrows"))))); reader.Next(); {
		reader.RecordBatch().Retain()
		records = append(records, reader.RecordBatch())
	}
	return records
}

func write(side string, s scheme.Scheme, records []arrow.RecordBatch) *scheme.Plan {
	schema := records[0].Schema()
	stage := must(shuffle.New(s, schema, shuffle.Options{Budget: 1 << 20}))
	streams := map[scheme.Label]*ipc.Writer{}
	for id := range stage.Plan().Partitions {
		stream := ipc.NewWriter(must(os.Create(fmt.Sprintf("%s-%d.arrows", side, id))), ipc.WithSchema(schema))
		defer func() { must(0, stream.Close()) }()
		streams[stage.Plan().Label(id, nil)] = stream
	}
	source := shuffle.FromReader(must(array.NewRecordReader(schema, records)))
	must(stage.Run(context.Background(), source, func(_ context.Context, p shuffle.Piece) error {
		return streams[p.Label].Write(must(p.Batch.Record()))
	}))
	return stage.Plan()
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
