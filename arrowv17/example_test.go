package arrowv17_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/arrowv17"
	"github.com/cleave-go/cleave/scheme"
)

func Example() {
	schema := arrow.NewSchema([]arrow.Field{{Name: "user", Type: arrow.BinaryTypes.String, Nullable: true}}, nil)
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema,
		strings.NewReader(`[{"user": "a"}, {"user": null}, {"user": "a"}]`))
	if err != nil {
		log.Fatal(err)
	}

	p, err := arrowv17.New(cleave.Default(), scheme.Hash{Keys: []string{"user"}, Partitions: 256}, schema)
	if err != nil {
		log.Fatal(err)
	}
	parts, err := p.Partition(context.Background(), record)
	if err != nil {
		log.Fatal(err)
	}
	defer parts.Release()
	for id, part := range parts.All() {
		fmt.Println(id, part.Column(0))
	}
	// Output:
	// 60 ["a" "a"]
	// 146 [(null)]
}
