package dataset

import (
	"io"
	"path/filepath"
	"testing"

	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/scheme/placement"
)

func TestFilesAreNotSplitByHotKeys(t *testing.T) {
	in := must(Open(t.Context(), []string{save(t, filepath.Join(t.TempDir(), "in"), ipcFile, numbers(1, 2))}, Options{}))
	defer in.Close()
	spread := scheme.Spread{Hash: scheme.Hash{Keys: []string{"n"}, Partitions: 2}}
	mapped := scheme.Mapped{Scheme: spread, Mapping: must(placement.New([]placement.Worker{0, 1}))}
	for _, s := range []scheme.Scheme{spread, must(spread.Counterpart(scheme.InnerJoin)), mapped} {
		_, err := Split(t.Context(), in, s, filepath.Join(t.TempDir(), "out"), SplitOptions{})
		wantError(t, err, "hot key")
		wantError(t, RouteStream(t.Context(), in, s, io.Discard, nil), "hot key")
	}
}
