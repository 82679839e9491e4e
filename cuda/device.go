package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/cleave-go/cleave/internal/driver"
)

// minDriverVersion is CUDA 12.4, the first whose driver (r550) compiles the PTX of nvcc 12.4.
const minDriverVersion = 12040

const (
	attrSharedPerBlock      = 8
	attrMultiprocessors     = 16
	attrComputeMajor        = 75
	attrComputeMinor        = 76
	attrSharedPerBlockOptIn = 97
)

// A device is the [driver.Device].
type device struct {
	properties driver.Properties
	context    Context
	retained   bool // whether Close releases the primary context
	closed     atomic.Bool
}

// Open is for cleave's own use. It opens the device of another library's context, which must outlive it. For a zero
// context it opens the device with the given number, from 0, in its primary context: the one that the CUDA runtime uses,
// so that memory and streams can be shared with cuDF, CuPy and PyTorch.
func Open(ordinal int, context Context) (driver.Device, error) {
	if err := initDriver(); err != nil {
		return nil, err
	}
	if context != 0 {
		return borrow(context)
	}
	count, err := query[int]("cuDeviceGetCount")
	if err != nil {
		return nil, err
	}
	if ordinal < 0 || ordinal >= count {
		return nil, fmt.Errorf("cuda: device %d of %d: %w", ordinal, count, explain(driver.ErrNoDevice))
	}
	id, err := query[uint64]("cuDeviceGet", uint64(ordinal))
	if err != nil {
		return nil, err
	}
	properties, err := readProperties(id)
	if err != nil {
		return nil, err
	}
	context, err = query[Context]("cuDevicePrimaryCtxRetain", id)
	if err != nil {
		return nil, err
	}
	return &device{properties: properties, context: context, retained: true}, nil
}

func borrow(context Context) (driver.Device, error) {
	d := &device{context: context}
	err := d.Do(func() error {
		id, err := query[uint64]("cuCtxGetDevice")
		if err == nil {
			d.properties, err = readProperties(id)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return d, nil
}

func initDriver() error {
	if err := call("cuInit", 0); err != nil {
		return err
	}
	version, err := query[int]("cuDriverGetVersion")
	if err != nil {
		return err
	}
	if version < minDriverVersion {
		return fmt.Errorf("cuda: the driver supports CUDA %d.%d, not 12.4: %w",
			version/1000, version%1000/10, explain(driver.ErrDriverTooOld))
	}
	return nil
}

// readProperties describes the device with the given CUdevice, which is its ordinal.
func readProperties(id uint64) (driver.Properties, error) {
	name := frame{data: make([]byte, 256)}
	err := name.call("cuDeviceGetName", uint64(len(name.data)), id)
	attribute := func(which uint64) (value int) {
		if err == nil {
			value, err = query[int]("cuDeviceGetAttribute", which, id)
		}
		return value
	}
	properties := driver.Properties{
		Ordinal:             int(id),
		Name:                beforeNul(name.data),
		ComputeMajor:        attribute(attrComputeMajor),
		ComputeMinor:        attribute(attrComputeMinor),
		Multiprocessors:     attribute(attrMultiprocessors),
		SharedPerBlock:      attribute(attrSharedPerBlock),
		SharedPerBlockOptIn: attribute(attrSharedPerBlockOptIn),
	}
	return properties, err
}

func (d *device) Properties() driver.Properties { return d.properties }

func (d *device) Do(work func() error) (err error) {
	if d.closed.Load() {
		return fmt.Errorf("cuda: the device is closed: %w", explain(driver.ErrInvalidContext))
	}
	runtime.LockOSThread()
	if err := call("cuCtxPushCurrent_v2", uint64(d.context)); err != nil {
		runtime.UnlockOSThread()
		return err
	}
	defer func() {
		if popErr := call("cuCtxPopCurrent_v2"); popErr != nil {
			// The thread stays locked, so that no other goroutine inherits the context.
			err = errors.Join(err, popErr)
			return
		}
		runtime.UnlockOSThread()
	}()
	return work()
}

func (*device) CurrentContext() (Context, error) { return query[Context]("cuCtxGetCurrent") }
func (*device) Synchronize() error               { return call("cuCtxSynchronize") }

func (d *device) MemoryInfo() (free, total int64, err error) {
	var f frame
	err = d.Do(func() error { return f.call("cuMemGetInfo_v2") })
	return int64(f.out[0]), int64(f.out[1]), err
}

func (d *device) Close() error {
	if d.closed.Swap(true) || !d.retained {
		return nil
	}
	return call("cuDevicePrimaryCtxRelease_v2", uint64(d.properties.Ordinal))
}
