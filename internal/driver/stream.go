package driver

import (
	"errors"
)

// A Stream is a CUstream: a queue of work that runs in order, some time later. Zero is the default stream.
type Stream uintptr

// An Event is a CUevent: a point in a stream. Until it is first recorded it counts as done.
type Event uintptr

const (
	streamNonBlocking  = 1
	eventDisableTiming = 2 // which makes an event cheaper
)

// NewStream returns one that does not synchronise with the default stream.
func (*Device) NewStream() (Stream, error) { return query[Stream]("cuStreamCreate", streamNonBlocking) }

// DestroyStream does not wait. The stream's queued work still runs.
func (*Device) DestroyStream(s Stream) error { return call("cuStreamDestroy_v2", uint64(s)) }

// SynchronizeStream waits for the stream's queued work.
func (*Device) SynchronizeStream(s Stream) error { return call("cuStreamSynchronize", uint64(s)) }

// NewEvent returns one that keeps no time.
func (*Device) NewEvent() (Event, error) {
	return query[Event]("cuEventCreate", eventDisableTiming)
}

// DestroyEvent does not affect the streams that already wait for it.
func (*Device) DestroyEvent(e Event) error { return call("cuEventDestroy_v2", uint64(e)) }

// SynchronizeEvent waits until the event is done.
func (*Device) SynchronizeEvent(e Event) error { return call("cuEventSynchronize", uint64(e)) }

// Record makes the event stand for the work queued so far.
func (*Device) Record(s Stream, e Event) error {
	return call("cuEventRecord", uint64(e), uint64(s))
}

// Follow holds back the stream's later work until the event is done. The host does not wait.
func (*Device) Follow(s Stream, e Event) error {
	return call("cuStreamWaitEvent", uint64(s), uint64(e))
}

// IsDone does not wait.
func (*Device) IsDone(e Event) (bool, error) {
	err := call("cuEventQuery", uint64(e))
	if errors.Is(err, ErrNotReady) {
		return false, nil
	}
	return err == nil, err
}
