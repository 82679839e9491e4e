package unify

import (
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cleave-go/cleave/dataset/internal/cast"
	"github.com/cleave-go/cleave/dataset/internal/parquet"
	"github.com/cleave-go/cleave/internal/arrowtype"
)

// A dating is a way to store a day or an instant on which Spark's calendar bears.
type dating int

const (
	undated dating = iota
	days
	int64Instants
	int96Instants
)

func datingOf(f arrow.Field) dating {
	f.Type = arrowtype.Values(f.Type)
	stamp, isStamp := f.Type.(*arrow.TimestampType)
	switch {
	case parquet.IsInt96(f):
		return int96Instants
	case is(arrow.DATE32, arrow.DATE64)(f.Type):
		return days
	case isStamp && stamp.TimeZone != "":
		return int64Instants
	default:
		return undated
	}
}

// IsDated reports whether Spark's calendar bears on a field, or on any within it.
func IsDated(f arrow.Field) bool {
	return arrowtype.Contains(f, func(f arrow.Field) bool { return datingOf(f) != undated })
}

// hasInt96 reports whether a field, or any within it, was read from INT96 timestamps.
func hasInt96(f arrow.Field) bool {
	return arrowtype.Contains(f, func(f arrow.Field) bool { return datingOf(f) == int96Instants })
}

// Spark's calendars agree from these days on, counted from 1970.
const (
	FirstGregorianDay = -141427 // 1582-10-15, for dates
	// FirstZonedDay is 1900-01-01. Before it, Spark also moves a timestamp by tables of its own for each time zone.
	FirstZonedDay = -25567
)

const oneDay = 24 * time.Hour

// Early names the columns of a file that have values which Spark's two calendars read differently.
type Early map[dating]string

// An EarlyFinder looks through the file that was added after so many others.
type EarlyFinder func(file int) (Early, error)

// Add looks through some rows of a column.
func (e Early) Add(column arrow.Field, a arrow.Array) error {
	if err := cast.Validate(a); err != nil {
		return fmt.Errorf("column %q: %w", column.Name, err)
	}
	e.add(column.Name, column, a)
	return nil
}

func (e Early) add(column string, f arrow.Field, a arrow.Array) {
	var early func(row int) bool
	switch a := a.(type) {
	case array.ExtensionArray:
		e.add(column, f, a.Storage())
	case *array.Dictionary:
		e.add(column, f, a.Dictionary())
	case *array.RunEndEncoded:
		e.add(column, f, a.Values())
	case *array.Date32:
		early = func(row int) bool { return a.Value(row) < FirstGregorianDay }
	case *array.Date64:
		early = func(row int) bool { return int64(a.Value(row)) < FirstGregorianDay*oneDay.Milliseconds() }
	case *array.Timestamp:
		first := FirstZonedDay * int64(oneDay/a.DataType().(*arrow.TimestampType).Unit.Multiplier())
		early = func(row int) bool { return int64(a.Value(row)) < first }
	case *array.FixedSizeBinary: // INT96 values that fit no timestamp
		early = func(int) bool { return true }
	default:
		for k, data := range a.Data().Children() {
			child := array.MakeFromData(data)
			e.add(column, arrowtype.Values(f.Type).(arrow.NestedType).Fields()[k], child)
			child.Release()
		}
	}
	d := datingOf(f)
	for row := 0; early != nil && d != undated && row < a.Len(); row++ {
		if a.IsValid(row) && early(row) {
			e[d] = column
			return
		}
	}
}
