package shuffle

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle/internal/frame"
	"github.com/cleave-go/cleave/shuffle/internal/store"
)

// Receive reads frames until r ends. They may be those of any senders, and a sender's may be divided among readers.
// While the collector is spilling it reads nothing, which slows the senders. It cannot interrupt a read: close r for that.
//
// After an error the frames before it still count. If the collector then fails or stays incomplete, [Collector.Wait]
// reports the error too, so a caller that waits may ignore it here.
func (c *Collector) Receive(ctx context.Context, r io.Reader) error {
	buffered := bufio.NewReader(r)
	var buffer [frame.HeadSize]byte
	for {
		head, err := frame.ReadHead(buffered, &buffer)
		if err == io.EOF { //nolint:errorlint // as ReadHead returns it
			return nil
		}
		if err == nil {
			err = c.take(ctx, &head, buffered)
		}
		if err != nil {
			return c.lose(err)
		}
	}
}

// Add is [Collector.Receive] for one frame, which may be on the engine's GPU. It copies or retains what it needs.
func (c *Collector) Add(ctx context.Context, f *Frame) error {
	if err := c.add(ctx, f); err != nil {
		return c.lose(err)
	}
	return nil
}

func (c *Collector) add(ctx context.Context, f *Frame) error {
	head, packed, err := f.open()
	if err != nil {
		return err
	}
	if f.Device == nil || f.Body == nil {
		return c.take(ctx, &head, io.MultiReader(bytes.NewReader(packed.Header), bytes.NewReader(batch.Bytes(f.Body))))
	}
	if taken, err := c.takeOnDevice(ctx, &head, packed); taken || err != nil {
		return err
	}
	host, err := f.Download(ctx, c.stage.options.Engine)
	if err != nil {
		return err
	}
	defer host.Release()
	c.mu.Lock()
	c.stats.Downloaded += int64(mem.Len(host.Body))
	c.mu.Unlock()
	return c.add(ctx, host)
}

// lose notes why a frame was not taken.
func (c *Collector) lose(err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastLoss = err
	return err
}

// take reads what follows a head.
func (c *Collector) take(ctx context.Context, head *frame.Head, r io.Reader) error {
	room, err := c.reserve(ctx, head)
	if err != nil {
		return err
	}
	if room == nil {
		err = head.SkipRest(r)
	} else {
		err = room.Fill(r)
	}
	return c.conclude(head, room, err)
}

// reserve returns room for a frame's piece, or nil if it has none that is wanted.
func (c *Collector) reserve(ctx context.Context, head *frame.Head) (*store.Room, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.admit(ctx, head); err != nil || !c.tally.Wants(head) {
		return nil, err
	}
	room, err := c.store.Reserve(head)
	if err != nil {
		return nil, c.stop(err)
	}
	c.stats.Spilled = c.store.Spilled()
	return room, nil
}

// conclude keeps or drops a frame, given the outcome of reading it. Its room may be nil.
func (c *Collector) conclude(head *frame.Head, room *store.Room, err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	wanted := err == nil && c.err == nil && c.tally.Wants(head) // a repeat may have overtaken it
	if wanted {
		err = room.Keep()
	} else if room != nil {
		room.Drop()
	}
	if errors.Is(err, store.ErrSpill) {
		return c.stop(err)
	}
	if err := cmp.Or(c.err, err); err != nil {
		return err
	}
	return c.record(head, wanted)
}

// takeOnDevice reports false if a frame has to go to the host.
func (c *Collector) takeOnDevice(ctx context.Context, head *frame.Head, packed batch.Packed) (bool, error) {
	if !c.options.OnDevice || head.Kind != frame.DevicePiece { // the other kind's checksum takes a download to check
		return false, nil
	}
	if device, _ := c.stage.options.Engine.GPU(); device != packed.Device {
		return false, fmt.Errorf("%w: the frame is on %s, which another engine opened", batch.ErrDevice, packed.Device.Name())
	}
	if err := checkSum(head, packed); err != nil {
		return false, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.admit(ctx, head); err != nil {
		return false, err
	}
	wanted := c.tally.Wants(head)
	if wanted && !c.store.KeepOnDevice(head, packed) {
		return false, nil
	}
	return true, c.record(head, wanted)
}

// leastLimit is the bytes that a frame may have under any budget.
const leastLimit = 256 << 20

// admit reports an error unless the collector is running and the frame is meant for it.
func (c *Collector) admit(ctx context.Context, head *frame.Head) error {
	if err := cmp.Or(c.err, ctx.Err()); err != nil {
		return err
	}
	mismatch := func(what string) error {
		return c.stop(fmt.Errorf("%w: sender %d has %s", ErrMismatch, head.Sender, what))
	}
	options, own := &c.stage.options, c.stage.identity()
	switch {
	case head.Name != own.Name:
		return fmt.Errorf("%w: it is for a shuffle with another name than %q", ErrFrame, options.Name)
	case head.Schema != own.Schema:
		return mismatch(fmt.Sprint("another schema than ", c.stage.schema.Fields()))
	case head.Scheme != own.Scheme:
		return mismatch("another scheme, or other keys: its fingerprint differs")
	case head.Owners != own.Owners || head.Sender >= uint64(options.Senders):
		return mismatch(fmt.Sprintf("other owners, or does not count %d senders and %d ranks", options.Senders, options.Ranks))
	case head.Owner != uint64(options.Rank):
		return fmt.Errorf("%w: it is for rank %d, and this is rank %d", ErrFrame, head.Owner, options.Rank)
	case head.Size() > int64(max(c.options.Budget, leastLimit)):
		return c.stop(fmt.Errorf("%w: piece %d of sender %d has %d bytes; raise the collector's budget to take more than %d",
			batch.ErrLimit, head.Number, head.Sender, head.Size(), max(c.options.Budget, leastLimit)))
	case head.Kind != frame.End && c.checkOwned(scheme.Label(head.Label)) != nil:
		return mismatch(fmt.Sprintf("sent partition %v, which rank %d does not own", scheme.Label(head.Label), options.Rank))
	}
	return nil
}

// record enters a frame in the tally.
func (c *Collector) record(head *frame.Head, kept bool) error {
	if !kept && head.Kind != frame.End {
		c.stats.Repeats++
	}
	wasComplete := c.tally.Complete()
	if err := c.tally.Note(head); err != nil {
		return c.stop(err)
	}
	if !wasComplete && c.tally.Complete() {
		c.store.Seal()
		c.settle()
	}
	return nil
}
