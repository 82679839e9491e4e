package conformance

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/internal/testkit/vectors"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/scheme/mongreldb"
)

// mongrel gives column id i to ki.
func mongrel(partitioning mongreldb.Partitioning) scheme.Mongrel {
	return scheme.Mongrel{Partitioning: partitioning, Columns: map[mongreldb.ColumnID]string{0: "k0", 1: "k1", 2: "k2", 3: "k3"}}
}

var mongrelErrors = map[string]error{
	"InvalidPartitioning": mongreldb.ErrInvalidPartitioning, "MissingPartitionColumn": mongreldb.ErrMissingPartitionColumn,
	"PartitionColumnType": mongreldb.ErrPartitionColumnType, "NegativeSlot": mongreldb.ErrNegativeSlot,
}

func TestMongrelGolden(t *testing.T) {
	all := vectors.Load[struct {
		Partitioning json.RawMessage
		Types        []string
		Values       []any
		Partition    scheme.Label `json:",string"`
		Error        string
	}](t, "mongreldb_routing")
	forEach(t, func(s *subject) {
		for _, v := range all {
			rule := mongrel(must(mongreldb.Parse(v.Partitioning))(s))
			record := vectors.Record(s, v.Types, slices.Repeat([][]any{v.Values}, goldenRows)...)
			_, err := rule.Bind(record.Schema())
			if v.Error == "" {
				s.wantLabels(rule, record, slices.Repeat([]scheme.Label{v.Partition}, goldenRows)...)
			} else if err == nil {
				_, err = s.tryLabels(rule, record)
			}
			if !errors.Is(err, mongrelErrors[v.Error]) {
				s.Errorf("%s, %v: got %v; want %s", v.Partitioning, v.Values, err, v.Error)
			}
		}
	})
}

// mongrelRow converts a row as MongrelDB's own values, for a reference that works on encoded keys.
func mongrelRow(record arrow.RecordBatch, row int) mongreldb.Row {
	values := mongreldb.Row{}
	for k, value := range reference.Key(record, sequence(int(record.NumCols()), func(k int) int { return k }), row) {
		id := mongreldb.ColumnID(k)
		switch v := value.(type) {
		case nil:
			values[id] = mongreldb.Null()
		case bool:
			values[id] = mongreldb.Bool(v)
		case string:
			values[id] = mongreldb.Text(v)
		case []byte:
			values[id] = mongreldb.Bytes(v)
		case arrow.Timestamp:
			values[id] = mongreldb.TimestampMicros(int64(v))
		case int8:
			values[id] = mongreldb.Int(int64(v))
		case uint16:
			values[id] = mongreldb.Int(int64(v))
		default:
			values[id] = mongreldb.Int(v.(int64))
		}
	}
	return values
}

// nearKeys returns ascending byte strings that equal some of the keys, or narrowly miss them.
func nearKeys(g arrowgen.Generator, keys []mongreldb.Key, n int) []mongreldb.Key {
	near := sequence(n, func(int) mongreldb.Key {
		key := slices.Clone(arrowgen.Pick(g, keys...))
		switch at := g.IntN(len(key)); g.IntN(5) {
		case 0:
			return key[:at]
		case 1:
			key[at] += arrowgen.Pick[byte](g, 1, 0xFF)
		case 2:
			return append(key[:at], arrowgen.Pick[byte](g, 0, 1, 0xFF))
		case 3:
			return append(key, arrowgen.Pick[byte](g, 0, 0xFF))
		}
		return key
	})
	slices.SortFunc(near, func(a, b mongreldb.Key) int { return bytes.Compare(a, b) })
	return slices.CompactFunc(near, func(a, b mongreldb.Key) bool { return bytes.Equal(a, b) })
}

// randomTablets overlap, and some are not routable or are another table's. The last holds what the others leave.
func randomTablets(g arrowgen.Generator, routed []mongreldb.Key) (tablets mongreldb.Tablets) {
	ends := nearKeys(g, routed, 60)
	bound := func(i int) mongreldb.Bound {
		return arrowgen.Pick(g, mongreldb.Included, mongreldb.Excluded)(ends[min(i, len(ends)-1)])
	}
	for _, i := range g.Perm(len(ends) - 1) {
		tablets = append(tablets, mongreldb.Tablet{
			ID: uint64(100 + i), Table: arrowgen.Pick[uint64](g, 5, 5, 5, 6), State: mongreldb.State(g.IntN(4)),
			Bounds: mongreldb.Bounds{Low: bound(i), High: bound(i + 1 + g.IntN(2))},
		})
	}
	return append(tablets, mongreldb.Tablet{ID: math.MaxInt64, Table: 5})
}

