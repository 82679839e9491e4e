package picodata_test

import (
	"fmt"
	"log"

	"github.com/cleave-go/cleave/scheme/picodata"
)

func ExampleBucket() {
	// INSERT INTO t (n, name) VALUES ($1, $2), where t is DISTRIBUTED BY (name, n).
	key := []picodata.KeyParameter{{Index: 2, Type: picodata.Text}, {Index: 1, Type: picodata.Integer}}
	bucket, err := picodata.Bucket(key, []any{42, "lol"}, 3000, picodata.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(bucket) // 739
	// Output: 739
}
