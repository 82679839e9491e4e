//go:build cgo && linux && (amd64 || arm64)

package cuda

import (
	"errors"
	"strings"
	"testing"

	"github.com/cleave-go/cleave/internal/driver"
)

func TestLoadingNamesWhatIsMissing(t *testing.T) {
	for _, c := range []struct {
		library string
		want    error
		names   string
	}{
		{"libcleave-absent.so", ErrNoDriver, "libcleave-absent.so"},
		{"libc.so.6", driver.ErrMissingSymbol, "cuMemAlloc_v2, cuMemFree_v2"},
	} {
		_, err := loadLibrary(c.library)
		if !errors.Is(err, c.want) || !driver.Unavailable(err) || !strings.Contains(err.Error(), c.names) {
			t.Errorf("loading %s: got %v, want %v with %q", c.library, err, c.want, c.names)
		}
	}
}
