package scheme

import (
	"fmt"
	"math"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
)

// A Period is one of Iceberg's time transforms.
type Period string

// The periods.
const (
	Year  Period = "year"
	Month Period = "month"
	Day   Period = "day"
	Hour  Period = "hour"
)

// Time places a row as Iceberg's time transforms do: in the slot that counts whole periods from 1970 to a date or a
// timestamp, rounding down. The stored value is used as it is, whatever its zone. Nulls have a slot of their own.
//
// Its plan is sparse: see [Plan.Sparse].
type Time struct {
	Key    string
	Period Period
}

// Validate implements [Scheme].
func (t Time) Validate() error {
	switch t.Period {
	case Year, Month, Day, Hour:
		return nil
	default:
		return fmt.Errorf(`%w: the period is %q; it must be "year", "month", "day" or "hour"`, ErrInvalid, t.Period)
	}
}

// Bind implements [Scheme].
func (t Time) Bind(schema *arrow.Schema) (*Plan, error) {
	if err := t.Validate(); err != nil {
		return nil, err
	}
	key, err := bindKey(t.Key, schema)
	if err != nil {
		return nil, err
	}
	if f := key.Type.family; f != timestampFamily && (f != dateFamily || t.Period == Hour) {
		return nil, fmt.Errorf("%w: key column %q is %s, which has no %s; a timestamp has, and a date but for the hour",
			ErrType, key.Name, key.typeName(), t.Period)
	}

	width := new(big.Rat).Quo(day.exact(), key.Type.unit.exact()).Num()
	if t.Period == Hour {
		width.Quo(width, big.NewInt(24))
	}
	key.Encoding = sized(AsInteger, 8)
	key.Encoding.Divisor = width.Int64()
	key.limitSlots(math.MinInt32, math.MaxInt32, width, "it is too far from 1970 for Iceberg's 32-bit count")
	months := map[Period]int{Month: 1, Year: 12}[t.Period]
	return &Plan{Kind: BySlot, Keys: []Key{key}, Like: Iceberg, Months: months}, nil
}

func (p *Plan) slot(values []any) (Label, error) {
	row, err := rowOfValues(p.Keys, values)
	if err != nil || row[0] == nil {
		return NullLabel, err
	}
	return Label(p.Slot(int64(p.Keys[0].word(row[0])))), nil
}

// Slot returns the slot of a sparse plan's key, given its word (see [Form]).
func (p *Plan) Slot(word int64) int64 {
	if p.Months == 0 {
		return word
	}
	year, month, _ := dateOf(word).Date()
	slot, _ := floorDivide(int64(year-1970)*12+int64(month-1), int64(p.Months))
	return slot
}
