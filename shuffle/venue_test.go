package shuffle_test

import (
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
)

// A venue is a kind of input and a backend, which together decide the way that rows take through a stage.
type venue struct {
	name             string
	backend          cleave.Backend
	nested, resident bool
}

var (
	hostVenues = []venue{
		{name: "flat", backend: cleave.CPU},
		{name: "nested", backend: cleave.CPU, nested: true},
		{name: "through the GPU", backend: cleave.GPU},
	}
	deviceVenues = []venue{
		{name: "resident", backend: cleave.GPU, resident: true},
		{name: "resident and nested", backend: cleave.GPU, nested: true, resident: true},
	}
	venues = slices.Concat(hostVenues, deviceVenues)
)

func inVenues(t *testing.T, venues []venue, test func(*testing.T, venue)) {
	for _, v := range venues {
		t.Run(v.name, func(t *testing.T) {
			if v.backend == cleave.GPU {
				simctl.OpenDevice(t)
				simctl.CheckLeaks(t)
			}
			test(t, v)
		})
	}
}

// table returns rows of 16 bytes: a key and the row's number, which may be in a list.
func (v venue) table(rows int, key func(int) int64) arrow.RecordBatch {
	if v.nested {
		return recordOf(ints(rows, key), lists(rows, func(int) int { return 1 }))
	}
	return narrow(rows, key)
}

// heavyHalf gives every other row the same key.
func heavyHalf(i int) int64 { return scrambled(i) * int64(i%2) }

// stride is the step between the points at which a test makes a stream fail. The test driver is slow.
func (v venue) stride() int {
	if testing.Short() && v.backend == cleave.GPU {
		return 4
	}
	return 1
}

func (v venue) upload(int) bool { return v.resident }
