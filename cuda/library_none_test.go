//go:build !(cgo && linux && (amd64 || arm64))

package cuda

import (
	"errors"
	"testing"
)

func TestThisBuildHasNoDriver(t *testing.T) {
	if _, err := Open(0, 0); !errors.Is(err, ErrNoDriver) {
		t.Errorf("Open: %v", err)
	}
	if _, err := new(device).Alloc(1); !errors.Is(err, ErrNoDriver) {
		t.Errorf("Alloc: %v", err)
	}
}
