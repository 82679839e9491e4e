package placement_test

import (
	"fmt"
	"log"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/scheme/placement"
)

func Example() {
	live := []placement.Candidate{{Worker: 1, Label: "eu"}, {Worker: 2, Label: "us"}, {Worker: 3, Label: "eu"}}
	eligible, err := placement.Prefer("eu").Eligible(live) // who may take the work: 1 and 3
	if err != nil {
		log.Fatal(err)
	}
	mapping, err := placement.Uniform(256, eligible) // who gets which partition
	if err != nil {
		log.Fatal(err)
	}
	byUser := scheme.Hash{Keys: []string{"user"}, Partitions: 256}
	byWorker := scheme.Mapped{Scheme: byUser, Mapping: mapping}

	plan, err := byWorker.Bind(arrow.NewSchema([]arrow.Field{{Name: "user", Type: arrow.PrimitiveTypes.Int64}}, nil))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Partitions, mapping.Workers())
	// Output: 2 [1 3]
}

func ExampleMapping_Rescale() {
	before, err := placement.Uniform(8, []placement.Worker{1, 3})
	if err != nil {
		log.Fatal(err)
	}
	after, err := before.Rescale([]placement.Worker{1, 3, 4})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(before.Owned(1), before.Owned(3))
	fmt.Println(after.Owned(1), after.Owned(3), after.Owned(4))
	// Output:
	// [0 1 2 3] [4 5 6 7]
	// [0 1 2] [4 5 6] [3 7]
}
