package scheme

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/routing"
)

// A HotKey is a key that is given partitions other than its hash's. It is known by its hash, so it serves for columns of any
// name and of any type that is hashed alike. Another key that has the same hash goes with it, on both sides of a join.
type HotKey struct {
	// Key spells the key for people, such as `city="Oslo"`. It plays no part in placing a row.
	Key string `json:"key,omitempty"`
	// Hash is what [Plan.Hash] gives for the key.
	Hash uint32 `json:"hash"`
	// Partitions has their ids, which count from 0. None is the partition that a system keeps for nulls.
	Partitions []int `json:"partitions"`
}

// Spread is a [Hash] that deals the rows of each hot key out evenly among that key's partitions, and leaves every other
// key where it was. It is for the skewed side of a join, whose other side goes by [Spread.Counterpart]. A
// shuffle.Sampler finds the hot keys.
//
// A hot key's rows do not meet each other, so the result is not fit for a group-by, and its plan has no fingerprint.
// Which partition one gets depends on its position in its stream: see cleave.StartingAt.
type Spread struct {
	Hash Hash
	Hot  []HotKey // at most 4,096
}

// Bind implements [Scheme].
func (s Spread) Bind(schema *arrow.Schema) (*Plan, error) { return bind(s, schema) }

// MarshalJSON implements [Scheme].
func (s Spread) MarshalJSON() ([]byte, error) {
	return marshal(s, spreadDocument{hashDocument(s.Hash), s.Hot})
}

// UnmarshalJSON is [Parse] for JSON that must hold a Spread.
func (s *Spread) UnmarshalJSON(data []byte) error { return unmarshal(data, s) }

func init() { register[spreadDocument](Spread{}) }

func (Spread) kind() string { return "spread" }

func (s Spread) validate() error {
	if err := s.Hash.validate(); err != nil {
		return err
	}
	switch {
	case s.Hash.Serial:
		return fmt.Errorf("%w: a serial has no hash by which to know a hot key", ErrInvalid)
	case s.Hash.Partitions > layout.MaxPartitions:
		return fmt.Errorf("%w: %d partitions; with hot keys the most is %d", ErrLimit, s.Hash.Partitions, layout.MaxPartitions)
	case len(s.Hot) > routing.MaxHotKeys:
		return fmt.Errorf("%w: %d hot keys; the most is %d", ErrLimit, len(s.Hot), routing.MaxHotKeys)
	}
	places, met := 0, map[uint32]int{}
	for i, key := range s.Hot {
		if first, again := met[key.Hash]; again {
			return fmt.Errorf("%w: hot keys %d and %d have the same hash", ErrInvalid, first, i)
		}
		met[key.Hash], places = i, places+len(key.Partitions)
		if places > layout.MaxPartitions {
			return fmt.Errorf("%w: the hot keys list more than %d partitions in all", ErrLimit, layout.MaxPartitions)
		}
		if err := key.validate(s.Hash.Partitions); err != nil {
			return fmt.Errorf("%w: hot key %d %w", ErrInvalid, i, err)
		}
	}
	return nil
}

func (k HotKey) validate(partitions int) error {
	switch ids := slices.Sorted(slices.Values(k.Partitions)); {
	case len(ids) == 0:
		return errors.New("has no partitions")
	case ids[0] < 0 || ids[len(ids)-1] >= partitions:
		return fmt.Errorf("has a partition outside 0 to %d", partitions-1)
	case len(slices.Compact(ids)) < len(k.Partitions):
		return errors.New("lists a partition twice")
	}
	return nil
}

func (s Spread) plan(schema *arrow.Schema) (*routing.Plan, error) { return s.hotPlan(schema, false) }

func (s Spread) hotPlan(schema *arrow.Schema, replicates bool) (*routing.Plan, error) {
	plain, err := s.Hash.plan(schema)
	if err != nil {
		return nil, err
	}
	keys := make([]routing.HotKey, len(s.Hot))
	for i, key := range s.Hot {
		keys[i].Hash = key.Hash
		for _, id := range slices.Sorted(slices.Values(key.Partitions)) {
			keys[i].Buckets = append(keys[i].Buckets, uint32(id))
		}
	}
	return plain.Terms[0].WithHot(keys, replicates).Plan(), nil
}

type spreadDocument struct {
	Hash hashDocument `json:"hash"`
	Hot  []HotKey     `json:"hot,omitempty"`
}

func (d spreadDocument) scheme() (Scheme, error) { return Spread{Hash(d.Hash), d.Hot}, nil }
