// Command lineitem writes the lineitem workload to standard output as an Arrow IPC stream, in as many batches as its
// argument says, or else in the standard number.
package main

import (
	"log"
	"os"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/cleave-go/cleave/internal/workload"
)

func main() {
	table := workload.Lineitem
	if len(os.Args) > 1 {
		var err error
		if table.Batches, err = strconv.Atoi(os.Args[1]); err != nil {
			log.Fatal(err)
		}
	}
	w := ipc.NewWriter(os.Stdout)
	for record := range table.All() {
		if err := w.Write(record); err != nil {
			log.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		log.Fatal(err)
	}
}
