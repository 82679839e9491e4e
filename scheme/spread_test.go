package scheme_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
)

// spreadOfSeven gives the key 7 two partitions, and the key 8 one that is not its own.
func spreadOfSeven(h scheme.Hash) scheme.Spread {
	plan := must(h.Bind(schemaOf(arrow.PrimitiveTypes.Int64)))
	other := (int(must(plan.Route(8))) + 1) % h.Partitions
	return scheme.Spread{Hash: h, Hot: []scheme.HotKey{
		{Key: "a=7", Hash: must(plan.Hash(7)), Partitions: []int{3, 1}}, {Hash: must(plan.Hash(8)), Partitions: []int{other}},
	}}
}

func TestInvalidHotKeys(t *testing.T) {
	hot := func(keys ...scheme.HotKey) scheme.Spread { return scheme.Spread{Hash: like("", 4), Hot: keys} }
	over := func(partitions ...int) scheme.HotKey { return scheme.HotKey{Partitions: partitions} }
	for _, c := range []struct {
		scheme scheme.Scheme
		kind   error
		words  string
	}{
		{hot(over()), scheme.ErrInvalid, "hot key 0 has no partitions"},
		{hot(over(4)), scheme.ErrInvalid, "outside 0 to 3"},
		{hot(over(0, -1)), scheme.ErrInvalid, "outside 0 to 3"},
		{hot(over(1, 2, 1)), scheme.ErrInvalid, "twice"},
		{hot(over(1), over(2)), scheme.ErrInvalid, "the same hash"},
		{hot(make([]scheme.HotKey, 4097)...), scheme.ErrLimit, "4097 hot keys"},
		{scheme.Spread{}, scheme.ErrInvalid, "no key columns"},
		{scheme.Spread{Hash: like("", 1<<24+1)}, scheme.ErrLimit, "with hot keys"},
		{scheme.Spread{Hash: with(like(scheme.RisingWave, 4), func(h *scheme.Hash) { h.Serial = true })}, scheme.ErrInvalid, "serial"},
		{scheme.Replicate{Hash: like("", 4)}, scheme.ErrInvalid, "the join is"},
		{scheme.Composed{hot()}, scheme.ErrInvalid, "cannot be composed"},
		{scheme.Composed{like("", 2), must(hot().Counterpart(scheme.LeftJoin))}, scheme.ErrInvalid, "cannot be composed"},
	} {
		wantError(t, c.words, scheme.Validate(c.scheme), c.kind, c.words)
	}
}

func TestJoinsThatReplicationMakesWrongAreRefused(t *testing.T) {
	spread := spreadOfSeven(like("", 4))
	text := string(must(must(spread.Counterpart(scheme.InnerJoin)).MarshalJSON()))
	for join, right := range map[scheme.Join]bool{
		"inner": true, "left": true, "semi": true, "anti": true, "right": false, "full": false, "right-semi": false, "": false,
	} {
		_, direct := spread.Counterpart(join)
		_, parsed := scheme.Parse([]byte(strings.Replace(text, "inner", string(join), 1)))
		if (direct == nil) != right || (parsed == nil) != right {
			t.Errorf("%q: %v; from JSON, %v", join, direct, parsed)
		}
	}
	_, err := spread.Counterpart(scheme.InnerJoin, "x", "y")
	wantError(t, "two keys", err, scheme.ErrInvalid, "the other 2")
}

func TestHotKeysSurviveJSON(t *testing.T) {
	spread := spreadOfSeven(like(scheme.Spark, 4))
	spread.Hash.Precisions = map[string]int{"a": 9}
	replicate := must(spread.Counterpart(scheme.LeftJoin, "z"))
	if want := (scheme.Hash{Keys: []string{"z"}, Partitions: 4, Like: scheme.Spark, Precisions: map[string]int{"z": 9}}); !reflect.DeepEqual(replicate.Hash, want) {
		t.Errorf("the other side's hash is %+v", replicate.Hash)
	}
	for _, s := range []scheme.Scheme{spread, replicate, scheme.Spread{Hash: like("", 1)}} {
		if got := throughJSON(s); !reflect.DeepEqual(got, s) {
			t.Errorf("%+v comes back as %+v", s, got)
		}
	}
}

func TestSingleKeysUnderHotSchemes(t *testing.T) {
	schema, spread := schemaOf(arrow.PrimitiveTypes.Int64), spreadOfSeven(like(scheme.Picodata, 4))
	plain := must(spread.Hash.Bind(schema))
	for _, s := range []scheme.Scheme{spread, must(spread.Counterpart(scheme.InnerJoin))} {
		plan := must(s.Bind(schema))
		_, err := plan.Locate(7)
		wantError(t, s, err, scheme.ErrValue, "LocateAll")
		got := []any{must(plan.LocateAll(7)), must(plan.Route(8)), must(plan.LocateAll(9))}
		want := []any{[]scheme.Label{2, 4}, uint32(spread.Hot[1].Partitions[0]), []scheme.Label{must(plain.Locate(9))}}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%T: got %v, want %v", s, got, want)
		}
		if got := must(must(onto(s, 5, 6, 5, 6).Bind(schema)).Locate(7)); got != 6 {
			t.Errorf("%T: a key whose partitions one worker has goes to %v", s, got)
		}
	}
	_, err := must(over(arrow.PrimitiveTypes.Int64, 1).Bind(schema)).Hash(1)
	wantError(t, "a range", err, scheme.ErrInvalid, "not a hash")
}

