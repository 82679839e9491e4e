package simctl

import (
	"testing"

	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/internal/driver"
)

func TestDeviceRule(t *testing.T) {
	for _, c := range []struct {
		want      string
		simulated bool
		openErr   error
		verdict   string
	}{
		{"", true, nil, "run"},
		{"", false, nil, "run"},
		{"", false, cuda.ErrNoDriver, "skip"},
		{"", false, driver.ErrOutOfMemory, "fail"},
		{"sim", true, nil, "run"},
		{"sim", false, nil, "fail"},
		{"sim", false, cuda.ErrNoDriver, "fail"},
		{"real", false, nil, "run"},
		{"real", true, nil, "fail"},
		{"real", false, driver.ErrNoDevice, "fail"},
		{"rael", false, nil, "fail"},
	} {
		verdict := "run"
		if skip, err := judge(c.want, c.simulated, c.openErr); skip {
			verdict = "skip"
		} else if err != nil {
			verdict = "fail"
		}
		if verdict != c.verdict {
			t.Errorf("%+v: got %s", c, verdict)
		}
	}
}
