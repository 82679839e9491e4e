package scheme

import (
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme/placement"
)

// Mapped gives each partition of a scheme to a worker in the same pass, so that a batch is moved once, straight into
// one piece for each worker. A row's id is the index of its worker in [placement.Mapping.Workers], and its label is
// that worker. The mapping is over the scheme's ids: they count from 0, and include a partition for nulls.
type Mapped struct {
	Scheme  Scheme
	Mapping placement.Mapping
}

// Bind implements [Scheme].
func (m Mapped) Bind(schema *arrow.Schema) (*Plan, error) { return bind(m, schema) }

// MarshalJSON implements [Scheme].
func (m Mapped) MarshalJSON() ([]byte, error) {
	return marshal(m, mappedDocument{unmappedDocument{m.Scheme}, m.Mapping})
}

// UnmarshalJSON is [Parse] for JSON that must hold a Mapped.
func (m *Mapped) UnmarshalJSON(data []byte) error { return unmarshal(data, m) }

var mappedTwice = refusals{Mapped{}.kind(): fmt.Errorf("%w: the scheme is already mapped; give it one mapping", ErrInvalid)}

func init() { register[mappedDocument](Mapped{}) }

func (Mapped) kind() string { return "mapped" }

func (m Mapped) validate() error {
	switch workers := m.Mapping.Workers(); {
	case m.Scheme == nil || len(workers) == 0:
		return fmt.Errorf(`%w: a mapped scheme needs both a "scheme" and a "mapping"`, ErrInvalid)
	case slices.Max(workers) > math.MaxInt64:
		return fmt.Errorf("%w: a worker's number must be below 2^63", ErrLimit)
	}
	return validateWithin(m.Scheme, mappedTwice)
}

func (m Mapped) plan(schema *arrow.Schema) (*routing.Plan, error) {
	bound, err := m.Scheme.Bind(schema)
	if err != nil {
		return nil, err
	}
	plan := routing.Of(bound)
	switch {
	case plan.Sparse():
		return nil, fmt.Errorf("%w: time slots and values have no fixed number, and so cannot be mapped", ErrInvalid)
	case plan.Partitions != m.Mapping.Partitions():
		hint := ""
		if plan.Label(plan.Partitions-1, nil) == routing.NullLabel {
			hint = ", one of them for nulls"
		}
		return nil, fmt.Errorf("%w: the mapping has %d partitions, but the scheme has %d%s",
			ErrInvalid, m.Mapping.Partitions(), plan.Partitions, hint)
	}
	var labels []int64
	for _, worker := range m.Mapping.Workers() {
		labels = append(labels, int64(worker))
	}
	return plan.WithOwners(m.Mapping.Outputs(), labels), nil
}

type mappedDocument struct {
	Inner   unmappedDocument  `json:"scheme"`
	Mapping placement.Mapping `json:"mapping"`
}

func (d mappedDocument) scheme() (Scheme, error) { return Mapped{d.Inner.Scheme, d.Mapping}, nil }

type unmappedDocument struct{ Scheme }

func (d *unmappedDocument) UnmarshalJSON(data []byte) (err error) {
	d.Scheme, err = decode(data, mappedTwice)
	return err
}
