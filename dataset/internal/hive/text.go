package hive

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/cleave-go/cleave/internal/scalar"
)

const timestampLayout, utc = "2006-01-02T15:04:05.999999999", "+00:00"

// Spell returns the text of a value that is not null, as Iceberg has it in paths, but binary as it is.
func Spell(t scalar.Type, c scalar.Cell) string {
	switch {
	case t.UUID:
		return fmt.Sprintf("%x-%x-%x-%x-%x", c[:4], c[4:6], c[6:8], c[8:10], c[10:])
	case t.IsBytes():
		return string(c)
	case t.Family == scalar.FloatFamily:
		return spellFloat(t.Float(c), t.Format(c))
	case t.Family == scalar.DateFamily:
		return timeOf(t, c).Format(time.DateOnly)
	case t.Family == scalar.TimestampFamily && t.Zoned:
		return timeOf(t, c).Format(timestampLayout) + utc
	case t.Family == scalar.TimestampFamily:
		return timeOf(t, c).Format(timestampLayout)
	default:
		return t.Format(c)
	}
}

func spellFloat(f float64, shortest string) string {
	switch {
	case math.IsInf(f, 0):
		return strings.TrimPrefix(shortest, "+") + "inity"
	case !math.IsNaN(f) && !strings.ContainsAny(shortest, ".e"): // or readers would take it for an integer
		return shortest + ".0"
	default:
		return shortest
	}
}

func timeOf(t scalar.Type, c scalar.Cell) time.Time {
	days, rest := scalar.FloorDivide(scalar.SignExtend(c), t.PerDay())
	return time.Unix(days*scalar.SecondsPerDay, rest*(int64(24*time.Hour)/t.PerDay())).UTC()
}

// Parse is the inverse of [Spell], for the values that pass [Check].
func Parse(t scalar.Type, text string) (scalar.Cell, bool) {
	layout := timestampLayout
	switch {
	case t.UUID:
		c, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
		return c, err == nil && len(c) == t.Width
	case t.IsBytes():
		return append(scalar.Cell{}, text...), t.Class == scalar.Bytes || len(text) == t.Width
	case t.Family == scalar.DateFamily:
		layout = time.DateOnly
	case t.Family != scalar.TimestampFamily:
		return t.Parse(text)
	}
	at, err := time.Parse(layout, strings.TrimSuffix(text, utc))
	days, seconds := scalar.FloorDivide(at.Unix(), scalar.SecondsPerDay)
	within := (seconds*int64(time.Second) + int64(at.Nanosecond())) / (int64(24*time.Hour) / t.PerDay())
	c := scalar.WordCell(uint64(days*t.PerDay()+within), t.Width)
	return c, err == nil && timeOf(t, c).Equal(at)
}

// Check says why some reader would take a value's text for another value, unless that depends on the others: see [Guess].
func Check(t scalar.Type, c scalar.Cell) error {
	text := Spell(t, c)
	switch back, ok := Parse(t, text); {
	case t.Family == scalar.TimeFamily:
		return errors.New("Polars cannot read a time of day from one") //nolint:staticcheck // a name
	case !ok || t.Compare(back, c) != 0:
		return errors.New("a date must be a whole day, and a year from 0 to 9999")
	case t.Family == scalar.TimestampFamily && timeOf(t, c).Nanosecond()%1000 != 0:
		return errors.New("Polars would drop its nanoseconds") //nolint:staticcheck // a name
	case t.Family == scalar.DecimalFamily && t.Scale() > 0:
		f, _ := t.Exact(c).Float64()
		if read, _ := new(big.Rat).SetString(strconv.FormatFloat(f, 'g', -1, 64)); read.Cmp(t.Exact(c)) != 0 {
			return errors.New("Polars and Spark would round it to a float") //nolint:staticcheck // a name
		}
	}
	return nil
}
