//go:build cgo && linux && (amd64 || arm64)

package cuda

/*
#cgo LDFLAGS: -ldl
#cgo noescape cu_dispatch
#cgo nocallback cu_dispatch
#include <dlfcn.h>
#include <stdlib.h>
#include "dispatch.h"
*/
import "C"

import (
	"fmt"
	"runtime"
	"strings"
	"unsafe"

	"github.com/cleave-go/cleave/internal/driver"
)

// A library maps each symbol of abi.h to its function in a loaded driver.
type library map[string]function

type function struct {
	index   C.int
	address C.uintptr_t
}

func loadLibrary(name string) (library, error) {
	runtime.LockOSThread() // dlerror is per thread
	defer runtime.UnlockOSThread()

	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	handle := C.dlopen(cName, C.RTLD_NOW|C.RTLD_LOCAL)
	if handle == nil {
		return nil, fmt.Errorf("%w: %s", ErrNoDriver, C.GoString(C.dlerror()))
	}

	lib := make(library, C.cu_call_count)
	var missing []string
	for index := range C.int(C.cu_call_count) {
		symbol := C.cu_symbol(index)
		if address := C.dlsym(handle, symbol); address != nil {
			lib[C.GoString(symbol)] = function{index, C.uintptr_t(uintptr(address))}
		} else {
			missing = append(missing, C.GoString(symbol))
		}
	}
	if missing != nil {
		C.dlclose(handle)
		return nil, fmt.Errorf("%w: %s has no %s", driver.ErrMissingSymbol, name, strings.Join(missing, ", "))
	}
	return lib, nil
}

func (lib library) invoke(symbol string, f *frame) driver.Result {
	fn, ok := lib[symbol]
	if !ok {
		panic("cuda: " + symbol + " is not in abi.h")
	}
	return driver.Result(C.cu_dispatch(fn.index, fn.address,
		(*C.uint64_t)(&f.in[0]), (*C.uint64_t)(&f.out[0]),
		(*C.uint8_t)(unsafe.SliceData(f.data)), (*C.uint8_t)(unsafe.SliceData(f.log))))
}
