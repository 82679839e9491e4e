package routing

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/cespare/xxhash/v2"

	"github.com/cleave-go/cleave/internal/scalar"
)

// A tuple is the values that a partition has under each term of a hashed plan, as one string. Each is a uvarint, which is
// 0 for null and otherwise 1 more than the count of the bytes that follow it. Those are [Term.AppendValue], or for any
// other kind of term its own label, in 8 bytes. Stored labels depend on this form, which never changes.

// ErrCollision is exported by package scheme, which says what it marks.
var ErrCollision = errors.New("two partitions have one label")

// AppendItem adds a value to a tuple. Nil is null.
func AppendItem(tuple, value []byte) []byte {
	if value == nil {
		return append(tuple, 0)
	}
	return append(binary.AppendUvarint(tuple, uint64(len(value))+1), value...)
}

// AppendWord adds a value of 8 bytes to a tuple.
func AppendWord(tuple []byte, word uint64) []byte {
	return binary.LittleEndian.AppendUint64(append(tuple, 8+1), word)
}

// AppendNumber adds to a tuple the id or slot that a term other than ByValue has given.
func (t *Term) AppendNumber(tuple []byte, number int64) []byte {
	if t.Kind != BySlot {
		number = t.label(int(number))
	}
	if number == NullLabel {
		return AppendItem(tuple, nil)
	}
	return AppendWord(tuple, uint64(number))
}

// AppendKey adds to a tuple what a ByValue term makes of a key, which is nil for null.
func (t *Term) AppendKey(tuple, stored []byte) []byte {
	switch {
	case stored == nil:
		return AppendItem(tuple, nil)
	case t.Keys[0].Type.IsBytes():
		return AppendItem(tuple, t.Cut(stored))
	default:
		var room [16]byte
		return AppendItem(tuple, t.AppendValue(room[:0], stored))
	}
}

// LabelOf returns the label of a tuple: the high 63 bits of its XXH64.
func LabelOf(tuple string) int64 { return int64(xxhash.Sum64String(tuple) >> 1) }

// tupleOf returns the tuple of one key, given a value for each of [Plan.Columns].
func (p *Plan) tupleOf(values []any) (string, error) {
	if err := p.CheckCount(values); err != nil {
		return "", err
	}
	var tuple []byte
	for _, t := range p.Terms {
		own := values[:len(t.inputs())]
		values = values[len(own):]
		if t.Kind == ByValue {
			row, err := rowOfValues(t.Keys, own)
			if err != nil {
				return "", err
			}
			tuple = t.AppendKey(tuple, row[0])
			continue
		}
		number, err := t.number(own)
		if err != nil {
			return "", err
		}
		tuple = t.AppendNumber(tuple, number)
	}
	return string(tuple), nil
}

// TypedKey is [Plan.Typed] for the partition of one key.
func (p *Plan) TypedKey(values ...any) ([]any, error) {
	if p.Hashed {
		tuple, err := p.tupleOf(values)
		return p.Typed(0, tuple), err
	}
	label, err := p.Locate(values...)
	if err != nil {
		return nil, err
	}
	return p.Typed(label, ""), nil
}

// Fields returns the name and type of each value of [Plan.Typed].
func (p *Plan) Fields() []arrow.Field {
	fields := []arrow.Field{}
	for _, t := range p.shown() {
		if name := t.name(); name != "" {
			fields = append(fields, arrow.Field{Name: name, Type: t.result(), Nullable: true})
		}
	}
	return fields
}

// shown returns the terms whose values describe a partition.
func (p *Plan) shown() []*Term {
	if p.Mapping != nil {
		return []*Term{{Name: workerName}}
	}
	return p.Terms
}

// Typed returns a partition's values as Go values. It reads the tuple if the plan is hashed, and otherwise the label. It
// returns nil if the tuple is not one of the plan's.
func (p *Plan) Typed(label int64, tuple string) []any {
	rest := []byte(tuple)
	for _, own := range p.Values(label) {
		rest = (&Term{Kind: BySlot}).AppendNumber(rest, own)
	}
	values := []any{}
	for _, t := range p.shown() {
		size, at := binary.Uvarint(rest)
		if at <= 0 || size > uint64(len(rest)-at+1) {
			return nil
		}
		var value any
		if rest = rest[at:]; size > 0 {
			value, rest = t.typed(rest[:size-1]), rest[size-1:]
		}
		if t.name() != "" {
			values = append(values, value)
		}
	}
	return values
}

// typed returns the Go value of one of a tuple's.
func (t *Term) typed(value []byte) any {
	result, _ := scalar.TypeOf(t.result())
	switch {
	case result.IsBytes():
	case result.Class == scalar.Float:
		double, _ := scalar.TypeOf(arrow.PrimitiveTypes.Float64)
		value, _ = result.Convert(value, double)
	case result.Width > len(value):
		sign := byte(int8(value[len(value)-1]) >> 7)
		value = slices.Concat(value, slices.Repeat([]byte{sign}, result.Width-len(value)))
	default:
		value = value[:result.Width]
	}
	return result.Value(value)
}

const workerName = "worker"

func (t *Term) result() arrow.DataType {
	if t.Result == nil {
		return arrow.PrimitiveTypes.Int64
	}
	return t.Result
}

// name returns that of the term's field, or "" if it has none.
func (t *Term) name() string {
	if t.Name != "" || t.Constant {
		return t.Name
	}
	var words []string
	for _, key := range t.inputs() {
		words = append(words, key.Name)
	}
	kind := [...]string{ByHash: "hash", ByRange: "range", ByPosition: "turn", BySlot: "slot", ByValue: "value"}[t.Kind]
	return strings.Join(append(words, kind), "_")
}

// Collision returns the error for two tuples that have one label.
func (p *Plan) Collision(a, b string) error {
	return fmt.Errorf("%w: %.100q and %.100q are both %d; to tell them apart, add any term to the scheme", ErrCollision,
		fmt.Sprint(p.Typed(0, min(a, b))), fmt.Sprint(p.Typed(0, max(a, b))), LabelOf(a))
}

// Rank returns the labels of some tuples in ascending order, the tuple of each, and for each of those given the index of
// its label. A tuple may be given more than once.
func (p *Plan) Rank(given []string) (labels []int64, tuples []string, ranks []uint32, _ error) {
	sorted := sortByLabel(given)
	labels, tuples, ranks = make([]int64, 0, len(given)), make([]string, 0, len(given)), make([]uint32, len(given))
	for _, e := range sorted {
		last := len(labels) - 1
		if last < 0 || labels[last] != e.label {
			labels, tuples = append(labels, e.label), append(tuples, given[e.index])
		} else if tuples[last] != given[e.index] {
			return nil, nil, nil, p.Collision(tuples[last], given[e.index])
		}
		ranks[e.index] = uint32(len(labels) - 1)
	}
	return labels, tuples, ranks, nil
}

// A Tuples gathers tuples in one piece of memory. The zero value has none.
type Tuples struct {
	Bytes []byte // append a tuple, and then call End
	ends  []int
}

// End ends a tuple.
func (t *Tuples) End() { t.ends = append(t.ends, len(t.Bytes)) }

// Take appends the tuples to a list, and starts again with none.
func (t *Tuples) Take(list []string) []string {
	all, start := string(t.Bytes), 0
	list = slices.Grow(list, len(t.ends))
	for _, end := range t.ends {
		list, start = append(list, all[start:end]), end
	}
	t.Bytes, t.ends = t.Bytes[:0], t.ends[:0]
	return list
}
