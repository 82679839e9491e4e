package scheme

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/scheme/placement"
)

// Mapped gives each partition of a scheme to a worker in the same pass, so that a batch is moved once, straight into
// one piece for each worker. A row's id is the index of its worker in [placement.Mapping.Workers], and its label is
// that worker. The mapping is over the scheme's ids: they count from 0, and include a partition for nulls.
type Mapped struct {
	Scheme  Scheme
	Mapping placement.Mapping
}

// Validate implements [Scheme].
func (m Mapped) Validate() error {
	switch workers := m.Mapping.Workers(); {
	case m.Scheme == nil || len(workers) == 0:
		return fmt.Errorf("%w: a mapped scheme needs a scheme and a mapping", ErrInvalid)
	case slices.Max(workers) > math.MaxInt64:
		return fmt.Errorf("%w: a worker's number must be below 2^63", ErrLimit)
	}
	switch m.Scheme.(type) {
	case Mapped, *Mapped:
		return errMappedTwice
	default:
		return m.Scheme.Validate()
	}
}

var errMappedTwice = fmt.Errorf("%w: the scheme is already mapped; give it one mapping", ErrInvalid)

// Bind implements [Scheme].
func (m Mapped) Bind(schema *arrow.Schema) (*Plan, error) {
	if err := m.Validate(); err != nil {
		return nil, err
	}
	plan, err := m.Scheme.Bind(schema)
	switch {
	case err != nil:
		return nil, err
	case plan.Sparse():
		return nil, fmt.Errorf("%w: time slots have no fixed number, and so cannot be mapped", ErrInvalid)
	case plan.Partitions != m.Mapping.Partitions():
		hint := map[bool]string{true: ", one of them for nulls"}[plan.NullPartition]
		return nil, fmt.Errorf("%w: the mapping has %d partitions, but the scheme has %d%s",
			ErrInvalid, m.Mapping.Partitions(), plan.Partitions, hint)
	}
	var labels []Label
	for _, worker := range m.Mapping.Workers() {
		labels = append(labels, Label(worker))
	}
	return plan.withOwners(m.Mapping.Outputs(), labels), nil
}

// Owners returns the id of each bucket, or nil if each is its own.
func (p *Plan) Owners() []uint32 {
	if p.Table == nil {
		return nil
	}
	return p.Table.Owners
}

// withOwners returns the plan that gives p's id i the id owners[i]. There is a label for each new id.
func (p *Plan) withOwners(owners []uint32, labels []Label) *Plan {
	mapped, table := *p, new(Table)
	if p.Table != nil {
		*table = *p.Table
	}
	if table.Owners = slices.Clone(table.Owners); table.Owners == nil {
		table.Owners = owners
	} else {
		for bucket, id := range table.Owners {
			if id != NoOwner {
				table.Owners[bucket] = owners[id]
			}
		}
	}
	content, _ := binary.Append(slices.Clone(table.Digest[:]), binary.LittleEndian, table.Owners) // words never fail
	table.Digest = sha256.Sum256(content)
	mapped.Partitions, mapped.Table, mapped.labels = len(labels), table, labels
	return &mapped
}
