package dataset

import (
	"os"
	"path/filepath"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/dataset/internal/stash"
	"github.com/cleave-go/cleave/internal/arrowtype"
)

// Memory is the bytes that a split may use.
type Memory int

// The default and the least.
const (
	DefaultMemory Memory = 1 << 30
	MinMemory     Memory = 64 << 20
)

// Options returns those with which to open the input of a split into dir. Its records stay within their share of the
// memory, and must all be released. Its temporary files are on the file system of dir.
func (m Memory) Options(dir string) Options {
	temp := filepath.Join(dir, "..")
	for _, err := os.Stat(temp); err != nil && temp != filepath.Dir(temp); _, err = os.Stat(temp) {
		temp = filepath.Dir(temp)
	}
	budget := &stash.Budget{
		Allocator: overflowToDisk(int(m/4), temp),
		Total:     int(m), Reader: int(min(m/6, MinMemory/6+m/12)), Record: min(int(m/64), DefaultBatchBytes),
		Create: func() (*os.File, error) { return namelessFile(temp) },
	}
	return Options{Allocator: budget, BatchBytes: budget.Record, TempDir: temp}
}

// The stage and the row groups being written have the most. The rest is for what is being read, and for garbage.
func (m Memory) writing() int64  { return int64(m / 8) }
func (m Memory) rowGroup() int64 { return min(int64(m/32), 128<<20) }

// stage gives up half its share, if need be, for the columns of a wide table.
func (m Memory) stage(schema *arrow.Schema) int {
	share := int(max((m-MinMemory)/8*5, m/8))
	return max(share-stash.ColumnBytes*countArrays(schema.Fields()), share/2)
}

// fanOut is the most partitions that get pieces of a useful size from one pass. Each array in a piece has a cost of its
// own, so those of a wide table must be larger.
func (m Memory) fanOut(schema *arrow.Schema) int {
	const pieceBytes, arrayBytes = 500 << 10, 1 << 10
	stage := m.stage(schema)
	return min(max(stage/pieceBytes, 256), max(stage/arrayBytes/(1+countArrays(schema.Fields())), 16))
}

func countArrays(fields []arrow.Field) int {
	n := len(fields)
	for _, field := range fields {
		if nested, ok := arrowtype.Storage(field.Type).(arrow.NestedType); ok {
			n += countArrays(nested.Fields())
		}
	}
	return n
}
