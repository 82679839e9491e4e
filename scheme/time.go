package scheme

import (
	"fmt"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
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

// periods says how each is counted: a key becomes a number of days or hours, and the calendar may turn days into months.
var periods = map[Period]struct {
	wordsPerDay int64
	months      int
	length      time.Duration // roughly
}{
	Year:  {1, 12, 365 * 24 * time.Hour},
	Month: {1, 1, 30 * 24 * time.Hour},
	Day:   {1, 0, 24 * time.Hour},
	Hour:  {24, 0, time.Hour},
}

// Time places a row as Iceberg's time transforms do: in the slot that counts whole periods from 1970 to a date or a
// timestamp, rounding down. The stored value is used as it is, whatever its zone. Nulls have a slot of their own.
//
// Its plan is sparse: see [Plan.Sparse].
type Time struct {
	Key    string `json:"key"`
	Period Period `json:"period"`
}

// Bind implements [Scheme].
func (t Time) Bind(schema *arrow.Schema) (*Plan, error) { return bind(t, schema) }

// MarshalJSON implements [Scheme].
func (t Time) MarshalJSON() ([]byte, error) { return marshal(t, timeDocument(t)) }

// UnmarshalJSON is [Parse] for JSON that must hold a Time.
func (t *Time) UnmarshalJSON(data []byte) error { return unmarshal(data, t) }

func init() { register[timeDocument](Time{}) }

func (Time) kind() string { return "time" }

func (t Time) validate() error {
	if _, known := periods[t.Period]; !known {
		return fmt.Errorf(`%w: the period is %q; it must be "year", "month", "day" or "hour"`, ErrInvalid, t.Period)
	}
	return nil
}

func (t Time) plan(schema *arrow.Schema) (*routing.Plan, error) {
	key, err := routing.BindField(t.Key, schema)
	if err != nil {
		return nil, err
	}
	hasPeriod := key.Type.Family == scalar.TimestampFamily || key.Type.Family == scalar.DateFamily && t.Period != Hour
	if !hasPeriod {
		return nil, fmt.Errorf("%w: key column %q is %s, which has no %s; use a timestamp, or for a day, month or year a date",
			ErrType, key.Name, key.TypeName(), t.Period)
	}

	period := periods[t.Period]
	term := routing.SlotTerm(key, 1, key.Type.PerDay()/period.wordsPerDay)
	term.Like, term.Months, term.Span = string(Iceberg), period.months, period.length.Microseconds()
	term.Name, term.Result = t.Key+"_"+string(t.Period), arrow.PrimitiveTypes.Int32
	if t.Period == Day {
		term.Result = arrow.FixedWidthTypes.Date32
	}
	term.Keys[0].LimitWords(math.MinInt32, math.MaxInt32, "it is too far from 1970 for Iceberg's 32-bit count")
	return term.Plan(), nil
}

type timeDocument Time

func (d timeDocument) scheme() (Scheme, error) { return Time(d), nil }
