// Sort is one of several processes that each have some orders. It prints one range of them, sorted by user_id, as CSV.
//
//	sort RANK ADDRESS,ADDRESS,... FOLDER
package main

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/compute"
	"github.com/apache/arrow-go/v18/arrow/csv"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/dataset"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

// An inbox is a Flight service. An action asks for its sample, or brings a frame.
type inbox struct {
	flight.BaseFlightServer
	sample    []byte
	ready     chan struct{} // closed once there is a collector
	collector *shuffle.Collector
}

func (in *inbox) DoAction(action *flight.Action, call flight.FlightService_DoActionServer) error {
	if action.Type == "sample" {
		return call.Send(&flight.Result{Body: in.sample})
	}
	<-in.ready
	return in.collector.Receive(call.Context(), bytes.NewReader(action.Body))
}

func main() {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	rank, addresses, folder := must(strconv.Atoi(os.Args[1])), strings.Split(os.Args[2], ","), os.Args[3]
	orders := must(dataset.Open(ctx, []string{fmt.Sprintf("%s/orders-%d.arrow", folder, rank)}, dataset.Options{}))
	options := shuffle.SamplerOptions{Keys: []scheme.SortKey{{Column: "user_id"}}, Partitions: len(addresses)}
	own, all := must(shuffle.NewSampler(orders.Schema(), options)), must(shuffle.NewSampler(orders.Schema(), options))
	for record, err := range orders.Records(ctx) {
		check(own.Add(must(record, err)))
	}
	in, server := &inbox{sample: must(own.MarshalBinary()), ready: make(chan struct{})}, grpc.NewServer()
	flight.RegisterFlightServiceServer(server, in)
	go server.Serve(must(net.Listen("tcp", addresses[rank]))) //nolint:errcheck // a rank that is not served times out

	// Every rank merges the same samples in the same order, and so chooses the same boundaries.
	peers := make([]flight.Client, len(addresses))
	for i, address := range addresses {
		peers[i] = flight.NewClientFromConn(must(grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))), nil)
		sample := must(must(peers[i].DoAction(ctx, &flight.Action{Type: "sample"}, grpc.WaitForReady(true))).Recv())
		check(all.Merge(must(shuffle.ParseSampler(sample.Body, orders.Schema()))))
	}
	ranges, _ := all.Range()
	stage := must(shuffle.New(ranges, orders.Schema(), shuffle.Options{Rank: rank, Ranks: len(peers)}))
	in.collector = must(stage.NewCollector(shuffle.CollectorOptions{}))
	close(in.ready)

	must(stage.SendFrames(ctx, shuffle.FromRecords(orders.Records(ctx)), func(ctx context.Context, f *shuffle.Frame) error {
		action := &flight.Action{Type: "frame", Body: slices.Concat(f.Header, batch.Bytes(f.Body))}
		return flight.ReadUntilEOF(must(peers[f.Owner].DoAction(ctx, action)))
	}))
	check(in.collector.Wait(ctx))
	server.GracefulStop() // once the last senders have had their answers

	rows := must(must(in.collector.Batch(ctx, scheme.Label(rank))).Record())
	out := csv.NewWriter(os.Stdout, rows.Schema())
	check(out.Write(must(compute.SortRecordBatch(ctx, rows, []compute.SortKey{compute.DefaultSortKey()}))))
	check(out.Flush())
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
