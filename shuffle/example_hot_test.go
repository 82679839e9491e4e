package shuffle_test

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

// Half of the orders are of one customer. That customer's own row goes to every partition that has some of them.
func ExampleSampler_Spread() {
	orders := recordOf(ints(1000, func(i int) int64 { return int64(i % 2 * i) }))
	customers := recordOf(ints(1000, ascending))

	hash := scheme.Hash{Keys: []string{"key"}, Partitions: 4}
	sampler, err := shuffle.NewSampler(orders.Schema(), shuffle.SamplerOptions{Hash: &hash})
	if err != nil {
		panic(err)
	}
	if err := sampler.Add(orders); err != nil {
		panic(err)
	}
	spread, forecast, err := sampler.Spread()
	if err != nil {
		panic(err)
	}
	var left, right scheme.Scheme = hash, hash
	if replicate, err := spread.Counterpart(scheme.LeftJoin); err == nil && forecast.Pays() {
		left, right = spread, replicate
	}

	fmt.Printf("%v: %T %[2]v\n", forecast.Heavy[0], forecast.Heavy[0].Values[0])
	fmt.Printf("skew %.1f, or %.1f if spread\n", forecast.PlainSkew, forecast.SpreadSkew)
	fmt.Println(rowsByPartition(left, orders), rowsByPartition(right, customers))
	fmt.Println(string(must(right.MarshalJSON())))
	// Output:
	// key=0 has about 50% of the rows: int64 0
	// skew 2.6, or 1.1 if spread
	// [247 270 238 245] [252 266 234 251]
	// {"version":1,"kind":"replicate","join":"left","hash":{"keys":["key"],"partitions":4,"seed":0},"hot":[{"key":"key=0","hash":1669671676,"partitions":[0,1,2,3]}]}
}

func Example_hotKeysOfYourOwn() {
	schema := recordOf(ints(0, ascending)).Schema()
	hash := scheme.Hash{Keys: []string{"key"}, Partitions: 4}

	null, err := must(hash.Bind(schema)).Hash(nil)
	if err != nil {
		panic(err)
	}
	spread := scheme.Spread{Hash: hash, Hot: []scheme.HotKey{{Hash: null, Partitions: []int{0, 2, 3}}}}

	fmt.Println(must(must(spread.Bind(schema)).LocateAll(nil)))
	// Output: [0 2 3]
}

func rowsByPartition(s scheme.Scheme, record arrow.RecordBatch) []int64 {
	stage := must(shuffle.New(s, record.Schema(), shuffle.Options{}))
	defer stage.Close()
	rows := make([]int64, stage.Plan().Partitions)
	records := func(yield func(arrow.RecordBatch, error) bool) { yield(record, nil) }
	must(stage.Run(context.Background(), shuffle.FromRecords(records), func(_ context.Context, p shuffle.Piece) error {
		rows[p.Label] += int64(p.Batch.Rows)
		return nil
	}))
	return rows
}
