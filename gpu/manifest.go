package gpu

import (
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/launch"
	"github.com/cleave-go/cleave/internal/mem"
)

// A manifest is what a call tells its kernels beyond their arguments, and what they answer. It lies in one block of
// device memory, so that it costs one copy each way:
//
//	keys  strands  fault  tallies  starts
//	'------------ sent ---------'
//	               '----- received -----'
type manifest struct {
	keys    []launch.Key
	strands []launch.Strand
	fault   uint64
	tallies []launch.Tally
	starts  []int32

	at struct{ keys, strands, fault, tallies, starts, end driver.DevicePtr }
}

// send uploads a manifest, with room for the given number of starts.
func (c *call) send(m *manifest, starts int) {
	var block parcel
	keys, strands := pack(&block, m.keys), pack(&block, m.strands)
	fault, tallies := pack(&block, []uint64{launch.NoFault}), pack(&block, m.tallies)
	size := len(block) + starts*idSize

	base := c.scratch(size)
	m.at.keys, m.at.strands = base.Add(keys), base.Add(strands)
	m.at.fault, m.at.tallies = base.Add(fault), base.Add(tallies)
	m.at.starts, m.at.end = base.Add(len(block)), base.Add(size)
	c.upload(base, block, nil)
}

// receive waits for the kernels, and reports whether their answers have arrived in m.
func (c *call) receive(m *manifest) bool {
	if !c.ok() {
		return false
	}
	block := make([]byte, m.at.end-m.at.fault)
	c.download(block, m.at.fault)
	if !c.wait() {
		return false
	}
	m.fault = mem.View[uint64](block)[0]
	copy(m.tallies, mem.View[launch.Tally](block[m.at.tallies-m.at.fault:]))
	m.starts = mem.View[int32](block[m.at.starts-m.at.fault:])
	return true
}
