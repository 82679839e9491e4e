package scheme

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
)

// A Join is a kind of join, with the spread side on its left and the replicated side on its right.
type Join string

// The joins. Those that give a row of the right side when it has no match, or once for all its matches, would give it
// once in each partition, and are refused. For a right join, spread its right side, and call it a [LeftJoin].
const (
	InnerJoin Join = "inner"
	LeftJoin  Join = "left"
	SemiJoin  Join = "semi"  // the left rows that have a match
	AntiJoin  Join = "anti"  // those that have none
	RightJoin Join = "right" // refused
	FullJoin  Join = "full"  // refused
)

var replicable = []Join{InnerJoin, LeftJoin, SemiJoin, AntiJoin}

// Replicate is the counterpart of a [Spread]: it sends each row of a hot key to all of that key's partitions, and leaves
// every other key where the hash puts it. Get one from [Spread.Counterpart].
//
// Its results have more rows than its input, so the calls that give one id a row refuse it. Its plan has no fingerprint.
type Replicate struct {
	Hash Hash
	Hot  []HotKey
	Join Join // which it is for
}

// Counterpart returns the scheme for the other side of a join, given the names of its keys if they differ. It fails if
// replication would make the join wrong: use s.Hash for both sides then.
//
// The two sides must have key types that the hash treats alike, which [Plan.Complements] checks.
func (s Spread) Counterpart(join Join, keys ...string) (Replicate, error) {
	r := Replicate{s.Hash, s.Hot, join}
	if len(keys) > 0 {
		if len(keys) != len(s.Hash.Keys) {
			return Replicate{}, fmt.Errorf("%w: one side has %d key columns, and the other %d", ErrInvalid, len(s.Hash.Keys), len(keys))
		}
		r.Hash.Keys = slices.Clone(keys)
		r.Hash.Precisions = renamed(s.Hash.Precisions, s.Hash.Keys, keys)
		r.Hash.Picodata.OffsetMinutes = renamed(s.Hash.Picodata.OffsetMinutes, s.Hash.Keys, keys)
	}
	if err := cmp.Or(s.validate(), r.validate()); err != nil {
		return Replicate{}, err
	}
	return r, nil
}

// renamed returns an option that goes by column under the keys' new names.
func renamed(option map[string]int, from, to []string) map[string]int {
	if option == nil {
		return nil
	}
	moved := map[string]int{}
	for k, name := range from {
		if value, given := option[name]; given {
			moved[to[k]] = value
		}
	}
	return moved
}

// Bind implements [Scheme].
func (r Replicate) Bind(schema *arrow.Schema) (*Plan, error) { return bind(r, schema) }

// MarshalJSON implements [Scheme].
func (r Replicate) MarshalJSON() ([]byte, error) {
	return marshal(r, replicateDocument{r.Join, hashDocument(r.Hash), r.Hot})
}

// UnmarshalJSON is [Parse] for JSON that must hold a Replicate.
func (r *Replicate) UnmarshalJSON(data []byte) error { return unmarshal(data, r) }

func init() { register[replicateDocument](Replicate{}) }

func (Replicate) kind() string { return "replicate" }

func (r Replicate) validate() error {
	if !slices.Contains(replicable, r.Join) {
		return fmt.Errorf("%w: the join is %q, but with its right side replicated only %q come out right; use the plain hash on both sides",
			ErrInvalid, r.Join, replicable)
	}
	return Spread{r.Hash, r.Hot}.validate()
}

func (r Replicate) plan(schema *arrow.Schema) (*routing.Plan, error) {
	return Spread{r.Hash, r.Hot}.hotPlan(schema, true)
}

type replicateDocument struct {
	Join Join         `json:"join"`
	Hash hashDocument `json:"hash"`
	Hot  []HotKey     `json:"hot,omitempty"`
}

func (d replicateDocument) scheme() (Scheme, error) {
	return Replicate{Hash(d.Hash), d.Hot, d.Join}, nil
}
