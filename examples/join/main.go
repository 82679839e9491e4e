// Join is one of several processes that each have some orders and users. It prints its part of their join on user_id.
//
//	join RANK ADDRESS,ADDRESS,... FOLDER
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

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/dataset"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

// An inbox is a Flight service. An action is a frame, and its type is the table's name.
type inbox struct {
	flight.BaseFlightServer
	collectors map[string]*shuffle.Collector
}

func (in *inbox) DoAction(action *flight.Action, call flight.FlightService_DoActionServer) error {
	return in.collectors[action.Type].Receive(call.Context(), bytes.NewReader(action.Body))
}

func main() {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	rank, addresses, folder := must(strconv.Atoi(os.Args[1])), strings.Split(os.Args[2], ","), os.Args[3]
	var peers []flight.Client
	for _, address := range addresses {
		peers = append(peers, flight.NewClientFromConn(must(grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))), nil))
	}

	in := &inbox{collectors: map[string]*shuffle.Collector{}}
	inputs, stages := map[string]*dataset.Input{}, map[string]*shuffle.Stage{}
	for _, table := range []string{"orders", "users"} {
		inputs[table] = must(dataset.Open(ctx, []string{fmt.Sprintf("%s/%s-%d.arrow", folder, table, rank)}, dataset.Options{}))
		byUser := scheme.Hash{Keys: []string{"user_id"}, Partitions: 64}
		stages[table] = must(shuffle.New(byUser, inputs[table].Schema(), shuffle.Options{Name: table, Rank: rank, Ranks: len(peers)}))
		in.collectors[table] = must(stages[table].NewCollector(shuffle.CollectorOptions{}))
	}
	server := grpc.NewServer()
	flight.RegisterFlightServiceServer(server, in)
	go server.Serve(must(net.Listen("tcp", addresses[rank]))) //nolint:errcheck // a rank that is not served times out

	for table, stage := range stages {
		must(stage.SendFrames(ctx, shuffle.FromRecords(inputs[table].Records(ctx)), func(ctx context.Context, f *shuffle.Frame) error {
			action := &flight.Action{Type: table, Body: slices.Concat(f.Header, batch.Bytes(f.Body))}
			return flight.ReadUntilEOF(must(peers[f.Owner].DoAction(ctx, action, grpc.WaitForReady(true))))
		}))
	}
	check(in.collectors["orders"].Wait(ctx))
	check(in.collectors["users"].Wait(ctx))
	server.GracefulStop() // once the last senders have had their answers

	for _, label := range must(in.collectors["users"].Labels()) {
		users := must(must(in.collectors["users"].Batch(ctx, label)).Record())
		names := map[string]string{}
		for row := range int(users.NumRows()) {
			names[users.Column(0).ValueStr(row)] = users.Column(1).ValueStr(row)
		}
		orders := must(must(in.collectors["orders"].Batch(ctx, label)).Record())
		for row := range int(orders.NumRows()) {
			if name, ok := names[orders.Column(0).ValueStr(row)]; ok {
				fmt.Println(orders.Column(1).ValueStr(row), name)
			}
		}
	}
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
