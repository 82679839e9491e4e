//go:build !(cgo && linux && (amd64 || arm64))

package cuda

import (
	"fmt"

	"github.com/cleave-go/cleave/internal/driver"
)

type library struct{}

func loadLibrary(string) (library, error) {
	return library{}, fmt.Errorf("%w: loading one takes a build with cgo, for Linux on amd64 or arm64", ErrNoDriver)
}

func (library) invoke(string, *frame) driver.Result { return driver.ErrNoDevice }
