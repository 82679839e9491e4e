package dataset_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/cleave-go/cleave/dataset"
	"github.com/cleave-go/cleave/scheme"
)

func ExampleSplit() {
	temp, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	ctx, table, out := context.Background(), "testdata/released/spark-int64", filepath.Join(temp, "by-k")

	in, err := dataset.Open(ctx, []string{table}, dataset.DefaultMemory.Options(out))
	if err != nil {
		log.Fatal(err)
	}
	byKey := scheme.Hash{Keys: []string{"k"}, Partitions: 3}
	manifest, err := dataset.Split(ctx, in, byKey, out, dataset.SplitOptions{})
	in.Close()
	if err != nil {
		log.Fatal(err)
	}
	for _, part := range manifest.Files {
		fmt.Println(part.Name, part.Rows)
	}

	if err := os.RemoveAll(temp); err != nil {
		log.Fatal(err)
	}
	// Output:
	// part-00000.parquet 2
	// part-00001.parquet 5
	// part-00002.parquet 5
}
