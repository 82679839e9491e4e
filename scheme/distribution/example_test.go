package distribution_test

import (
	"fmt"
	"log"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/scheme/distribution"
	"github.com/cleave-go/cleave/scheme/placement"
	"github.com/cleave-go/cleave/shuffle"
)

func Example() {
	schema := arrow.NewSchema([]arrow.Field{{Name: "user", Type: arrow.PrimitiveTypes.Int64}}, nil)
	mapping, err := placement.Uniform(256, placement.Ranks(4))
	if err != nil {
		log.Fatal(err)
	}

	// The operator groups by column 0, but its input is spread by no known rule.
	d, needed, err := distribution.ShardByKey(0).Enforce(distribution.SomeShard())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(d, needed) // HashShard([0]) true
	exchange, err := d.StreamExchange(schema, distribution.Target{Mapping: mapping})
	if err != nil {
		log.Fatal(err)
	}
	stage, err := shuffle.NewExchange(exchange, shuffle.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer stage.Close()

	fmt.Println(exchange.Outputs, "outputs")
	// Output:
	// HashShard([0]) true
	// 4 outputs
}
