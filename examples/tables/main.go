// Tables writes sample data for three processes into a folder: orders-0.arrow to orders-2.arrow, and likewise users.
//
//	tables FOLDER
package main

import (
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

const ranks, ordersEach, usersEach = 3, 100_000, 10_000

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: tables FOLDER")
	}
	random := rand.New(rand.NewPCG(1, 1))
	anyUser := func(int) int { return random.IntN(4 * usersEach) } // a quarter of whom do not exist
	for rank := range ranks {
		err := errors.Join(
			os.MkdirAll(os.Args[1], 0o777),
			write(os.Args[1], "order", rank, ordersEach, anyUser),
			write(os.Args[1], "user", rank, usersEach, func(number int) int { return number }),
		)
		if err != nil {
			log.Fatal(err)
		}
	}
}

// write numbers so many rows, which go on from those of the rank before, and gives each a user.
func write(folder, noun string, rank, rows int, user func(number int) int) error {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "user_id", Type: arrow.PrimitiveTypes.Int64}, {Name: noun, Type: arrow.BinaryTypes.String},
	}, nil)
	b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for number := rank * rows; number < (rank+1)*rows; number++ {
		b.Field(0).(*array.Int64Builder).Append(int64(user(number)))
		b.Field(1).(*array.StringBuilder).Append(fmt.Sprint(noun, "-", number))
	}
	file, err := os.Create(filepath.Join(folder, fmt.Sprintf("%ss-%d.arrow", noun, rank)))
	if err != nil {
		return err
	}
	w := ipc.NewWriter(file, ipc.WithSchema(schema))
	return errors.Join(w.Write(b.NewRecordBatch()), w.Close(), file.Close())
}
