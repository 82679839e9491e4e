package cleave

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/gpu"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/devicecheck"
	"github.com/cleave-go/cleave/internal/driver"
)

// OnStream returns a context under which every call that works on the GPU, of an engine, a partitioner or a stage,
// does so on the caller's stream and, unless it is nil, with the caller's allocator. See [gpu.OnStream].
func OnStream(ctx context.Context, stream cuda.Stream, allocator gpu.Allocator) context.Context {
	return gpu.OnStream(ctx, stream, allocator)
}

// GPU returns the engine's device, which it opens and checks if it has not yet. After an error it may be called again.
// That is the Device of a batch whose buffers the caller has allocated and passed to [gpu.Wrap]. The engine closes it.
func (e *Engine) GPU() (batch.Device, error) {
	e.opening.Lock()
	defer e.opening.Unlock()
	switch {
	case e.closed.Load():
		return nil, ErrClosed
	case e.options.Backend == CPU:
		return nil, fmt.Errorf("%w: the engine's backend is %q", ErrNoGPU, CPU)
	case e.openDevice() != nil:
		return e.openDevice(), nil
	}
	return e.tryDevice()
}

// An attempt is the outcome of trying to open the device. Before the first, it is zero.
type attempt struct {
	gpu    backend.Device
	err    error
	number int // from 1
	ended  time.Time
}

// due reports whether an upload should make another attempt. One can take as long as many batches, so from the second
// failure on there is a pause, which doubles from a second to about a minute.
func (a *attempt) due() bool {
	return a.gpu == nil && (a.number <= 1 || time.Since(a.ended) >= time.Second<<min(a.number-2, 6))
}

// tryDevice makes an attempt. The caller holds e.opening.
func (e *Engine) tryDevice() (backend.Device, error) {
	device, err := e.openChecked()
	if err != nil {
		err = fmt.Errorf("%w: %w", ErrNoGPU, err)
	}
	e.opened.Store(&attempt{device, err, e.opened.Load().number + 1, time.Now()})
	return device, err
}

func (e *Engine) openChecked() (backend.Device, error) {
	device, err := gpu.Open(e.options.Device, e.options.Context)
	if err != nil {
		return nil, err
	}
	if err := devicecheck.Run(context.Background(), device, e.cpu); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", device.Name(), err), device.Close())
	}
	return device, nil
}

// deviceForUpload is [Engine.GPU] for a caller that can do without. It returns nil if there is none to be had.
func (e *Engine) deviceForUpload(ctx context.Context) backend.Device {
	e.opening.Lock()
	defer e.opening.Unlock()
	if e.closed.Load() || e.options.Backend == CPU || !e.opened.Load().due() {
		return e.openDevice()
	}
	device, err := e.tryDevice()
	if err != nil && !e.lacksGPU(err) {
		slog.WarnContext(ctx, "cleave: Upload leaves its data on the host, because the GPU failed to open", "error", err)
	}
	return device
}

// lacksGPU reports whether err only says that the machine has no GPU at all, which is no news to its user.
func (e *Engine) lacksGPU(err error) bool {
	if errors.Is(err, cuda.ErrNoDevice) {
		return e.options.Device == 0 && !errors.Is(err, errors.ErrUnsupported) // not a wrong number, or an old card
	}
	return errors.Is(err, cuda.ErrNoDriver) || errors.Is(err, driver.ErrStubDriver)
}

// openDevice returns the GPU if it is open already.
func (e *Engine) openDevice() backend.Device { return e.opened.Load().gpu }

// owner returns the engine's GPU, for data that claims to be on it.
func (e *Engine) owner(claimed batch.Device) (backend.Device, error) {
	device := e.openDevice()
	if device == nil && !e.closed.Load() {
		return nil, fmt.Errorf("%w: it is on %s, which another engine opened", batch.ErrDevice, claimed.Name())
	}
	return device, e.err()
}

// Trim gives the GPU memory that the engine keeps for reuse back to the driver now, for other libraries to have. It does
// so unasked with memory that has lain unused for a second or two. It opens no device.
func (e *Engine) Trim() error {
	if device := e.openDevice(); device != nil {
		return device.Trim()
	}
	return nil
}
