package distribution

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/scheme/placement"
)

// A Target is the receiving side of an exchange. A distribution reads only what it needs of it.
type Target struct {
	// Outputs is the number of receivers. The default is the number of the mapping's workers.
	Outputs int
	// Mapping gives each vnode (one of RisingWave's hash partitions) its owner. It is the table's mapping for an
	// [UpstreamHashShard], and the downstream one for a streaming [HashShard].
	Mapping placement.Mapping
	// Serial lists the int64 columns that RisingWave types as Serial, which Arrow cannot say.
	Serial []int
}

// An Exchange sends rows to outputs that are numbered from 0. Under a mapping, output i is its i-th worker, ascending.
type Exchange struct {
	Schema  *arrow.Schema
	Outputs int
	// Scheme labels each row with its output. It is nil if every output gets every row.
	Scheme scheme.Scheme
}

// BatchExchange returns the exchange with which a batch query brings about d. A [HashShard] there is the hash modulo
// the outputs, with no vnodes and no rule for a Serial.
func (d Distribution) BatchExchange(schema *arrow.Schema, to Target) (Exchange, error) {
	switch d.kind {
	case hashShard:
		hash, err := d.hash(schema, to.outputs())
		if err != nil {
			return Exchange{}, err
		}
		return newExchange(schema, to.outputs(), hash)
	case upstreamHashShard:
		return d.byVnode(schema, to)
	case broadcast:
		return newExchange(schema, to.outputs(), nil)
	default:
		return newExchange(schema, 1, nil)
	}
}

// StreamExchange returns the exchange with which a streaming job brings about d. No streaming exchange shuffles rows
// to a [SomeShard] or an [UpstreamHashShard].
func (d Distribution) StreamExchange(schema *arrow.Schema, to Target) (Exchange, error) {
	switch d.kind {
	case hashShard:
		return d.byVnode(schema, to)
	case single, broadcast:
		return d.BatchExchange(schema, to)
	default:
		return Exchange{}, fmt.Errorf("%w: a streaming job cannot shuffle to %v", ErrInvalid, d)
	}
}

func (t Target) outputs() int { return cmp.Or(t.Outputs, len(t.Mapping.Workers())) }

func (d Distribution) byVnode(schema *arrow.Schema, to Target) (Exchange, error) {
	var owners []placement.Worker
	for _, output := range to.Mapping.Outputs() {
		owners = append(owners, placement.Worker(output))
	}
	toOutput, err := placement.New(owners)
	if err != nil {
		return Exchange{}, fmt.Errorf("%w: %v needs a mapping of vnodes", ErrInvalid, d)
	}
	hash, err := d.hash(schema, len(owners))
	if err != nil {
		return Exchange{}, err
	}
	hash.Serial = len(d.keys) == 1 && slices.Contains(to.Serial, d.keys[0])
	return newExchange(schema, len(toOutput.Workers()), scheme.Mapped{Scheme: hash, Mapping: toOutput})
}

func (d Distribution) hash(schema *arrow.Schema, partitions int) (scheme.Hash, error) {
	hash := scheme.Hash{Like: scheme.RisingWave, Partitions: partitions}
	for _, key := range d.keys {
		if schema == nil || key < 0 || key >= schema.NumFields() {
			return hash, fmt.Errorf("%w: the schema has no column %d", ErrInvalid, key)
		}
		hash.Keys = append(hash.Keys, schema.Field(key).Name)
	}
	return hash, nil
}

// newExchange returns an exchange only if it can run.
func newExchange(schema *arrow.Schema, outputs int, s scheme.Scheme) (Exchange, error) {
	if schema == nil || outputs < 1 {
		return Exchange{}, fmt.Errorf("%w: an exchange needs a schema and at least one output", ErrInvalid)
	}
	if s != nil {
		if _, err := s.Bind(schema); err != nil {
			return Exchange{}, err
		}
	}
	return Exchange{schema, outputs, s}, nil
}