func TestOnlyCounterpartsComplementEachOther(t *testing.T) {
	wide, narrow := arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Int32
	bind := func(s scheme.Scheme, key arrow.DataType) *scheme.Plan { return must(s.Bind(schemaOf(key, key))) }
	counterpart := func(s scheme.Spread, keys ...string) scheme.Replicate {
		return must(s.Counterpart(scheme.LeftJoin, keys...))
	}
	spread, spark, iceberg := spreadOfSeven(like("", 4)), spreadOfSeven(like(scheme.Spark, 4)), spreadOfSeven(like(scheme.Iceberg, 4))
	left, right := bind(spread, wide), counterpart(spread)
	changed := func(change func(*scheme.Replicate)) *scheme.Plan { return bind(with(right, change), wide) }
	mapped := bind(onto(spread, 0, 1, 0, 1), wide)
	for name, c := range map[string]struct {
		a, b *scheme.Plan
		want bool
	}{
		"the counterpart":       {left, bind(right, wide), true},
		"another name and type": {left, bind(counterpart(spread, "b"), narrow), true},
		"another order":         {left, changed(func(r *scheme.Replicate) { r.Hot = []scheme.HotKey{r.Hot[1], r.Hot[0]} }), true},
		"iceberg's integers":    {bind(iceberg, wide), bind(counterpart(iceberg), narrow), true},
		"one mapping":           {mapped, bind(onto(right, 0, 1, 0, 1), wide), true},
		"itself":                {left, left, false},
		"two replicas":          {bind(right, wide), bind(right, wide), false},
		"the plain hash":        {left, bind(spread.Hash, wide), false},
		"text":                  {left, bind(right, arrow.BinaryTypes.String), false},
		"spark's integers":      {bind(spark, wide), bind(counterpart(spark), narrow), false},
		"another seed":          {left, changed(func(r *scheme.Replicate) { r.Hash.Seed++ }), false},
		"another count":         {left, changed(func(r *scheme.Replicate) { r.Hash.Partitions++ }), false},
		"more keys":             {left, changed(func(r *scheme.Replicate) { r.Hash.Keys = []string{"a", "b"} }), false},
		"fewer hot keys":        {left, changed(func(r *scheme.Replicate) { r.Hot = r.Hot[:1] }), false},
		"other partitions": {left, changed(func(r *scheme.Replicate) {
			r.Hot = []scheme.HotKey{{Hash: r.Hot[0].Hash, Partitions: []int{1, 2}}, r.Hot[1]}
		}), false},
		"another mapping": {mapped, bind(onto(right, 0, 1, 1, 0), wide), false},
		"other workers":   {mapped, bind(onto(right, 0, 2, 0, 2), wide), false},
		"no mapping":      {mapped, bind(right, wide), false},
	} {
		if c.a.Complements(c.b) != c.want || c.b.Complements(c.a) != c.want {
			t.Errorf("%s: want %v", name, c.want)
		}
		if c.a.Fingerprint() != "" || c.a.CoPartitionedWith(c.b) || c.a.Meets(c.b) || c.b.Meets(c.a) {
			t.Errorf("%s: a plan with hot keys passes for one that gives each key a partition", name)
		}
	}
}

func TestDigestsTellAllPlansApart(t *testing.T) {
	schema, spread := schemaOf(arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Int64), spreadOfSeven(like("", 4))
	met := map[[16]byte]scheme.Scheme{}
	for _, s := range []scheme.Scheme{
		spread.Hash,
		scheme.Hash{Keys: []string{"b"}, Partitions: 4},
		scheme.RoundRobin{Partitions: 4},
		scheme.RoundRobin{Partitions: 5},
		scheme.Composed{spread.Hash, scheme.RoundRobin{Partitions: 4}},
		spread, must(spread.Counterpart(scheme.InnerJoin)),
		scheme.Spread{Hash: spread.Hash, Hot: spread.Hot[:1]},
		onto(spread, 0, 1, 0, 1), onto(spread, 0, 1, 1, 0),
		scheme.Spread{Hash: spread.Hash, Hot: []scheme.HotKey{{Hash: spread.Hot[0].Hash, Partitions: []int{1, 2}}}},
	} {
		plan := routing.Of(must(s.Bind(schema)))
		if other, again := met[plan.Digest()]; again {
			t.Errorf("%+v and %+v have one digest", s, other)
		}
		if met[plan.Digest()] = s; routing.Of(must(throughJSON(s).Bind(schema))).StartingAt(3).Digest() != plan.Digest() {
			t.Errorf("%+v has two digests", s)
		}
	}
}
