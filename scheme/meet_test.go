package scheme

import (
	"math/big"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/arrowtype"
)

func bindTo(s Scheme, name string) (*Plan, error) {
	return s.Bind(arrow.NewSchema([]arrow.Field{{Name: "k", Type: arrowtype.Parse(name)}}, nil))
}

func TestPlansThatMeetPlaceEqualKeysAlike(t *testing.T) {
	kinds := []struct {
		types  []string
		values []any
	}{
		{[]string{
			"int8", "int16", "int32", "int64", "uint8", "uint32", "uint64", "float16", "float32", "float64",
			"decimal32(9,0)", "decimal64(9,0)", "decimal64(18,2)", "decimal128(18,2)", "decimal128(30,2)",
			"decimal128(30,4)", "decimal256(30,2)",
		}, []any{1, 100, -7, big.NewRat(5, 2)}},
		{
			[]string{"timestamp[s]", "timestamp[ms]", "timestamp[ns]", "timestamp[ms,UTC]", "timestamp[us,UTC]"},
			[]any{time.Unix(86400, 0), time.Unix(-5, 25e7)},
		},
		{[]string{"duration[s]", "duration[ms]", "duration[us]"}, []any{time.Hour, -time.Millisecond}},
		{[]string{"date32", "date64"}, []any{arrow.Date32(3), arrow.Date32(-3)}},
		{[]string{"utf8", "large_utf8", "binary", "fixed_size_binary[2]"}, []any{"ab", "c"}},
	}
	compared := 0
	for _, system := range append(Systems(), "") {
		s := Hash{Keys: []string{"k"}, Partitions: 32749, Like: system}
		for _, kind := range kinds {
			for i, first := range kind.types {
				for _, second := range kind.types[:i] {
					a, errA := bindTo(s, first)
					b, errB := bindTo(s, second)
					if errA != nil || errB != nil || !a.Meets(b) {
						continue
					}
					for _, value := range kind.values {
						idA, errA := a.Route(value)
						idB, errB := b.Route(value)
						if errA != nil || errB != nil {
							continue
						}
						if compared++; idA != idB {
							t.Errorf("%s: %s meets %s, but %v goes to %d and to %d", system.title(), first, second, value, idA, idB)
						}
					}
				}
			}
		}
	}
	if compared < 500 {
		t.Errorf("only %d keys were compared", compared)
	}
}

func TestPlansMeetWhereTheirSystemWidensKeys(t *testing.T) {
	for _, c := range []struct {
		system        System
		first, second string
		want          bool
	}{
		{Iceberg, "int32", "int64", true},
		{Spark, "int8", "int32", true},
		{Spark, "int32", "int64", false},
		{Spark, "timestamp[ms]", "timestamp[us]", true},
		{CuDF, "timestamp[ms]", "timestamp[us]", false},
		{Picodata, "uint8", "int64", true},
		{"", "int64", "float64", false},
		{Kafka, "int64", "null", true},
	} {
		s := Hash{Keys: []string{"k"}, Partitions: 8, Like: c.system}
		first, _ := bindTo(s, c.first)
		second, _ := bindTo(s, c.second)
		if got := first.Meets(second); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
