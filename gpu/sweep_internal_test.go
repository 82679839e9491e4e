package gpu

import (
	"strings"
	"testing"

	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
)

func TestASweepsPanicIsTheErrorOfWhatFollows(t *testing.T) {
	simctl.OpenSimulated(t)
	t.Setenv("CLEAVE_GPU_POOL", "keep")
	opened, err := Open(0, 0)
	if err != nil {
		t.Fatal(err)
	}
	g := opened.(*gpu)
	p := g.memory
	use := func() error {
		b, err := p.get(1)
		if err == nil {
			b.Release()
		}
		return err
	}
	if err := g.device.Do(use); err != nil {
		t.Fatal(err)
	}
	p.giveBack = func(address cuda.DevicePtr) error {
		t.Log(g.device.Free(address))
		panic("a bug")
	}
	p.sweep() // which finds the block idle
	p.sweep()
	for _, err := range []error{g.device.Do(use), g.Trim(), g.Close()} {
		if err == nil || !strings.Contains(err.Error(), "a bug") {
			t.Errorf("got %v", err)
		}
	}
}
