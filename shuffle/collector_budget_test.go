package shuffle_test

import (
	"bytes"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/shuffle"
)

// A watchedReader calls a function before each read.
type watchedReader struct {
	io.Reader
	watch func()
}

func (r watchedReader) Read(b []byte) (int, error) {
	r.watch()
	return r.Reader.Read(b)
}

func TestACollectorKeepsToItsBudget(t *testing.T) {
	const budget = 1 << 20
	for _, target := range []int{100, 5000, 40_000, 300_000} {
		pool := batch.NewPool()
		j := narrowJob(t, 4, 20_000+target/4)
		j.options.Target = target
		var streams [][]byte
		for sender := range j.inputs {
			streams = append(streams, j.send(t, sender)[0])
		}
		j.options.Engine = must(cleave.Open(cleave.Options{Allocator: pool}))
		c := j.collector(t, 0, shuffle.CollectorOptions{Budget: budget})
		var receivers errgroup.Group
		var once sync.Once
		for _, stream := range streams {
			receivers.Go(func() error {
				return c.Receive(t.Context(), watchedReader{bytes.NewReader(stream), func() {
					if held := pool.InUse(); held > budget+budget/4 { // of which a quarter is one open block and one in use
						once.Do(func() { t.Errorf("with pieces of %d bytes, it holds %d", target, held) })
					}
				}})
			})
		}
		check(t, receivers.Wait())
		if c.Stats().Spilled == 0 {
			t.Errorf("with pieces of %d bytes, nothing was spilled", target)
		}
		j.verify(t, c)
		c.Close()
		if pool.InUse() != 0 {
			t.Errorf("%d bytes are left", pool.InUse())
		}
		pool.Close()
	}
}

func TestAStalledFrameHoldsUpNoOther(t *testing.T) {
	j := narrowJob(t, 3, 2500) // two of whose frames do not fit the budget
	j.scheme, j.options.Target = hashInto(1), 1<<20
	c := j.collector(t, 0, spilling)
	var receivers errgroup.Group
	var finishes []func()
	for sender := range 2 {
		stream := j.send(t, sender)[0]
		stalled, feed := io.Pipe()
		receivers.Go(func() error { return c.Receive(t.Context(), stalled) })
		must(feed.Write(stream[:10_000]))
		finishes = append(finishes, func() {
			must(feed.Write(stream[10_000:]))
			check(t, feed.Close())
		})
	}
	check(t, receive(t, c, j.send(t, 0)[0], j.send(t, 2)[0])) // the first is a retry
	for _, finish := range finishes {
		finish()
	}
	check(t, receivers.Wait())
	j.verify(t, c)
}

func TestAFrameMayBeLargerThanTheBudget(t *testing.T) {
	j := narrowJob(t, 2, 30_000)
	j.options.Target = 100_000
	c := j.collector(t, 0, spilling)
	first := j.send(t, 0)[0]
	damaged := slices.Clone(first)
	damaged[70_000]++
	wantError(t, receive(t, c, damaged), shuffle.ErrFrame, "damaged")
	wantError(t, receive(t, c, first[:70_000]), io.ErrUnexpectedEOF)
	check(t, receive(t, c, j.send(t, 1)[0], first))
	j.verify(t, c)
}

func TestASlowReceiverSlowsTheSource(t *testing.T) {
	j := narrowJob(t, 1, 100_000)
	j.options.Budget = shuffle.MinBudget
	synctest.Test(t, func(t *testing.T) {
		const rowSize = 16
		taken := 0
		source := shuffle.FromRecords(func(yield func(arrow.RecordBatch, error) bool) {
			for _, record := range j.inputs[0] {
				taken += rowSize * int(record.NumRows())
				if !yield(record, nil) {
					return
				}
			}
		})
		r, w := io.Pipe()
		stage := j.stage(t, 0)
		go func() {
			_, err := stage.Send(t.Context(), source, []io.Writer{w})
			w.CloseWithError(err)
		}()
		c := j.collector(t, 0, spilling)
		var received bytes.Buffer
		check(t, c.Receive(t.Context(), watchedReader{io.TeeReader(r, &received), func() {
			synctest.Wait() // until the sender is as far ahead as it can get
			if ahead := taken - received.Len(); ahead > shuffle.MinBudget {
				t.Fatalf("the source is %d bytes ahead", ahead)
			}
		}}))
		j.verify(t, c)
	})
}

func TestAFullDiskStopsTheCollector(t *testing.T) {
	for _, target := range []int{1000, 100_000} { // for frames that are spilled, and that go straight to the file
		j := narrowJob(t, 1, 30_000)
		j.options.Target = target
		c := must(j.stage(t, 0).NewCollectorOn(spilling, func() (*os.File, error) { return os.OpenFile("/dev/full", os.O_RDWR, 0) }))
		wantError(t, receive(t, c, j.send(t, 0)[0]), syscall.ENOSPC, "spilling")
		wantError(t, receive(t, c, j.send(t, 0)[0]), syscall.ENOSPC)
		wantNoRows(t, c, syscall.ENOSPC)
	}
}

func TestADamagedSpillIsAnError(t *testing.T) {
	j := narrowJob(t, 1, 4000)
	j.scheme = hashInto(1)
	var file *os.File
	c := must(j.stage(t, 0).NewCollectorOn(spilling, func() (_ *os.File, err error) {
		file, err = os.CreateTemp(t.TempDir(), "")
		return file, err
	}))
	defer c.Close()
	check(t, receive(t, c, j.send(t, 0)[0]))
	size := c.Stats().Spilled
	for _, at := range []int64{0, 30, 140, 500, size / 2, size - 25, size - 24, size - 1} {
		old := make([]byte, 1)
		must(file.ReadAt(old, at))
		must(file.WriteAt([]byte{^old[0]}, at))
		if _, err := c.Batch(t.Context(), 0); err == nil || !strings.Contains(err.Error(), "spilled") {
			t.Errorf("with byte %d of %d damaged, the error is %v", at, size, err)
		}
		must(file.WriteAt(old, at))
	}
	j.verify(t, c)
}

func TestASpillLeavesNoFile(t *testing.T) {
	j, dir := narrowJob(t, 1, 20_000), t.TempDir()
	c := j.collector(t, 0, shuffle.CollectorOptions{Budget: shuffle.MinBudget, TempDir: dir})
	check(t, receive(t, c, j.send(t, 0)[0]))
	if left := must(os.ReadDir(dir)); len(left) > 0 || c.Stats().Spilled == 0 {
		t.Errorf("%d bytes were spilled, and the folder has %v", c.Stats().Spilled, left)
	}
	_, err := j.stage(t, 0).NewCollector(shuffle.CollectorOptions{TempDir: dir + "/absent"})
	wantError(t, err, os.ErrNotExist)
}
