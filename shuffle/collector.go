package shuffle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/tempfile"
	"github.com/cleave-go/cleave/shuffle/internal/frame"
	"github.com/cleave-go/cleave/shuffle/internal/store"
	"github.com/cleave-go/cleave/shuffle/internal/tally"
)

// Errors of a collector, for [errors.Is].
var (
	// ErrFrame marks a frame that is cut, damaged, of an unknown version, or for another rank or shuffle. The collector
	// goes on, since the frame or its sender may come again.
	ErrFrame = frame.ErrInvalid
	// ErrMismatch marks a sender that has another schema, scheme, ranks or owners, or whose attempts disagree. It stops
	// the collector.
	ErrMismatch = tally.ErrMismatch
	// ErrIncomplete marks a collector that still lacks a sender, a piece or an end.
	ErrIncomplete = errors.New("the shuffle is incomplete")
)

// CollectorOptions configure a [Collector]. The zero value is the default.
type CollectorOptions struct {
	// Budget is the most bytes of pieces that stay in host memory. The rest go to a file. The default is the stage's
	// budget, and the least 64 KiB. A frame of more than this and more than 256 MiB is refused.
	Budget int
	// TempDir is the folder for that file, which has no name and so never outlives the process. The default is
	// [os.TempDir].
	TempDir string
	// OnDevice makes the collector yield its batches on the engine's GPU, if there is one. Otherwise they are on the host.
	OnDevice bool
	// DeviceBudget is the most bytes of frames that stay on the GPU under OnDevice, having come there. The rest go to
	// the host. The default is Budget.
	DeviceBudget int
}

// A Collector is the receiving half of a shuffle on one rank. It takes the frames of all senders, in any order, and
// once it has every one, yields each partition's rows by sender and then in input order. It is safe for concurrent use.
//
// A frame that comes again counts once. Each stream that a sender starts is an attempt, and of a sender's attempts only
// the first that comes whole counts.
type Collector struct {
	stage    *Stage
	options  CollectorOptions
	template *template
	settled  chan struct{} // closed once the collector is complete or has failed

	mu       sync.Mutex
	tally    *tally.Tally
	store    *store.Store // nil once it is freed
	err      error        // why the collector has stopped
	lastLoss error        // why a frame was last lost, which may be why the collector is incomplete
	readers  int          // who keep the store from being freed
	stats    CollectorStats
}

// CollectorStats counts what a collector has had.
type CollectorStats struct {
	// Rows and Pieces are those of the senders that have come whole.
	Rows   int64 `json:"rows"`
	Pieces int64 `json:"pieces"`
	// Repeats is the pieces that were dropped as they came, since they or another attempt had come before.
	Repeats int64 `json:"repeats"`
	// Downloaded is the bytes that went from the GPU to the host, and Spilled those that went on to the file.
	Downloaded int64 `json:"downloaded"`
	Spilled    int64 `json:"spilled"`
}

// NewCollector returns a collector for the partitions that the stage's rank owns. Every sender's stage must have the same
// scheme, fields, ranks, senders, owners and name as this one. Close the collector.
func (s *Stage) NewCollector(options CollectorOptions) (*Collector, error) {
	return s.newCollector(options, func() (*os.File, error) { return tempfile.Create(options.TempDir) })
}

func (s *Stage) newCollector(options CollectorOptions, create func() (*os.File, error)) (*Collector, error) {
	options.Budget = cmp.Or(options.Budget, s.options.Budget)
	options.DeviceBudget = cmp.Or(options.DeviceBudget, options.Budget)
	switch {
	case min(options.Budget, options.DeviceBudget) < minBudget:
		return nil, fmt.Errorf("%w: a budget of %d bytes; the least is %d", errOptions, min(options.Budget, options.DeviceBudget), minBudget)
	case s.options.Rank >= s.options.Ranks:
		return nil, fmt.Errorf("%w: sender %d is not one of the %d ranks, and owns nothing", errOptions, s.options.Rank, s.options.Ranks)
	case options.TempDir != "": // a wrong one would otherwise show only at the first spill
		f, err := tempfile.Create(options.TempDir)
		if err != nil {
			return nil, err
		}
		f.Close()
	}
	like, err := s.newTemplate()
	if err != nil {
		return nil, err
	}
	c := &Collector{stage: s, options: options, template: like, settled: make(chan struct{})}
	c.tally = tally.New(s.options.Senders)
	c.store = store.New(store.Options{
		Budget: options.Budget, DeviceBudget: options.DeviceBudget,
		Allocator: backend.HostOf(s.options.Engine).Allocator(), Counts: c.tally.Counts, Create: create,
	})
	return c, nil
}

// Wait returns nil once every sender's frames have come. A sender that has died may yet be restarted, so it goes on
// waiting until the collector fails or ctx ends: give that a deadline. The error then says what is missing.
func (c *Collector) Wait(ctx context.Context) error {
	select {
	case <-c.settled:
	case <-ctx.Done():
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.unready()
	if errors.Is(err, ErrIncomplete) {
		return fmt.Errorf("%w: %w", context.Cause(ctx), err)
	}
	return err
}

// unready returns why the collector cannot be read. Like the other unexported methods here, it needs the lock.
func (c *Collector) unready() error {
	switch {
	case c.err != nil:
		return c.err
	case c.tally.Complete():
		return nil
	case c.lastLoss != nil:
		return fmt.Errorf("%w: %s; the last frame to be lost: %w", ErrIncomplete, c.tally.Missing(), c.lastLoss)
	default:
		return fmt.Errorf("%w: %s", ErrIncomplete, c.tally.Missing())
	}
}

// Stats counts what the collector has had so far.
func (c *Collector) Stats() CollectorStats {
	c.mu.Lock()
	defer c.mu.Unlock()
	stats := c.stats
	stats.Rows, stats.Pieces = c.tally.Totals()
	return stats
}

// Close frees the collector's memory and its file, and makes every call fail. Batches that were kept stay valid.
func (c *Collector) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.stop(cleave.ErrClosed)
}

// stop makes every call fail with the first cause, which it returns.
func (c *Collector) stop(cause error) error {
	c.err = cmp.Or(c.err, cause)
	c.settle()
	c.freeIfStopped()
	return c.err
}

func (c *Collector) settle() {
	select {
	case <-c.settled:
	default:
		close(c.settled)
	}
}

func (c *Collector) freeIfStopped() {
	if c.err != nil && c.readers == 0 && c.store != nil {
		c.store.Close()
		c.store = nil
	}
}
