// Package routing is what the backends execute: a scheme, bound to a schema, as plain data.
//
// A [Plan] is a list of terms, each of which turns keys into a number. Every rule is also written here as row-at-a-time
// Go. That is its definition, against which the vector and CUDA code is tested.
package routing

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/scalar"
)

// Limits on a plan.
const (
	MaxPartitions = 1<<32 - 1
	MaxKeys       = 256
	MaxDepth      = 64 // of the types within a key
)

// Package scheme exports these, and says what they mark.
var (
	ErrInvalid = errors.New("invalid scheme")
	ErrLimit   = errors.New("limit exceeded")
	ErrColumn  = errors.New("cannot find the key column")
	ErrValue   = errors.New("cannot place the key")
)

// NullLabel is the label of a partition that holds only nulls.
const NullLabel = math.MinInt64

// A Plan says which partition each row is in. The backends trust it, so it must not be changed.
type Plan struct {
	Terms      []*Term
	Partitions int // every id is below it; 0 if the plan is sparse
	// Hashed says that the plan is sparse, and that a label is the hash of a partition's tuple: see [LabelOf].
	Hashed bool

	// The rest is for several terms: see [Compose].
	Radixes []int64 // of each term's digit
	Mapping *Table  // if not nil, its owners turn the combined number into the id
	workers []int64 // the label of each id, if there is a mapping
}

// A Handle lets scheme.Plan, which embeds it, carry a plan without showing it.
type Handle struct{ plan *Plan }

// Handle returns one for p.
func (p *Plan) Handle() Handle { return Handle{p} }

func (h Handle) open() *Plan { return h.plan }

// Of returns the plan within a scheme.Plan.
func Of(public interface{ open() *Plan }) *Plan { return public.open() }

// Sparse reports whether the plan has no fixed number of partitions. Each routed batch then has a table of the labels
// that it holds, its slots, which its ids index.
func (p *Plan) Sparse() bool { return p.Partitions == 0 }

// CompareLabels is the order of labels, and so of a batch's slots: ascending, with [NullLabel] last.
func CompareLabels[T ~int64](a, b T) int { return cmp.Compare(a-1, b-1) } // NullLabel-1 overflows to the greatest

// ByPosition reports whether a row's partition depends on where the row stands.
func (p *Plan) ByPosition() bool {
	return p.Spreads() || slices.ContainsFunc(p.Terms, func(t *Term) bool { return t.Kind == ByPosition && !t.Constant })
}

// Owners returns the id of each combined number, or nil if each is its own.
func (p *Plan) Owners() []uint32 { return p.Mapping.owners() }

// WithOwners returns the plan that gives p's id i the id owners[i]. There is a label for each new id.
func (p *Plan) WithOwners(owners []uint32, labels []int64) *Plan {
	if len(p.Terms) == 1 {
		mapped := p.Terms[0].WithOwners(owners, labels)
		mapped.Name, mapped.Result = workerName, nil
		return mapped.Plan()
	}
	mapped := *p
	mapped.Partitions, mapped.Mapping, mapped.workers = len(labels), p.Mapping.withOwners(owners), labels
	return &mapped
}

// Tables returns those that a device needs in order to run the plan.
func (p *Plan) Tables() []*Table {
	tables := []*Table{p.Mapping}
	for _, t := range p.Terms {
		tables = append(tables, t.Table)
		if t.Hot != nil {
			tables = append(tables, t.Hot.Table)
		}
	}
	return slices.DeleteFunc(tables, func(t *Table) bool { return t == nil })
}

// Columns returns the schema index of each key column, term by term.
func (p *Plan) Columns() []int {
	var columns []int
	for _, t := range p.Terms {
		for _, key := range t.inputs() {
			columns = append(columns, key.Column)
		}
	}
	return columns
}

// Paths returns the [Key.Path] within each of [Plan.Columns].
func (p *Plan) Paths() (paths [][]int) {
	for _, t := range p.Terms {
		for _, key := range t.inputs() {
			paths = append(paths, key.Path)
		}
	}
	return paths
}

// ReadsFields reports whether any key is a field within a struct.
func (p *Plan) ReadsFields() bool { return len(slices.Concat(p.Paths()...)) > 0 }

// clone returns a copy whose terms can be changed.
func (p *Plan) clone() *Plan {
	copied := *p
	copied.Terms = make([]*Term, len(p.Terms))
	for i, t := range p.Terms {
		copied.Terms[i] = t.clone()
	}
	return &copied
}

// KeysOnly returns the plan for batches that hold just the columns that [Plan.Columns] lists.
func (p *Plan) KeysOnly() *Plan {
	narrowed := p.clone()
	next := 0
	for _, t := range narrowed.Terms {
		t.readFrom(next)
		next += len(t.inputs())
	}
	return narrowed
}

// StartingAt returns the plan for a batch whose row 0 is row first of its stream.
func (p *Plan) StartingAt(first uint64) *Plan {
	if !p.ByPosition() {
		return p
	}
	shifted := p.clone()
	for _, t := range shifted.Terms {
		t.Position = first
		if t.Kind == ByPosition {
			t.First = uint32(first % uint64(t.Buckets))
		}
	}
	return shifted
}

// Accepts reports an error unless schema has the plan's keys where it had them when it was bound. The other columns
// play no part in placing a row, and may differ.
func (p *Plan) Accepts(schema *arrow.Schema) error {
	for _, t := range p.Terms {
		if err := t.accepts(schema); err != nil {
			return err
		}
	}
	return nil
}

// Label returns the label of an id. Slots is the batch's table, and is read only if the plan is sparse.
func (p *Plan) Label(id int, slots []int64) int64 {
	switch {
	case p.Sparse():
		return slots[id]
	case len(p.Terms) == 1:
		return p.Terms[0].label(id)
	case p.workers != nil:
		return p.workers[id]
	default:
		return int64(id)
	}
}

// Route returns the id of one key, given a value for each of [Plan.Columns].
func (p *Plan) Route(values ...any) (uint32, error) {
	if p.Sparse() {
		return 0, fmt.Errorf("%w: a slot has an id only within a batch; Locate gives its label", ErrInvalid)
	}
	id, err := p.number(values)
	return uint32(id), err
}

// Locate returns the label of one key, for any plan.
func (p *Plan) Locate(values ...any) (int64, error) {
	if p.Hashed {
		tuple, err := p.tupleOf(values)
		if err != nil {
			return 0, err
		}
		return LabelOf(tuple), nil
	}
	number, err := p.number(values)
	if err != nil || p.Sparse() {
		return number, err
	}
	return p.Label(int(number), nil), nil
}

// CheckCount reports an error unless there is a value for each of [Plan.Columns].
func (p *Plan) CheckCount(values []any) error {
	keys := 0
	for _, t := range p.Terms {
		keys += len(t.inputs())
	}
	if len(values) != keys {
		return fmt.Errorf("%w: %d values for %d key columns", scalar.ErrType, len(values), keys)
	}
	return nil
}

// number returns the id of one key at row 0, or its label if the plan is sparse.
func (p *Plan) number(values []any) (combined int64, _ error) {
	if err := p.CheckCount(values); err != nil {
		return 0, err
	}
	if len(p.Terms) == 1 {
		return p.Terms[0].number(values)
	}
	for k, t := range p.Terms {
		n := len(t.inputs())
		number, err := t.number(values[:n])
		if err != nil {
			return 0, err
		}
		combined = p.WithDigit(combined, k, number)
		values = values[n:]
	}
	if owners := p.Owners(); owners != nil {
		return int64(owners[combined]), nil
	}
	return combined, nil
}
