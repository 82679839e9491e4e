package cuda

import (
	"errors"
	"math"
	"time"
)

const (
	eventDefault       = 0
	eventDisableTiming = 2
)

// An Event stands for a point in a stream: see [Stream.Record]. Until it is first recorded it counts
// as done. Its value is the CUevent, so Event(handle) wraps an event of another library.
type Event uintptr

// NewEvent creates an event for ordering work. It keeps no time, which makes it cheaper.
func NewEvent() (Event, error) { return query[Event]("cuEventCreate", eventDisableTiming) }

// NewTimingEvent creates an event that also works with [Event.Since].
func NewTimingEvent() (Event, error) { return query[Event]("cuEventCreate", eventDefault) }

// Destroy releases the event. Streams that already wait for it are not affected.
func (e Event) Destroy() error { return call("cuEventDestroy_v2", uint64(e)) }

// Synchronize waits until the event is done.
func (e Event) Synchronize() error { return call("cuEventSynchronize", uint64(e)) }

// Done reports whether the event is done, without waiting.
func (e Event) Done() (bool, error) {
	err := call("cuEventQuery", uint64(e))
	if errors.Is(err, ErrNotReady) {
		return false, nil
	}
	return err == nil, err
}

// Since returns the device time from start to e. Both must be timing events, recorded and done.
func (e Event) Since(start Event) (time.Duration, error) {
	bits, err := query[uint64]("cuEventElapsedTime", uint64(start), uint64(e))
	milliseconds := float64(math.Float32frombits(uint32(bits)))
	return time.Duration(milliseconds * float64(time.Millisecond)), err
}
