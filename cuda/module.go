package cuda

import (
	"fmt"
	"strings"
)

const jitLogSize = 8 << 10

// A Module is PTX that the driver has compiled for the device.
type Module uintptr

// LoadModule compiles and loads PTX. If that fails, the error includes the compiler's log.
func LoadModule(ptx string) (Module, error) {
	f := frame{data: nulTerminated(ptx), log: make([]byte, jitLogSize)}
	if err := f.call("cuModuleLoadDataEx", jitLogSize); err != nil {
		if log := strings.TrimSpace(beforeNul(f.log)); log != "" {
			return 0, fmt.Errorf("%w: %s", err, log)
		}
		return 0, err
	}
	return Module(f.out[0]), nil
}

// Unload releases the module and its kernels, none of which may still be queued.
func (m Module) Unload() error { return call("cuModuleUnload", uint64(m)) }
