//go:build gorgonia

package gorgonia_test

import (
	"errors"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"gorgonia.org/cu"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/gorgonia"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
	"github.com/cleave-go/cleave/internal/testkit/vectors"
	"github.com/cleave-go/cleave/scheme"
)

// newStream makes a context that is not the primary one current until the test ends, and a stream in it.
func newStream(t *testing.T) (cu.CUContext, cu.Stream) {
	runtime.LockOSThread()
	context := must(cu.Device(0).MakeContext(cu.SchedAuto))
	stream := must(cu.MakeStream(cu.NonBlocking))
	t.Cleanup(func() {
		check(errors.Join(stream.Destroy(), context.Destroy()))
		runtime.UnlockOSThread()
	})
	return context, stream
}

func open(t *testing.T) (*gorgonia.Engine, cu.Stream) {
	simctl.OpenDevice(t)
	simctl.CheckLeaks(t)
	context, stream := newStream(t)
	engine := must(gorgonia.Open(context, cleave.Options{}))
	t.Cleanup(func() {
		check(engine.Close())
		if must(cu.CurrentContext()) != context {
			t.Error("the caller's context is no longer current")
		}
	})
	return engine, stream
}

// upload copies a record with cu's own calls.
func upload(t *testing.T, engine *gorgonia.Engine, record arrow.RecordBatch) *batch.Batch {
	host := must(batch.FromRecord(record))
	var bare func(c batch.Column) batch.Column
	bare = func(c batch.Column) batch.Column {
		for k := range c.Children {
			c.Children[k].Column = bare(c.Children[k].Column)
		}
		c.Name, c.Type, c.Layout, c.Nulls = "", nil, layout.Layout{}, 0
		return c
	}
	var columns []batch.Column
	for _, column := range host.Columns {
		columns = append(columns, bare(reshape.Mapped(column, func(buffer batch.Buffer) batch.Buffer {
			data := batch.Bytes(buffer)
			pointer := must(cu.MemAlloc(int64(len(data))))
			t.Cleanup(func() { check(cu.MemFree(pointer)) })
			check(cu.MemcpyHtoD(pointer, unsafe.Pointer(&data[0]), int64(len(data))))
			return gorgonia.Wrap(pointer, len(data))
		})))
	}
	check(cu.Synchronize())
	return must(engine.Batch(host.Schema, host.Rows, columns...))
}

func TestDefaultHashGolden(t *testing.T) {
	engine, stream := open(t)
	ctx := gorgonia.OnStream(t.Context(), stream)
	for _, group := range vectors.Group(vectors.Load[vectors.Vector](t, "default"), func(v vectors.Vector) []any {
		return []any{v.Types, v.Seed, v.Partitions}
	}) {
		first, rows := group[0], make([][]any, len(group))
		for i, v := range group {
			rows[i] = v.Values
		}
		b := upload(t, engine, vectors.Record(t, first.Types, rows...))
		rule := scheme.Hash{Keys: vectors.Keys(len(first.Types)), Partitions: first.Partitions, Seed: first.Seed}
		ids := must(must(engine.New(rule, b.Schema)).RouteBatch(ctx, b))
		got := make([]uint32, len(group))
		check(cu.MemcpyDtoH(unsafe.Pointer(&got[0]), gorgonia.Pointer(ids.Buffer), int64(4*len(got))))
		ids.Release()
		for i, v := range group {
			if int64(got[i]) != v.Partition {
				t.Errorf("%+v: the partition is %d", v, got[i])
			}
		}
	}
}

func TestEveryTypeMoves(t *testing.T) {
	engine, stream := open(t)
	ctx := gorgonia.OnStream(t.Context(), stream)
	record := arrowgen.New(1).Record(6, slices.Concat(arrowgen.FlatTypes, arrowgen.OtherTypes)...)
	b := upload(t, engine, record)
	parts := must(must(engine.New(scheme.RoundRobin{Partitions: 2}, b.Schema)).PartitionBatch(ctx, b))
	defer parts.Release()
	if err := reference.CheckRows(record, []int{0, 2, 4, 1, 3, 5}, must(engine.Download(ctx, parts.Batch))); err != nil {
		t.Error(err)
	}
}

// That the driver refuses another context's stream shows that the work goes to the stream that was given.
func TestTheStreamIsTheCallers(t *testing.T) {
	simctl.OpenSimulated(t)
	engine, _ := open(t)
	b := upload(t, engine, vectors.Record(t, []string{"int64"}, []any{"1"}))
	p := must(engine.New(scheme.RoundRobin{Partitions: 2}, b.Schema))
	_, foreign := newStream(t)
	if _, err := p.PartitionBatch(gorgonia.OnStream(t.Context(), foreign), b); !errors.Is(err, driver.ErrInvalidHandle) {
		t.Errorf("got error %v, want %v", err, driver.ErrInvalidHandle)
	}
}

func TestRefusals(t *testing.T) {
	engine, _ := open(t)
	if _, err := gorgonia.Open(cu.CUContext{}, cleave.Options{}); !errors.Is(err, cleave.ErrNoGPU) {
		t.Errorf("with no context: got error %v", err)
	}
	schema := arrow.NewSchema([]arrow.Field{{Name: "key", Type: arrow.PrimitiveTypes.Int64}}, nil)
	for _, columns := range [][]batch.Column{nil, {{}, {}}, {{Values: gorgonia.Wrap(256, 15)}}} {
		if _, err := engine.Batch(schema, 2, columns...); !errors.Is(err, batch.ErrMalformed) {
			t.Errorf("with %+v: got error %v", columns, err)
		}
	}
}
