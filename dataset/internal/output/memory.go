package output

import (
	"os"
	"path/filepath"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/dataset/internal/input"
	"github.com/cleave-go/cleave/dataset/internal/stash"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/tempfile"
)

// Memory is the bytes that a split may use.
type Memory int

// MinMemory is the least.
const MinMemory Memory = 64 << 20

// mostRecordBytes keeps a record in the cache from when it is decoded until it has been moved.
const mostRecordBytes = 4 << 20

// Options returns those with which to open the input of a split into dir.
func (m Memory) Options(dir string) input.Options {
	temp := filepath.Join(dir, "..")
	for temp != filepath.Dir(temp) { // up to the nearest folder that exists
		if _, err := os.Stat(temp); err == nil {
			break
		}
		temp = filepath.Dir(temp)
	}
	budget := &stash.Budget{
		Allocator: memory.NewGoAllocator(),
		Total:     int(m), Reader: int(min(m/6, MinMemory/6+m/12)), Record: min(int(m/64), mostRecordBytes),
		Create: func() (*os.File, error) { return tempfile.Create(temp) },
	}
	return input.Options{Allocator: budget, BatchBytes: budget.Record, TempDir: temp}
}

// The stage and the row groups being written have the most. The rest is for what is being read, and for garbage.
func (m Memory) writing() int64  { return int64(m / 8) }
func (m Memory) rowGroup() int64 { return min(int64(m/32), 128<<20) }

// stage returns the budget of the shuffle stage, which gives up to half of its portion to the columns of a wide table.
func (m Memory) stage(schema *arrow.Schema) int {
	portion := int(max((m-MinMemory)/8*5, m/8))
	return max(portion-stash.ColumnBytes*countArrays(schema.Fields()), portion/2)
}

// A budget divides the memory in which rows wait for their row groups.
type budget struct {
	stage, target int   // as in the stage's options
	kept          int64 // for the pieces that it has given
	ahead         int   // the records that may wait for it
}

// budget lets the stage make whole row groups unless memory is plentiful. Then it makes small pieces, which are kept: those
// are filled within the cache, never copied in order to grow, and leave little room unused.
func (m Memory) budget(schema *arrow.Schema, mayKeep bool) budget {
	const leastToKeep, arrayBytes = 256 << 20, 8 << 10
	const pieceBytes = 208 << 10 // with the room that the stage adds for strings, this just fits a pool's block of 256 KiB
	whole, target := m.stage(schema), max(pieceBytes, arrayBytes*countArrays(schema.Fields()))
	if !mayKeep || whole < leastToKeep || int64(target) > m.rowGroup()/4 {
		return budget{stage: whole, target: int(m.rowGroup())}
	}
	return budget{stage: whole / 3, target: target, kept: int64(whole-whole/3) - 2*mostRecordBytes, ahead: 2}
}

// FanOut is the most partitions that get pieces of a useful size from one pass. Each array in a piece has a cost of its
// own, so those of a wide table must be larger.
func (m Memory) FanOut(schema *arrow.Schema) int {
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
