// Peers is the Go half of `make bench-peers`. It writes the workloads, and times Arrow's own way of partitioning them.
//
//	peers write FOLDER
//	peers time FILE hash|range PARTITIONS     prints the seconds for one pass over the file, on one thread
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/compute"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/spaolacci/murmur3"

	"github.com/cleave-go/cleave/internal/workload"
)

func main() {
	log.SetFlags(0)
	switch args := os.Args[1:]; {
	case len(args) == 2 && args[0] == "write":
		for _, w := range []workload.Workload{workload.Narrow, workload.Text, workload.Lineitem} {
			write(filepath.Join(args[1], w.Name+".arrow"), slices.Collect(w.All()))
		}
	case len(args) == 4 && args[0] == "time":
		runtime.GOMAXPROCS(1)
		records := read(args[1])
		fmt.Println(timeSortAndTake(records, router(records[0].Column(0), args[2] == "hash", must(strconv.Atoi(args[3])))))
	default:
		log.Fatal("usage: peers write FOLDER | peers time FILE hash|range PARTITIONS")
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func write(path string, records []arrow.RecordBatch) {
	file := must(os.Create(path))
	writer := must(ipc.NewFileWriter(file, ipc.WithSchema(records[0].Schema())))
	for _, record := range records {
		must(0, writer.Write(record))
	}
	must(0, cmp.Or(writer.Close(), file.Close()))
}

func read(path string) (records []arrow.RecordBatch) {
	reader := must(ipc.NewMappedFileReader(must(os.ReadFile(path))))
	for i := range reader.NumRecords() {
		records = append(records, must(reader.RecordBatchAt(i)))
	}
	return records
}

// router returns what gives a key column its ids. Arrow has neither a hash nor a search, so they are plain Go.
func router(sample arrow.Array, byHash bool, n int) func(keys arrow.Array, ids []uint16) {
	if text, ok := sample.(*array.String); ok {
		return routerOf(text, byHash, n, func(key string) uint32 {
			return murmur3.Sum32(unsafe.Slice(unsafe.StringData(key), len(key)))
		})
	}
	return routerOf(sample.(*array.Int64), byHash, n, func(key int64) uint32 {
		return uint32(uint64(key) * 0x9E3779B97F4A7C15 >> 32)
	})
}

type column[T any] interface {
	Len() int
	Value(int) T
}

func routerOf[Column column[T], T cmp.Ordered](
	sample Column, byHash bool, n int, hash func(T) uint32,
) func(arrow.Array, []uint16) {
	boundaries := make([]T, 64*n)
	for i := range boundaries {
		boundaries[i] = sample.Value(i)
	}
	slices.Sort(boundaries)
	for i := range n - 1 {
		boundaries[i] = boundaries[64*(i+1)]
	}
	return func(keys arrow.Array, ids []uint16) {
		for i, values := 0, keys.(Column); i < len(ids); i++ {
			if byHash {
				ids[i] = uint16(uint64(hash(values.Value(i))) * uint64(n) >> 32)
			} else {
				id, _ := slices.BinarySearch(boundaries[:n-1], values.Value(i))
				ids[i] = uint16(id)
			}
		}
	}
}

func timeSortAndTake(records []arrow.RecordBatch, route func(arrow.Array, []uint16)) float64 {
	ctx, ids := context.Background(), make([]uint16, records[0].NumRows())
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(ids))}
	idArray := array.MakeFromData(array.NewData(arrow.PrimitiveTypes.Uint16, len(ids), buffers, nil, 0, 0))
	var start time.Time
	for i, record := range slices.Concat(records[:1], records) {
		if i == 1 { // the first turn warms the heap
			start = time.Now()
		}
		route(record.Column(0), ids)
		order := must(compute.SortIndicesArray(ctx, idArray, compute.DefaultSortKey()))
		for _, values := range record.Columns() {
			must(compute.TakeArrayOpts(ctx, values, order, compute.TakeOptions{BoundsCheck: false})).Release()
		}
		order.Release()
	}
	return time.Since(start).Seconds()
}
