package parquet

import (
	"encoding/binary"

	"github.com/cleave-go/cleave/internal/arrowtype"

	"github.com/apache/arrow-go/v18/arrow"
)

// An INT96 timestamp is the nanoseconds since midnight in 8 bytes, then the Julian day in 4. No Arrow type has both
// its range and its precision, so a column's type depends on its values.
const (
	int96Width   = 12
	epochDay     = 2440588
	microsPerDay = 86_400_000_000
	nanosPerDay  = 1000 * microsPerDay
)

// dataType is microseconds, as Spark reads, unless that loses digits; then nanoseconds, unless that overflows; then
// the stored bytes.
func (m misfits) dataType() arrow.DataType {
	switch {
	case !m.micros:
		return &arrow.TimestampType{Unit: arrow.Microsecond}
	case !m.nanos:
		return &arrow.TimestampType{Unit: arrow.Nanosecond}
	default:
		return &arrow.FixedSizeBinaryType{ByteWidth: int96Width}
	}
}

func holdsInt96(t arrow.DataType) bool {
	stamp, ok := t.(*arrow.TimestampType)
	return ok && stamp.Unit >= arrow.Microsecond && stamp.TimeZone == "" || isFixedBinary(t, int96Width)
}

func (m *misfits) addTimestamps(stored values) {
	for i := range stored.len() {
		v := int96Of(stored.at(i))
		m.micros = m.micros || int96OfMicros(v.micros()) != v
		m.nanos = m.nanos || int96OfNanos(v.nanos()) != v
	}
}

type int96 struct {
	nanosOfDay int64
	day        int32
}

func int96Of(b []byte) int96 {
	return int96{int64(binary.LittleEndian.Uint64(b)), int32(binary.LittleEndian.Uint32(b[8:]))}
}

func (v int96) put(b []byte) {
	binary.LittleEndian.PutUint64(b, uint64(v.nanosOfDay))
	binary.LittleEndian.PutUint32(b[8:], uint32(v.day))
}

// micros and int96OfMicros wrap around as Spark's arithmetic does, so its most distant values keep their bits.
func (v int96) micros() int64 { return (int64(v.day)-epochDay)*microsPerDay + v.nanosOfDay/1000 }

func int96OfMicros(micros int64) int96 {
	julian := micros + epochDay*microsPerDay
	return int96{julian % microsPerDay * 1000, int32(julian / microsPerDay)}
}

func (v int96) nanos() int64 { return (int64(v.day)-epochDay)*nanosPerDay + v.nanosOfDay }

func int96OfNanos(nanos int64) int96 {
	v := int96{nanos % nanosPerDay, int32(nanos/nanosPerDay) + epochDay}
	if v.nanosOfDay < 0 {
		v = int96{v.nanosOfDay + nanosPerDay, v.day - 1}
	}
	return v
}

// IsInt96 reports whether a field was read from INT96 timestamps, and is written as them.
func IsInt96(field arrow.Field) bool {
	annotation, _ := field.Metadata.GetValue(AnnotationKey)
	return annotation == int96Annotation && holdsInt96(field.Type)
}

// HasRawTimestamps reports whether a field holds INT96 values that fit no Arrow timestamp, as bytes.
func HasRawTimestamps(field arrow.Field) bool {
	return arrowtype.Contains(field, func(f arrow.Field) bool { return IsInt96(f) && isFixedBinary(f.Type, int96Width) })
}
