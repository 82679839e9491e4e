package cleave

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/devicecheck"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
	"github.com/cleave-go/cleave/kernels"
)

// skewed is a CPU with which no device can agree: one bit of its results is wrong.
type skewed struct{ backend.Host }

func (s skewed) Partition(ctx context.Context, plan *routing.Plan, b *batch.Batch) (*batch.Parts, error) {
	parts, err := s.Host.Partition(ctx, plan, b)
	if err == nil {
		batch.Bytes(parts.Batch.Columns[1].Values)[100] ^= 1
	}
	return parts, err
}

func TestADeviceThatFailsItsCheck(t *testing.T) {
	simctl.OpenDevice(t)
	simctl.CheckLeaks(t)
	host, err := cpu.Open(0, "", nil)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := open(Options{Backend: GPU}, skewed{host}); !errors.Is(err, devicecheck.ErrFailed) || !errors.Is(err, ErrNoGPU) {
		t.Errorf("the gpu backend opened with %v", err)
	}

	auto, err := open(Options{}, skewed{host})
	if err != nil {
		t.Fatal(err)
	}
	b, err := auto.Upload(t.Context(), arrowgen.New(1).Record(5, arrow.PrimitiveTypes.Int8))
	if err != nil || b.Device != nil {
		t.Fatalf("auto uploaded to %v, with %v", b, err)
	}
	if choice := auto.Choose(b); choice.Backend != CPU || !strings.Contains(choice.Reason, devicecheck.ErrFailed.Error()) {
		t.Errorf("auto chose %s", choice)
	}
}

func kernelNames(t *testing.T) (names []string) {
	for _, match := range regexp.MustCompile(`\.entry (\w+)`).FindAllStringSubmatch(kernels.PTX, -1) {
		names = append(names, match[1])
	}
	if len(names) == 0 {
		t.Fatal("the PTX has no kernels")
	}
	return names
}

func TestTheCheckRunsEveryKernel(t *testing.T) {
	simctl.OpenSimulated(t)
	simctl.CheckLeaks(t)
	before := map[string]int64{}
	for _, name := range kernelNames(t) {
		before[name] = simctl.LaunchesOf(name)
	}
	engine, err := Open(Options{Backend: GPU})
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	for name, launches := range before {
		if simctl.LaunchesOf(name) == launches {
			t.Errorf("no trial launches %s", name)
		}
	}
}

// onceSkewed is a CPU that gets one bit of one result wrong, in the last of its buffers.
type onceSkewed struct {
	backend.Host
	countdown *int
}

func (s onceSkewed) Partition(ctx context.Context, plan *routing.Plan, b *batch.Batch) (*batch.Parts, error) {
	parts, err := s.Host.Partition(ctx, plan, b)
	if err == nil {
		var buffers [][]byte
		for i := range parts.Batch.Columns {
			parts.Batch.Columns[i].EachBuffer(func(b *batch.Buffer) { buffers = append(buffers, batch.Bytes(*b)) })
		}
		s.skew(buffers...)
	}
	return parts, err
}

func (s onceSkewed) PartitionPacked(ctx context.Context, plan *routing.Plan, b *batch.Batch) (*batch.PackedParts, error) {
	parts, err := s.Partition(ctx, plan, b)
	if err != nil {
		return nil, err
	}
	defer parts.Release()
	return backend.Reshape(ctx, s.Host, reshape.PackParts, parts)
}

func (s onceSkewed) skew(buffers ...[]byte) {
	*s.countdown--
	for _, buffer := range slices.Backward(buffers) {
		if *s.countdown == 0 && len(buffer) > 0 {
			buffer[min(5, len(buffer)-1)] ^= 1
			return
		}
	}
}

func TestTheCheckComparesEveryTrial(t *testing.T) {
	simctl.OpenDevice(t)
	simctl.CheckLeaks(t)
	host, err := cpu.Open(0, "", nil)
	if err != nil {
		t.Fatal(err)
	}
	for n := 1; ; n++ {
		countdown := n
		engine, err := open(Options{Backend: GPU}, onceSkewed{host, &countdown})
		if err == nil {
			defer engine.Close()
		}
		if skewed := countdown <= 0; skewed != errors.Is(err, devicecheck.ErrFailed) || !skewed && (err != nil || n == 1) {
			t.Fatalf("result %d was wrong: %t; got error %v", n, skewed, err)
		} else if !skewed {
			return
		}
	}
}