func TestMongrelBatchesAgreeWithEncodedKeys(t *testing.T) {
	types := []arrow.DataType{
		int64s, arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Uint16, arrow.FixedWidthTypes.Boolean, arrow.Null,
		arrow.BinaryTypes.String, arrow.BinaryTypes.BinaryView, &arrow.FixedSizeBinaryType{ByteWidth: 3},
		arrow.FixedWidthTypes.Timestamp_us, codedAs(int64s, arrow.BinaryTypes.String),
	}
	var outcomes []outcome
	for i := range scaled(45) {
		g := generator(t, 7000+i)
		keyCount := 1 + g.IntN(3)
		generated := randomRecord(t, g, 200, sequence(keyCount, func(int) arrow.DataType { return arrowgen.Pick(g, types...) })...)
		rows := sequence(200, func(row int) mongreldb.Row { return mongrelRow(generated, row) })
		columns := sequence(keyCount, func(k int) mongreldb.ColumnID { return mongreldb.ColumnID(keyCount - 1 - k) })
		keysBy := func(p mongreldb.Partitioning) []mongreldb.Key {
			return sequence(len(rows), func(row int) mongreldb.Key { return must(p.PartitionKey(rows[row]))(t) })
		}
		rule := scheme.Mongrel{Columns: map[mongreldb.ColumnID]string{0: "c0", 1: "c1", 2: "c2"}, Table: 5}
		rule.Partitioning = []mongreldb.Partitioning{
			mongreldb.Hash{Columns: columns, Buckets: arrowgen.Pick[uint32](g, 16, 1000, math.MaxUint32)},
			mongreldb.Range{Columns: columns, Splits: nearKeys(g, keysBy(mongreldb.Range{Columns: columns}), 80)},
			mongreldb.Tenant{BucketsPerTenant: 7},
		}[i%3]

		keys, slots, tablets := keysBy(rule.Partitioning), outcome{rule: rule, record: generated}, outcome{record: generated}
		routed := sequence(len(keys), func(row int) mongreldb.Key { return must(rule.Partitioning.RoutedKey(keys[row]))(t) })
		rule.Tablets = randomTablets(g, routed)
		for row, key := range keys {
			index, _ := rule.Tablets.Lookup(5, routed[row])
			slots.labels = append(slots.labels, scheme.Label(must(rule.Partitioning.Route(key))(t)))
			tablets.labels = append(tablets.labels, scheme.Label(rule.Tablets[index].ID))
		}
		tablets.rule = must(scheme.Parse(must(json.Marshal(rule))(t)))(t)
		if !slices.Equal(singleKeyOutcome(t, rule, generated).labels, tablets.labels) {
			t.Errorf("%+v: single keys go to other tablets", rule)
		}
		rule.Tablets = rule.Tablets[:len(rule.Tablets)-1]
		outcomes = append(outcomes, slots, tablets)
		if len(rule.Tablets) > 0 {
			outcomes = append(outcomes, singleKeyOutcome(t, rule, generated))
		}
	}
	wantOutcomes(t, outcomes)
}

func TestATenantIsIsolatedAndSpread(t *testing.T) {
	const rows = 2000
	tenants := column(t, "utf8", sequence(rows, func(i int) any { return []string{"acme", "acme2", "a", "zed"}[i%4] })...)
	record := recordOf(tenants.Column(0).Data(), integers(rows, func(i int) int64 { return int64(i) }).Column(0).Data())
	tenant := mongreldb.Tenant{BucketsPerTenant: 8}
	acme := tenant.TenantBounds(mongreldb.Text("acme"))
	low, high, _ := acme.SplitAt(append(mongreldb.Encode(mongreldb.Text("acme")), 0, 0, 0, 0, 0, 0, 0, 4))

	spread := mongrel(tenant)
	spread.Spread = []string{"k1"}
	slots, isolated, stale := outcome{rule: spread, record: record}, spread, spread
	isolated.Tablets = mongreldb.Tablets{{ID: 10, Bounds: low}, {ID: 11, Bounds: high}, {ID: 12}}
	stale.Tablets = isolated.Tablets[:2]
	tablets := outcome{rule: isolated, record: record}
	for row := range rows {
		name := tenants.Column(0).(*array.String).Value(row)
		hash := fnv.New64a()
		hash.Write(mongreldb.Encode(mongreldb.Text(name), mongreldb.Int(int64(row))))
		slot := scheme.Label(hash.Sum64() % 8)
		slots.labels = append(slots.labels, slot)
		tablets.labels = append(tablets.labels, map[bool]scheme.Label{true: 10 + slot/4, false: 12}[name == "acme"])
	}
	if used := slices.Compact(slices.Sorted(slices.Values(tablets.labels))); len(used) != 3 {
		t.Fatalf("only the tablets %v have rows", used)
	}
	missed := fmt.Errorf(`key column "k0": %w`, scheme.ErrNoTablet)
	wantOutcomes(t, []outcome{slots, tablets, {rule: stale, record: record, faulty: []int{1}, cause: missed}})
}
