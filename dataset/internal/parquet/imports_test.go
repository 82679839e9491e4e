package parquet

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestTheFormatsNeedNoEngine(t *testing.T) {
	const module = "github.com/cleave-go/cleave"
	linked := strings.Fields(string(must(exec.Command("go", "list", "-deps", ".", "../ipcfile").Output())))
	for _, unwanted := range []string{module, module + "/cpu", module + "/gpu", module + "/cuda"} {
		if slices.Contains(linked, unwanted) {
			t.Errorf("they link %s", unwanted)
		}
	}
}
