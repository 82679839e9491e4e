package mongreldb_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cleave-go/cleave/internal/testkit/vectors"
	db "github.com/cleave-go/cleave/scheme/mongreldb"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func rowOf(types []string, values []any) db.Row {
	row := db.Row{}
	for i, value := range values {
		text, _ := value.(string)
		var v db.Value
		switch t := types[i]; {
		case value == nil:
		case t == "bool":
			v = db.Bool(value == true)
		case t == "utf8":
			v = db.Text(text)
		case t == "binary" || t == "uuid":
			v = db.Bytes(must(hex.DecodeString(strings.ReplaceAll(text, "-", ""))))
		case strings.HasPrefix(t, "timestamp[us"):
			v = db.TimestampMicros(must(strconv.ParseInt(text, 10, 64)))
		default:
			v = db.Int(must(strconv.ParseInt(text, 10, 64)))
		}
		row[db.ColumnID(i)] = v
	}
	return row
}

func TestHashVectors(t *testing.T) {
	for _, v := range vectors.Load[struct {
		vectors.Vector
		Encoded db.Key `json:"encoded_hex"`
	}](t, "mongreldb") {
		row, h := rowOf(v.Types, v.Values), db.Hash{Buckets: uint32(v.Partitions)}
		var values []db.Value
		for column := range db.ColumnID(len(row)) {
			h.Columns, values = append(h.Columns, column), append(values, row[column])
		}
		key := must(h.PartitionKey(row))
		if slot := must(h.Route(key)); !bytes.Equal(key, v.Encoded) || int64(slot) != v.Partition {
			t.Errorf("%+v: key %s, slot %d", v, key, slot)
		}
		// These counts are coprime, and their product is above 2^64, so the slots settle the whole hash.
		for _, h.Buckets = range []uint32{1<<32 - 1, 1<<32 - 2, 1<<32 - 3} {
			if slot := must(h.Route(key)); slot != v.Hash%uint64(h.Buckets) {
				t.Errorf("%+v: slot %d of %d", v, slot, h.Buckets)
			}
		}
		if got, err := v.Encoded.Decode(); !slices.Equal(got, values) {
			t.Errorf("%s decodes to %v, %v; want %v", v.Encoded, got, err, values)
		}
	}
}

func TestRoutingVectors(t *testing.T) {
	failures := map[string]error{
		"InvalidPartitioning": db.ErrInvalidPartitioning, "MissingPartitionColumn": db.ErrMissingPartitionColumn,
		"PartitionColumnType": db.ErrPartitionColumnType, "NegativeSlot": db.ErrNegativeSlot,
	}
	for i, v := range vectors.Load[struct {
		Partitioning json.RawMessage
		Types        []string
		Values       []any
		Error        string
		Partition    uint64 `json:",string"`
		Routed       db.Key `json:"routed_key_hex"`
		Bounds       *db.Bounds
	}](t, "mongreldb_routing") {
		p := must(db.Parse(v.Partitioning))
		if got := string(must(json.Marshal(p))); got != strings.ReplaceAll(string(v.Partitioning), " ", "") {
			t.Errorf("%s is written as %s", v.Partitioning, got)
		}
		var slot uint64
		key, err := p.PartitionKey(rowOf(v.Types, v.Values))
		if err == nil {
			slot, err = p.Route(key)
		}
		if !errors.Is(err, failures[v.Error]) || slot != v.Partition {
			t.Errorf("vector %d: slot %d, %v; want %d, %q", i, slot, err, v.Partition, v.Error)
		}
		if err != nil {
			continue
		}
		if routed := must(p.RoutedKey(key)); !bytes.Equal(routed, v.Routed) {
			t.Errorf("vector %d: routed key %s, want %s", i, routed, v.Routed)
		}
		if r, ok := p.(db.Range); ok {
			if bounds, _ := r.RangeBounds(slot); !reflect.DeepEqual(&bounds, v.Bounds) || !bounds.Contains(key) {
				t.Errorf("vector %d: bounds %v, want %v", i, bounds, v.Bounds)
			}
			if _, ok := r.RangeBounds(uint64(len(r.Splits)) + 1); ok {
				t.Errorf("vector %d: a slot past the last has bounds", i)
			}
		}
	}
}

var ascending = []db.Value{
	db.Null(), db.Bool(false), db.Bool(true), db.Int(math.MinInt64), db.Int(-1), db.Int(0), db.Int(math.MaxInt64),
	db.TimestampMicros(-1), db.Text(""), db.Text("\x00"), db.Text("\x00\x00"), db.Text("\x01"), db.Text("a"),
	db.Text("a\x00b"), db.Text("ab"), db.Bytes(nil), db.Bytes([]byte{0, 0xFF}), db.Bytes([]byte{0xFF}),
}

func TestKeysKeepTheOrderOfTheirValues(t *testing.T) {
	var before db.Key
	for _, a := range ascending {
		for _, b := range ascending {
			key := db.Encode(a, b)
			if bytes.Compare(before, key) >= 0 || !slices.Equal(must(key.Decode()), []db.Value{a, b}) {
				t.Errorf("(%v, %v) has the key %s, after %s", a, b, key, before)
			}
			before = key
		}
	}
}

func TestMalformedKeys(t *testing.T) {
	for _, text := range []string{
		"00", "07", "02", "0202", "03800000", "05", "0561", "056100", "05000100", "05ff0000",
		"0100",
	} {
		if _, err := db.Key(must(hex.DecodeString(text))).Decode(); !errors.Is(err, db.ErrMalformedKey) {
			t.Errorf("%s: %v", text, err)
		}
	}
	hourly := db.TimeRange{Interval: 3_600_000_000}
	for _, key := range []db.Key{nil, {9}, db.Encode(db.Int(1)), db.Encode(db.TimestampMicros(1), db.Null())} {
		if _, err := hourly.Route(key); !errors.Is(err, db.ErrMalformedKey) {
			t.Errorf("routing %s by time: %v", key, err)
		}
	}
}

func TestTime(t *testing.T) {
	if err := (db.TimeRange{}).Validate(); !errors.Is(err, db.ErrInvalidPartitioning) {
		t.Errorf("an interval of 0: %v", err)
	}
	_, err := db.TimeRange{Interval: 1}.Route(db.Encode(db.TimestampMicros(-5)))
	if !errors.Is(err, db.ErrNegativeSlot) || !strings.Contains(err.Error(), "-5 microseconds") {
		t.Errorf("a time before 1970: %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(db.Encode(ascending...)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if values, err := db.Key(data).Decode(); err == nil && !bytes.Equal(db.Encode(values...), data) {
			t.Errorf("%x decodes to %v", data, values)
		}
	})
}
