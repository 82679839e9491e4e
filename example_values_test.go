package cleave_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/scheme"
)

func Example_byValue() {
	ctx := context.Background()
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "created", Type: arrow.FixedWidthTypes.Timestamp_us},
		{Name: "user_id", Type: arrow.PrimitiveTypes.Int64},
		{Name: "country", Type: arrow.BinaryTypes.String, Nullable: true},
	}, nil)
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[
		{"created": "2017-11-16T22:31:08Z", "user_id": 34, "country": "DE"},
		{"created": "2017-11-16T09:00:00Z", "user_id": 34, "country": null},
		{"created": "2017-11-16T10:00:00Z", "user_id": 34, "country": "DE"}]`))
	if err != nil {
		log.Panic(err)
	}
	defer record.Release()

	terms, err := scheme.ParseTerms("day(created), bucket(16, user_id), country")
	if err != nil {
		log.Panic(err)
	}
	p, err := cleave.New(terms, record.Schema())
	if err != nil {
		log.Panic(err)
	}
	defer p.Close()
	parts, err := p.Partition(ctx, record)
	if err != nil {
		log.Panic(err)
	}
	defer parts.Release()
	for i := range parts.Len() {
		fmt.Println(parts.Tuple(i), parts.Rows(i)) // the day since 1970, the bucket and the country
	}

	for _, field := range p.Plan().Fields() {
		fmt.Println(field.Name, field.Type)
	}
	fmt.Println(p.Plan().Tuple(time.Unix(-1, 0), 34, "FR"))
	// Output:
	// [17486 3 <nil>] 1
	// [17486 3 DE] 2
	// created_day date32
	// user_id_bucket int32
	// country utf8
	// [-1 3 FR] <nil>
}
