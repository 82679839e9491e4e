package shuffle

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/strictjson"
	"github.com/cleave-go/cleave/scheme"
)

// Inherit is the kind of a [Layout.Local] that is the same as [Layout.InterRank].
const Inherit = "inherit"

// The other kinds of spec.
const (
	unknown = ""
	hashed  = "hash"
	ordered = "order"
	keyed   = "keyed"
)

// A Spec describes a stream's partitioning at one level.
type Spec struct {
	// Kind is "hash", "order", [Inherit], or "" if nothing is known, as in rapidsmpf. It is "keyed" for any other rule
	// by keys, which only the fingerprint describes. Each batch of such a stream lies within one partition.
	Kind string `json:"kind,omitempty"`
	// Columns is the schema index of each key.
	Columns []int `json:"columns,omitempty"`
	// Modulus is the partition count of a hash. Each batch of such a stream lies within one partition.
	Modulus int `json:"modulus,omitempty"`
	// Order is the boundaries of an order. Only if it is strict does each batch lie within one partition.
	Order *scheme.Range `json:"order,omitempty"`
	// Fingerprint is that of the plan that placed the rows. Without it the spec proves nothing.
	Fingerprint string `json:"fingerprint,omitempty"`
}

// A Layout describes how a stream is partitioned, as does the channel metadata of rapidsmpf, NVIDIA's library for
// shuffles among GPUs. The zero value claims nothing.
type Layout struct {
	InterRank Spec `json:"inter_rank"` // across processes
	Local     Spec `json:"local"`      // across the batches of one
	// Owners identifies the rule by which partitions went to ranks. Without it, nothing is known of where a key is.
	Owners string `json:"owners,omitempty"`
	// LocalCount estimates this rank's batches.
	LocalCount uint64 `json:"local_count"`
	// Duplicated says that every rank has the same rows.
	Duplicated bool `json:"duplicated"`
}

// specOf claims nothing for a plan that has no fingerprint, since the rows' keys then do not say where they are. Nor
// does it for a key within a struct, which its columns could not tell from another field of that.
func specOf(s scheme.Scheme, plan *scheme.Plan) Spec {
	spec := Spec{Kind: keyed, Columns: plan.Columns(), Fingerprint: plan.Fingerprint()}
	if spec.Fingerprint == "" || routing.Of(plan).ReadsFields() {
		return Spec{}
	}
	switch s := declared(s).(type) {
	case scheme.Hash:
		spec.Kind, spec.Modulus = hashed, s.Partitions
	case scheme.Range:
		s.Strict = true
		spec.Kind, spec.Order = ordered, &s
	}
	return spec
}

// Layout describes the stage's pieces once each has reached the rank that owns its partition.
func (s *Stage) Layout() Layout {
	spec := s.spec
	spec.Columns = slices.Clone(spec.Columns)
	if spec.Order != nil {
		spec.Order = new(*spec.Order)
	}
	return Layout{
		InterRank:  spec,
		Local:      Spec{Kind: Inherit},
		Owners:     s.options.owners(),
		LocalCount: uint64(max(1, s.Plan().Partitions/s.options.Ranks)),
		Duplicated: s.broadcasts && s.Plan().Partitions > 1,
	}
}

func (o Options) owners() string {
	if o.Owners.Partitions() == 0 {
		return fmt.Sprint("round-robin over ", o.Ranks)
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(fmt.Sprint(o.Owners.Compress()))))
}

// passes reports whether the stage would hand on the batches of a stream as they are. It does so only if the layout
// proves that each lies within one of the stage's own partitions, by the same keys.
func (s *Stage) passes(in Layout) bool {
	return in.local().alignedWith(s.spec) && slices.Equal(in.local().Columns, s.spec.Columns)
}

// CoPartitionedWith reports whether equal keys of two streams are sure to be on the same rank and in the same
// partition, so that the streams can be joined on those keys without a shuffle.
func (l Layout) CoPartitionedWith(other Layout) bool {
	sameKeys := func(l Layout) bool { return slices.Equal(l.InterRank.Columns, l.local().Columns) }
	return l.InterRank.alignedWith(other.InterRank) && l.local().alignedWith(other.local()) &&
		sameKeys(l) && sameKeys(other) && !l.Duplicated && !other.Duplicated && l.Owners != "" && l.Owners == other.Owners
}

func (l Layout) local() Spec {
	if l.Local.Kind == Inherit {
		return l.InterRank
	}
	return l.Local
}

func (s Spec) alignedWith(other Spec) bool {
	return s.proves() && other.proves() && s.Kind == other.Kind && s.Modulus == other.Modulus &&
		s.Fingerprint == other.Fingerprint
}

func (s Spec) proves() bool {
	strict := s.Kind == hashed || s.Kind == keyed || s.Kind == ordered && s.Order != nil && s.Order.Strict
	return strict && s.Fingerprint != ""
}

const layoutVersion = 1

type layoutDocument struct {
	Version int `json:"version"`
	layoutFields
}

// layoutFields is a Layout without its methods.
type layoutFields Layout

// MarshalJSON writes the layout with a version.
func (l Layout) MarshalJSON() ([]byte, error) {
	return json.Marshal(layoutDocument{layoutVersion, layoutFields(l)})
}

// UnmarshalJSON refuses another version, an unknown field and an unknown kind.
func (l *Layout) UnmarshalJSON(data []byte) error {
	var d layoutDocument
	if err := strictjson.Unmarshal(data, &d); err != nil {
		return fmt.Errorf("%w: %w", ErrLayout, err)
	}
	if d.Version != layoutVersion {
		return fmt.Errorf("%w: it has version %d, but this release reads %d", ErrLayout, d.Version, layoutVersion)
	}
	for _, kind := range []string{d.InterRank.Kind, d.Local.Kind} {
		if !slices.Contains([]string{unknown, Inherit, hashed, ordered, keyed}, kind) {
			return fmt.Errorf("%w: unknown kind %q", ErrLayout, kind)
		}
	}
	*l = Layout(d.layoutFields)
	return nil
}
