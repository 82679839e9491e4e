//go:build cgo && linux

package simctl

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>

typedef bool (*control_function)(const char* request, char* reply, size_t size);

static control_function find_control(void) {
	void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
	return driver ? (control_function)dlsym(driver, "cleave_sim_control") : NULL;
}

static bool call_control(control_function control, const char* request, char* reply, size_t size) {
	return control(request, reply, size);
}
*/
import "C"

import (
	"sync"
	"unsafe"
)

var control = sync.OnceValue(func() C.control_function { return C.find_control() })

// request sends a line to control.cc. ok is false if the driver is another one, or refuses.
func request(line string) (reply string, ok bool) {
	if control() == nil {
		return "", false
	}
	cLine := C.CString(line)
	defer C.free(unsafe.Pointer(cLine))
	var buffer [1024]C.char
	ok = bool(C.call_control(control(), cLine, &buffer[0], C.size_t(len(buffer))))
	return C.GoString(&buffer[0]), ok
}
