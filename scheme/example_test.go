package scheme_test

import (
	"fmt"
	"log"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/scheme"
)

var schema = arrow.NewSchema([]arrow.Field{
	{Name: "user_id", Type: arrow.PrimitiveTypes.Int64},
	{Name: "score", Type: arrow.PrimitiveTypes.Int64},
	{Name: "created", Type: arrow.FixedWidthTypes.Timestamp_us},
}, nil)

func ExampleHash() {
	plan, err := scheme.Hash{Keys: []string{"user_id"}, Partitions: 256}.Bind(schema)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Route(1))
	// Output: 83 <nil>
}

// Spark's hash(1L) is -1712319331.
func ExampleHash_spark() {
	likeSpark := scheme.Hash{Keys: []string{"user_id"}, Partitions: 200, Like: scheme.Spark}
	plan, err := likeSpark.Bind(schema)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Route(1))
	// Output: 69 <nil>
}

func ExampleRange() {
	boundaries, err := scheme.BoundariesOf([]arrow.DataType{arrow.PrimitiveTypes.Int64}, []any{20}, []any{10})
	if err != nil {
		log.Fatal(err)
	}
	byScore := scheme.Range{Keys: []scheme.SortKey{{Column: "score", Descending: true}}, Boundaries: boundaries}

	plan, err := byScore.Bind(schema)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Route(15))
	// Output: 1 <nil>
}

func ExampleComposed() {
	plan, err := scheme.Composed{
		scheme.Time{Key: "created", Period: scheme.Day},
		scheme.Hash{Keys: []string{"user_id"}, Partitions: 16, Like: scheme.Iceberg},
	}.Bind(schema)
	if err != nil {
		log.Fatal(err)
	}
	label, err := plan.Locate(time.Date(2017, 11, 16, 22, 31, 8, 0, time.UTC), 34)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Values(label)) // the day since 1970, and the bucket
	// Output: [17486 3]
}
