package gpu

import (
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/launch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
)

// chores are small jobs on stretches of memory. A call saves them up, and launches them together when it
// waits, or when other work may need what they write.
type chores struct {
	stretches []launch.Stretch
	chunks    int
	writes    bool    // whether later work may read what they write
	answers   []int64 // complete after the wait that follows the launch
}

func (c *call) pendingChores() *chores {
	if c.chores == nil {
		c.chores = new(chores)
	}
	return c.chores
}

func (c *call) addChore(s launch.Stretch) {
	size := (uint64(s.ToBit) + s.Bits + 7) / 8
	if s.Pads {
		size += -(uint64(s.To) + size) % launch.Padding
	}
	if size == 0 || s.Bits == 0 && !s.Pads || c.err != nil {
		return
	}
	pending := c.pendingChores()
	s.FirstChunk = uint32(pending.chunks)
	pending.chunks += ceilDiv(int(uint64(s.To)%8+size), launch.StretchChunk)
	pending.stretches = append(pending.stretches, s)
}

// fence launches the chores if they write anything that later work may read.
func (c *call) fence() {
	if c.chores != nil && c.chores.writes {
		c.launchChores()
	}
}

func (c *call) launchChores() {
	pending := c.chores
	c.chores = nil
	if pending == nil || pending.chunks == 0 {
		return
	}
	answers := uploaded(c, pending.answers)
	doStretches.launch(c, c.strideGrid(pending.chunks*warpLanes), &launch.StretchArgs{
		Stretches: uploaded(c, pending.stretches), Count: uint32(len(pending.stretches)), Chunks: uint32(pending.chunks),
		Answers: launch.Out[uint64](answers), Fault: c.fault,
	})
	c.download(mem.View[byte](pending.answers), driver.DevicePtr(answers))
}

// stretchOf describes what a vector stores.
func (m machine) stretchOf(v reshape.Ints, chore launch.Chore) launch.Stretch {
	bits := bitsIn(v)
	s := launch.Stretch{Bits: uint64(v.Len) * bits, Width: uint8(v.Width), Chore: chore}
	if v.Buffer != nil {
		m.requireAligned("", v.Buffer, max(v.Width, 1))
		first := uint64(v.At) * bits
		s.From, s.FromBit = launch.In[uint8](addressOf(v.Buffer, int(first/8))), uint8(first%8)
	}
	return s
}

// bitsIn returns the size of a vector's elements.
func bitsIn(v reshape.Ints) uint64 { return uint64(max(8*v.Width, 1)) }

func (m machine) Fence() { m.fence() }

func (m machine) Splice(dst batch.Buffer, stretches ...reshape.Stretch) {
	for _, stretch := range stretches {
		from := stretch.From
		s, to := m.stretchOf(from, launch.ChoreCopy), uint64(stretch.To)*bitsIn(from)
		s.To, s.ToBit, s.Pads = launch.Out[uint8](addressOf(dst, int(to/8))), uint8(to%8), stretch.Pads
		s.Operand = uint64(from.Base)
		if from.Width == 0 {
			s.Operand = -s.Operand // all ones, or none
		}
		m.addChore(s)
	}
	m.pendingChores().writes = true
}

func (m machine) CheckOffsets(offsets reshape.Ints, limit int, tight bool, blame reshape.Blame) {
	s := m.stretchOf(offsets, launch.ChoreCheck)
	s.Operand, s.Number = uint64(limit), m.newCheck(blame).Number
	if tight {
		s.Chore = launch.ChoreCheckTight
	}
	m.addChore(s)
}

func (m machine) Fetch(vectors []reshape.Ints) []int {
	return m.ask(launch.ChoreFetch, len(vectors), func(i int) reshape.Ints { return vectors[i].Slice(0, 1) })
}

func (m machine) CountBits(bitmaps ...reshape.Ints) []int {
	return m.ask(launch.ChoreCount, len(bitmaps), func(i int) reshape.Ints { return bitmaps[i] })
}

// ask returns the sum of the elements of each of n vectors. The chore sums what a vector has in memory, and the host
// adds its base. It waits only if some vector has memory.
func (m machine) ask(chore launch.Chore, n int, vector func(i int) reshape.Ints) []int {
	pending, sums := m.pendingChores(), make([]int, n)
	first := len(pending.answers)
	for i := range n {
		if v := vector(i); v.Buffer != nil {
			s := m.stretchOf(v, chore)
			s.Number = uint32(len(pending.answers))
			pending.answers = append(pending.answers, 0)
			m.addChore(s)
		}
	}
	if len(pending.answers) > first {
		m.wait()
	}
	for i := 0; i < n && m.err == nil; i++ {
		v := vector(i)
		sums[i] = v.Base * v.Len
		if v.Buffer != nil {
			sums[i] += int(pending.answers[first])
			first++
		}
	}
	return sums
}

// guard returns what keeps an operation from running after one of the checks so far has failed.
func (c *call) guard() launch.Guard {
	return launch.Guard{Fault: c.fault, Number: uint32(len(c.blames))}
}

// newCheck is guard for an operation that is itself a check.
func (c *call) newCheck(blame reshape.Blame) launch.Guard {
	if c.fault == 0 {
		c.fault = launch.Out[uint64](uploaded(c, []uint64{launch.NoFault}))
	}
	guard := c.guard()
	c.blames = append(c.blames, blame)
	return guard
}

// culprit takes a fault word apart: the number of the check or strand that failed, and the row.
func culprit(fault uint64) (suspect, row int) { return int(fault >> 32), int(uint32(fault)) }
