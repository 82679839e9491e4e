package gpu

import (
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/launch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
)

// checks are the ones that a call has queued and whose outcome the host has yet to read. They cost no wait of their own:
// they note the least of their faults in one word of device memory, which is read at whatever wait comes next.
type checks struct {
	fault  launch.Out[uint64]
	blames []reshape.Blame // by number
}

// guard returns what keeps an operation from running after one of the checks so far has failed.
func (c *call) guard() launch.Guard {
	return launch.Guard{Fault: c.checks.fault, Number: uint32(len(c.checks.blames))}
}

// newCheck is guard for an operation that is itself a check.
func (c *call) newCheck(blame reshape.Blame) launch.Guard {
	if c.checks.fault == 0 {
		c.checks.fault = launch.Out[uint64](uploaded(c, []uint64{launch.NoFault}))
	}
	guard := c.guard()
	c.checks.blames = append(c.checks.blames, blame)
	return guard
}

// askVerdict returns a function that has the checks' fault, if any, after the next wait.
func (c *call) askVerdict() func() error {
	blames := c.checks.blames
	c.checks.blames = nil
	if len(blames) == 0 {
		return func() error { return nil }
	}
	fault := make([]uint64, 1)
	c.download(mem.View[byte](fault), driver.DevicePtr(c.checks.fault))
	return func() error {
		if suspect, row, found := culprit(fault[0]); found {
			return blames[suspect](row)
		}
		return nil
	}
}

// culprit takes a fault word apart: the number of the check or strand that failed, and the row.
func culprit(fault uint64) (suspect, row int, found bool) {
	return int(fault >> 32), int(uint32(fault)), fault != launch.NoFault
}
