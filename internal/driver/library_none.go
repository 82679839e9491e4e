//go:build !(cgo && linux && (amd64 || arm64))

package driver

import (
	"fmt"
)

type library struct{}

func loadLibrary(string) (library, error) {
	return library{}, fmt.Errorf("%w: loading one takes a build with cgo, for Linux on amd64 or arm64", ErrNoDriver)
}

func (library) invoke(string, *frame) Result { return ErrNoDevice }
