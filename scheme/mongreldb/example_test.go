package mongreldb_test

import (
	"fmt"
	"log"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/scheme/mongreldb"
)

func Example() {
	p := mongreldb.Hash{Columns: []mongreldb.ColumnID{1, 2}, Buckets: 16}
	key, err := p.PartitionKey(mongreldb.Row{1: mongreldb.Int(42), 2: mongreldb.Text("a\x00b")})
	if err != nil {
		log.Fatal(err)
	}
	slot, err := p.Route(key)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(slot) // 7

	// The same rule, for batches whose columns are called "id" and "name".
	batches := scheme.Mongrel{Partitioning: p, Columns: map[mongreldb.ColumnID]string{1: "id", 2: "name"}}

	plan, err := batches.Bind(arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64},
		{Name: "name", Type: arrow.BinaryTypes.String},
	}, nil))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Locate(42, "a\x00b"))
	// Output:
	// 7
	// 7 <nil>
}

func ExampleTablets_Lookup() {
	p := mongreldb.Hash{Columns: []mongreldb.ColumnID{1, 2}, Buckets: 16}
	key := mongreldb.Encode(mongreldb.Int(42), mongreldb.Text("a\x00b"))
	routed, err := p.RoutedKey(key)
	if err != nil {
		log.Fatal(err)
	}
	tablets := mongreldb.Tablets{
		{ID: 70, Table: 5, Bounds: mongreldb.HashSlotBounds(0, 8)},
		{ID: 71, Table: 5, Bounds: mongreldb.HashSlotBounds(8, 16)},
	}
	if i, found := tablets.Lookup(5, routed); found {
		fmt.Println(key, routed, tablets[i].ID)
	}
	// Output: 03800000000000002a056100ff620000 0000000000000007 70
}

func ExampleTenant_TenantBounds() {
	p := mongreldb.Tenant{Column: 1, BucketsPerTenant: 8}
	isolated := scheme.Mongrel{
		Partitioning: p, Columns: map[mongreldb.ColumnID]string{1: "tenant"}, Table: 5,
		Tablets: mongreldb.Tablets{
			{ID: 70, Table: 5, Bounds: p.TenantBounds(mongreldb.Text("acme"))},
			{ID: 71, Table: 5}, // everyone else
		},
	}

	plan, err := isolated.Bind(arrow.NewSchema([]arrow.Field{{Name: "tenant", Type: arrow.BinaryTypes.String}}, nil))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Locate("acme"))
	fmt.Println(plan.Locate("zenith"))
	// Output:
	// 70 <nil>
	// 71 <nil>
}
