package cuda

import (
	"bytes"
	"fmt"
	"sync"
	"unsafe"

	"github.com/cleave-go/cleave/internal/driver"
)

// loaded returns the driver, which is loaded once and stays loaded. Its type, library, is all that differs between builds.
var loaded = sync.OnceValues(func() (library, error) { return loadLibrary("libcuda.so.1") })

// A frame carries the arguments and results of one driver call. The table in abi.h says which field
// feeds which parameter. Go memory reaches the driver only as data and log, and only for the call.
type frame struct {
	in        [10]uint64
	out       [2]uint64 // a narrower result lands in the low bytes
	data, log []byte
}

func (f *frame) call(symbol string, in ...uint64) error {
	lib, err := loaded()
	if err != nil {
		return err
	}
	copy(f.in[:], in)
	if result := lib.invoke(symbol, f); result != driver.Success {
		return fmt.Errorf("cuda: %s: %w", symbol, explain(result))
	}
	return nil
}

// call calls a driver function that takes only numbers and handles.
func call(symbol string, in ...uint64) error {
	var f frame
	return f.call(symbol, in...)
}

// query is call for a function with one result.
func query[T ~int | ~uint64 | ~uintptr](symbol string, in ...uint64) (T, error) {
	var f frame
	if err := f.call(symbol, in...); err != nil {
		return 0, err
	}
	return T(f.out[0]), nil
}

// pointer returns the first result as the address of memory that the driver owns.
func (f *frame) pointer() *byte { return *(**byte)(unsafe.Pointer(&f.out[0])) }

func nulTerminated(s string) []byte { return append([]byte(s), 0) }

func beforeNul(b []byte) string {
	text, _, _ := bytes.Cut(b, []byte{0})
	return string(text)
}
