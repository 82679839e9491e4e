package keys

import (
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/dataset/internal/manifest"
	"github.com/cleave-go/cleave/dataset/internal/parquet"
	"github.com/cleave-go/cleave/dataset/internal/unify"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/scalar"
	"github.com/cleave-go/cleave/scheme"
)

// A calendarRule says what becomes of a key that Spark would rebase. Spark once counted early days by the Julian
// calendar, and can still write files so. As it reads one, it rebases each value: it keeps the date as it is spelt, and
// counts its days by the Gregorian calendar.
type calendarRule uint8

const (
	keepCalendar calendarRule = iota
	rebaseCalendar
	refuseCalendar // fail at a value that rebasing would move
)

func calendarRuleOf(system scheme.System, isSparkRange bool) calendarRule {
	switch {
	case system == scheme.Spark:
		return rebaseCalendar
	case isSparkRange: // its boundaries may be in either calendar
		return refuseCalendar
	default:
		return keepCalendar
	}
}

// An oldCalendar rebases a column.
type oldCalendar struct {
	unify.Calendar
	rule calendarRule
}

// oldCalendarOf returns nil if the column has nothing to rebase.
func oldCalendarOf(schema *arrow.Schema, field arrow.Field, rule calendarRule) *oldCalendar {
	c := &oldCalendar{unify.CalendarOf(schema.Metadata()), rule}
	if rule == keepCalendar || !c.affects(field) {
		return nil
	}
	return c
}

func (c *oldCalendar) affects(field arrow.Field) bool {
	switch t := arrowtype.Values(field.Type).(type) {
	case *arrow.Date32Type:
		return c.OldDates
	case *arrow.TimestampType:
		return c.OldInt96 && parquet.IsInt96(field) || c.OldDates && t.TimeZone != ""
	default:
		return slices.ContainsFunc(manifest.ItemsOf(t), c.affects)
	}
}

// rebase takes the values of a field without their encodings. Release the result.
func (c *oldCalendar) rebase(data arrow.ArrayData, field arrow.Field, allocator memory.Allocator) (arrow.ArrayData, error) {
	if !c.affects(field) {
		data.Retain()
		return data, nil
	}
	switch t := data.DataType().(type) {
	case *arrow.Date32Type:
		return rebaseValues(data, allocator, c.rebaseDate)
	case *arrow.TimestampType:
		perDay := int64(24 * time.Hour / t.Unit.Multiplier())
		return rebaseValues(data, allocator, func(v int64) (int64, error) { return c.rebaseTimestamp(v, perDay) })
	}
	var children []arrow.ArrayData
	for i, item := range manifest.ItemsOf(arrowtype.Values(field.Type)) {
		child, err := c.rebase(data.Children()[i], item, allocator)
		if err != nil {
			return nil, err
		}
		defer child.Release()
		children = append(children, child)
	}
	return array.NewData(data.DataType(), data.Len(), data.Buffers(), children, data.NullN(), data.Offset()), nil
}

func rebaseValues[T int32 | int64](
	data arrow.ArrayData, allocator memory.Allocator, rebase func(T) (T, error),
) (_ arrow.ArrayData, err error) {
	validity, rebased := data.Buffers()[0], memory.NewResizableBuffer(allocator)
	defer rebased.Release()
	if stored := data.Buffers()[1]; stored != nil {
		rebased.Resize(stored.Len())
		copy(rebased.Bytes(), stored.Bytes())
	}
	values := mem.View[T](rebased.Bytes())
	for i := data.Offset(); i < data.Offset()+data.Len(); i++ {
		if data.NullN() != 0 && validity != nil && !bitutil.BitIsSet(validity.Bytes(), i) {
			continue
		}
		if values[i], err = rebase(values[i]); err != nil {
			return nil, err
		}
	}
	buffers := []*memory.Buffer{validity, rebased}
	return array.NewData(data.DataType(), data.Len(), buffers, nil, data.NullN(), data.Offset()), nil
}

func (c *oldCalendar) rebaseDate(day int32) (int32, error) {
	if day < unify.FirstGregorianDay && c.rule == refuseCalendar {
		return 0, errOldCalendar("a date before 1582-10-15")
	}
	return day + int32(calendarShift(int64(day))), nil
}

func (c *oldCalendar) rebaseTimestamp(v, perDay int64) (int64, error) {
	day, _ := scalar.FloorDivide(v, perDay)
	if day < unify.FirstZonedDay && (c.rule == refuseCalendar || !unify.IsUTC(c.Zone)) {
		return 0, errOldCalendar("a timestamp before 1900")
	}
	return v + calendarShift(day)*perDay, nil
}

func errOldCalendar(what string) error {
	return fmt.Errorf("%w: it has %s in Spark's old calendar, which Spark moves as it reads it; have Spark write the "+
		"table again, with spark.sql.parquet.datetimeRebaseModeInWrite and int96RebaseModeInWrite set to CORRECTED",
		scheme.ErrValue, what)
}

// calendarShift returns by how many days rebasing moves a day. A leap day that is only Julian becomes March 1.
func calendarShift(day int64) int64 {
	if day >= unify.FirstGregorianDay {
		return 0
	}
	const julianYearZero = -719470 // March 1 of that year, so that a leap day ends its year
	const daysInFourYears = 1461
	year, _ := scalar.FloorDivide(4*(day-julianYearZero)+3, daysInFourYears)
	centuries, _ := scalar.FloorDivide(year, 100)
	leapCenturies, _ := scalar.FloorDivide(year, 400)
	return leapCenturies - centuries + 2
}
