package gpu

import (
	"errors"
	"testing"

	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
)

// A real driver may wait for every stream before it frees, and their work for a thread that uses the pool.
func TestThePoolServesOthersWhileItFrees(t *testing.T) {
	simctl.OpenDevice(t)
	simctl.CheckLeaks(t)
	t.Setenv("CLEAVE_GPU_POOL", "keep")
	opened, err := Open(0, 0)
	if err != nil {
		t.Fatal(err)
	}
	g := opened.(*gpu)
	p, frees := g.memory, 0
	p.giveBack = func(address cuda.DevicePtr) error {
		if frees++; !p.mu.TryLock() {
			return errors.New("the pool is locked")
		}
		p.mu.Unlock()
		return g.device.Free(address)
	}
	err = g.device.Do(func() error {
		b, err := p.get(1)
		if err == nil {
			b.Release()
		}
		return err
	})
	if err = errors.Join(err, g.Trim(), g.Close()); err != nil || frees != 1 {
		t.Errorf("%d blocks were freed, with the error %v", frees, err)
	}
}
