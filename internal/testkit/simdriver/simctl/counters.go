package simctl

import (
	"fmt"
	"strings"
	"testing"
)

// Live counts what has been created and not released. Closing the device does not lower it.
type Live struct {
	DeviceAllocations, DeviceBytes int64
	PinnedAllocations              int64
	Streams, Events, Modules       int64
}

// Counters describe the use of the driver since the process started. Work counts when it is queued.
type Counters struct {
	Live   Live
	Queued int64 // the pieces of work that nothing has waited for yet, and so have not run

	Calls                    int64 // as [FailCall] counts them
	DeviceAllocations        int64
	Launches                 int64
	HostWaits                int64 // on a stream, an event or the context
	Uploads, UploadBytes     int64 // copies from the host to the device
	Downloads, DownloadBytes int64
	DeviceCopies, Fills      int64 // within the device
}

// ReadCounters returns the counters as they are now.
func ReadCounters() Counters {
	var c Counters
	fields := map[string]*int64{
		"live_device_allocations": &c.Live.DeviceAllocations,
		"live_device_bytes":       &c.Live.DeviceBytes,
		"live_pinned_allocations": &c.Live.PinnedAllocations,
		"live_streams":            &c.Live.Streams,
		"live_events":             &c.Live.Events,
		"live_modules":            &c.Live.Modules,
		"queued":                  &c.Queued,
		"calls":                   &c.Calls,
		"device_allocations":      &c.DeviceAllocations,
		"launches":                &c.Launches,
		"host_waits":              &c.HostWaits,
		"uploads":                 &c.Uploads,
		"upload_bytes":            &c.UploadBytes,
		"downloads":               &c.Downloads,
		"device_copies":           &c.DeviceCopies,
		"fills":                   &c.Fills,
		"download_bytes":          &c.DownloadBytes,
	}
	for line := range strings.Lines(must("counters")) {
		name, value, _ := strings.Cut(line, " ")
		if _, err := fmt.Sscan(value, fields[name]); err != nil {
			panic(fmt.Sprintf("simctl: counter %q: %v", line, err))
		}
	}
	return c
}

// LaunchesOf is one kernel's part of [Counters.Launches].
func LaunchesOf(kernel string) (launches int64) {
	if _, err := fmt.Sscan(must("launches %s", kernel), &launches); err != nil {
		panic(fmt.Sprintf("simctl: the launches of %s: %v", kernel, err))
	}
	return launches
}

// CheckLeaks fails the test if what is live differs between now and its end, after the cleanups that
// it registers later. With another driver it does nothing.
func CheckLeaks(t testing.TB) {
	t.Helper()
	if !Simulated() {
		return
	}
	before := ReadCounters().Live
	t.Cleanup(func() {
		if after := ReadCounters().Live; after != before {
			t.Errorf("the test leaks on the device: it began with %+v and ends with %+v", before, after)
		}
	})
}
