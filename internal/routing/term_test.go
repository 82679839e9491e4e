package routing

import (
	"errors"
	"math"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
)

func TestSlotTermRefusesWhatALabelCannotHold(t *testing.T) {
	const refused = NullLabel
	for _, c := range []struct {
		integers    arrow.DataType
		value       any
		width, slot int64
	}{
		{arrow.PrimitiveTypes.Int8, -11, 10, -2},
		{arrow.PrimitiveTypes.Uint64, uint64(math.MaxInt64), 1, math.MaxInt64},
		{arrow.PrimitiveTypes.Uint64, uint64(1 << 63), 10, refused},
		{arrow.PrimitiveTypes.Int64, int64(math.MinInt64), 2, math.MinInt64 / 2},
		{arrow.PrimitiveTypes.Int64, int64(math.MinInt64), 1, refused},
		{arrow.PrimitiveTypes.Int64, int64(math.MinInt64 + 1), 1, refused},
		{arrow.PrimitiveTypes.Int64, int64(math.MinInt64 + 2), 1, math.MinInt64 + 2},
	} {
		slot, err := SlotTerm(KeyOf("a", c.integers, Encoding{}), 1, c.width).Plan().Locate(c.value)
		if errors.Is(err, ErrValue) != (c.slot == refused) || err == nil && slot != c.slot {
			t.Errorf("%v: got %d, %v", c, slot, err)
		}
	}
}
