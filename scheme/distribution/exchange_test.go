package distribution_test

import (
	"errors"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/scheme"
	dist "github.com/cleave-go/cleave/scheme/distribution"
	"github.com/cleave-go/cleave/scheme/placement"
)

var schema = arrow.NewSchema([]arrow.Field{
	{Name: "id", Type: arrow.PrimitiveTypes.Int64},
	{Name: "b", Type: arrow.PrimitiveTypes.Int32},
	{Name: "a", Type: arrow.PrimitiveTypes.Int32},
}, nil)

// The CRC of the int32 values (114, 514) is 584734049, which is vnode 97 of 256. A serial's vnode is its bits 12 to 21.
func TestExchanges(t *testing.T) {
	mapping, err := placement.Expand([]uint32{96, 97, 255},
		[]placement.Worker{1<<32 | 5, 2 << 32, 1 << 32})
	if err != nil {
		t.Fatal(err)
	}
	to := dist.Target{Outputs: 1000, Mapping: mapping, Serial: []int{0}}
	pair, serial := []any{114, 514}, []any{96 << 12}
	for i, c := range []struct {
		exchange func(*arrow.Schema, dist.Target) (dist.Exchange, error)
		outputs  int
		key      []any // nil if every output gets every row
		want     scheme.Label
	}{
		{dist.Single().BatchExchange, 1, nil, 0},
		{dist.Single().StreamExchange, 1, nil, 0},
		{dist.SomeShard().BatchExchange, 1, nil, 0},
		{dist.Broadcast().BatchExchange, 1000, nil, 0},
		{dist.Broadcast().StreamExchange, 1000, nil, 0},
		{dist.HashShard(2, 1).BatchExchange, 1000, pair, 49},
		{dist.HashShard(0).BatchExchange, 1000, []any{514<<32 | 114}, 49},
		{dist.HashShard(2, 1).StreamExchange, 3, pair, 2},
		{dist.HashShard(0).StreamExchange, 3, serial, 1},
		{dist.UpstreamHashShard(7, 2, 1).BatchExchange, 3, pair, 2},
		{dist.UpstreamHashShard(7, 0).BatchExchange, 3, []any{98 << 12}, 0},
	} {
		e, err := c.exchange(schema, to)
		if err != nil || e.Outputs != c.outputs || (e.Scheme == nil) != (c.key == nil) {
			t.Fatalf("case %d: %+v, %v", i, e, err)
		}
		if c.key == nil {
			continue
		}
		plan, _ := e.Scheme.Bind(schema)
		if got, err := plan.Locate(c.key...); err != nil || got != c.want {
			t.Errorf("case %d: output %d, %v; want %d", i, got, err, c.want)
		}
	}
}

func TestImpossibleExchanges(t *testing.T) {
	failure := func(_ dist.Exchange, err error) error { return err }
	two := dist.Target{Outputs: 2}
	for i, err := range []error{
		failure(dist.SomeShard().StreamExchange(schema, two)),
		failure(dist.UpstreamHashShard(1, 0).StreamExchange(schema, two)),
		failure(dist.UpstreamHashShard(1, 0).BatchExchange(schema, two)),
		failure(dist.HashShard(3).BatchExchange(schema, two)),
		failure(dist.HashShard(0).BatchExchange(nil, two)),
		failure(dist.Broadcast().BatchExchange(schema, dist.Target{})),
	} {
		if !errors.Is(err, dist.ErrInvalid) {
			t.Errorf("case %d: %v", i, err)
		}
	}
	if _, err := dist.HashShard().BatchExchange(schema, two); !errors.Is(err, scheme.ErrInvalid) {
		t.Errorf("no keys: %v", err)
	}
}
