package cuda

import (
	"errors"

	"github.com/cleave-go/cleave/internal/driver"
)

const (
	streamNonBlocking  = 1
	eventDisableTiming = 2 // which makes an event cheaper
)

func (*device) NewStream() (Stream, error)       { return query[Stream]("cuStreamCreate", streamNonBlocking) }
func (*device) DestroyStream(s Stream) error     { return call("cuStreamDestroy_v2", uint64(s)) }
func (*device) SynchronizeStream(s Stream) error { return call("cuStreamSynchronize", uint64(s)) }

func (*device) NewEvent() (driver.Event, error) {
	return query[driver.Event]("cuEventCreate", eventDisableTiming)
}

func (*device) DestroyEvent(e driver.Event) error     { return call("cuEventDestroy_v2", uint64(e)) }
func (*device) SynchronizeEvent(e driver.Event) error { return call("cuEventSynchronize", uint64(e)) }

func (*device) Record(s Stream, e driver.Event) error {
	return call("cuEventRecord", uint64(e), uint64(s))
}

func (*device) Follow(s Stream, e driver.Event) error {
	return call("cuStreamWaitEvent", uint64(s), uint64(e))
}

func (*device) IsDone(e driver.Event) (bool, error) {
	err := call("cuEventQuery", uint64(e))
	if errors.Is(err, driver.ErrNotReady) {
		return false, nil
	}
	return err == nil, err
}
