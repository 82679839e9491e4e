package cleave

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu"
	"github.com/cleave-go/cleave/internal/arrowgen"
	"github.com/cleave-go/cleave/internal/simdriver/simctl"
	"github.com/cleave-go/cleave/scheme"
)

// skewed is a CPU with which no device can agree: one bit of its results is wrong.
type skewed struct{ *cpu.Backend }

func (s skewed) Partition(ctx context.Context, plan *scheme.Plan, b *batch.Batch) (*batch.Parts, error) {
	parts, err := s.Backend.Partition(ctx, plan, b)
	if err == nil {
		batch.Bytes(parts.Batch.Columns[1].Values)[100] ^= 1
	}
	return parts, err
}

func TestADeviceThatFailsItsCheck(t *testing.T) {
	simctl.OpenDevice(t)
	simctl.CheckLeaks(t)
	host, err := cpu.New(cpu.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := open(Options{Backend: GPU}, skewed{host}); !errors.Is(err, ErrDeviceCheck) || !errors.Is(err, ErrNoGPU) {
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
	if choice := auto.Choose(b); choice.Backend != CPU || !strings.Contains(choice.Reason, ErrDeviceCheck.Error()) {
		t.Errorf("auto chose %s", choice)
	}
}
