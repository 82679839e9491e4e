package scheme

import (
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

// Hash places a row by the hash of its key columns.
//
// Under the default hash a key's partition depends on its value alone, not on integer width, time unit, decimal scale
// or dictionary codes, so the two sides of a join line up even where their types differ in those. Partitions nest:
// partition i of N is exactly partitions i*k to i*k+k-1 of N*k. To split one partition again evenly, use another Seed.
//
// With Like, rows land where that system puts them, and a key type that it cannot place is refused. [Iceberg] and
// [Kafka] take one key, and its nulls go to one more partition, after the others.
type Hash struct {
	Keys       []string `json:"keys"`
	Partitions int      `json:"partitions"`
	Seed       uint32   `json:"seed"` // for the default hash and cuDF; the others have none to choose
	Like       System   `json:"like,omitempty"`

	// Precisions is for [Spark], whose hash of a decimal depends on the precision that was declared for it. Give that,
	// by column, where the Arrow type has lost it, as it has after cuDF.
	Precisions map[string]int `json:"precisions,omitempty"`
	// Serial is for [RisingWave]: the one key is an int64 row id, which holds its vnode. Among several keys a row id
	// is hashed like any int64.
	Serial bool `json:"serial,omitempty"`
	// Picodata is for [Picodata].
	Picodata PicodataOptions `json:"picodata,omitzero"`
}

// Bind implements [Scheme].
func (h Hash) Bind(schema *arrow.Schema) (*Plan, error) { return bind(h, schema) }

// MarshalJSON implements [Scheme].
func (h Hash) MarshalJSON() ([]byte, error) { return marshal(h, hashDocument(h)) }

// UnmarshalJSON is [Parse] for JSON that must hold a Hash.
func (h *Hash) UnmarshalJSON(data []byte) error { return unmarshal(data, h) }

func init() { register[hashDocument](Hash{}) }

func (Hash) kind() string { return "hash" }

func (h Hash) validate() error {
	if err := checkKeyCount(len(h.Keys)); err != nil {
		return err
	}
	if err := checkPartitions(h.Partitions); err != nil {
		return err
	}
	switch s := h.Like.entry(); {
	case s == nil:
		return fmt.Errorf("%w: unknown system %q; the systems are %v", ErrInvalid, h.Like, Systems())
	case int64(h.Partitions) > s.buckets:
		return fmt.Errorf("%w: %d partitions; the most that %s has is %d", ErrLimit, h.Partitions, h.Like, s.buckets)
	case h.Seed != 0 && !s.seeded:
		return fmt.Errorf("%w: %s takes no seed", ErrInvalid, h.Like)
	case len(h.Keys) > 1 && s.rule.NullPartition:
		return fmt.Errorf("%w: %s hashes one key column, not %d", ErrInvalid, h.Like, len(h.Keys))
	}
	return h.checkOptions()
}

func (h *Hash) checkOptions() error {
	switch {
	case len(h.Precisions) > 0 && h.Like != Spark:
		return fmt.Errorf("%w: a declared precision counts only for spark, not for %s", ErrInvalid, h.Like.title())
	case h.Serial && (h.Like != RisingWave || len(h.Keys) > 1):
		return fmt.Errorf("%w: the serial rule is for risingwave, with one key column", ErrInvalid)
	case !h.Picodata.isZero() && h.Like != Picodata:
		return fmt.Errorf("%w: %s takes none of picodata's options", ErrInvalid, h.Like.title())
	}
	for _, option := range h.columnOptions() {
		for _, name := range slices.Sorted(maps.Keys(option.values)) {
			switch v := option.values[name]; {
			case !slices.Contains(h.Keys, name):
				return fmt.Errorf("%w: %s is given for %q, which is not a key", ErrInvalid, option.name, name)
			case v < option.least || v > option.most:
				return fmt.Errorf("%w: %s of %d is given for %q; it must be from %d to %d",
					ErrInvalid, option.name, v, name, option.least, option.most)
			}
		}
	}
	return nil
}

// A columnOption is a number that a scheme can give for each key of one family.
type columnOption struct {
	name        string
	values      map[string]int
	family      scalar.Family
	least, most int
}

func (h *Hash) columnOptions() []columnOption {
	const minutesPerDay = 24 * 60
	return []columnOption{
		{"a precision", h.Precisions, scalar.DecimalFamily, 1, maxDigits},
		{"a UTC offset", h.Picodata.OffsetMinutes, scalar.TimestampFamily, -minutesPerDay, minutesPerDay},
	}
}

func (h Hash) plan(schema *arrow.Schema) (*routing.Plan, error) {
	s := h.Like.entry()
	term := &routing.Term{
		Kind: routing.ByHash, Partitions: h.Partitions, Buckets: h.Partitions, Rule: s.rule,
		Like: string(h.Like), FirstLabel: s.firstLabel,
	}
	for _, name := range h.Keys {
		key, err := h.bindKey(name, schema)
		if err != nil {
			return nil, err
		}
		term.Keys = append(term.Keys, key)
	}
	if h.Like == Iceberg {
		term.Name, term.Result = h.Keys[0]+"_bucket", arrow.PrimitiveTypes.Int32
	}
	switch {
	case s.seeded:
		term.Seed = h.Seed
	case s.rule.NullPartition:
		term.Partitions++
	case h.Serial:
		key := &term.Keys[0]
		if key.Type.String() != "int64" {
			return nil, fmt.Errorf("%w: key column %q is %s, but a serial is an int64", ErrType, key.Name, key.DataType)
		}
		term.Rule = serialRule(h.Partitions)
		key.Domain.Null = fmt.Errorf("%w: a null serial has no one vnode", ErrValue)
	}
	return term.Plan(), nil
}

func (h *Hash) bindKey(name string, schema *arrow.Schema) (routing.Key, error) {
	find := routing.BindKey
	if h.Like == Iceberg {
		find = routing.BindField
	}
	key, err := find(name, schema)
	if err != nil {
		return routing.Key{}, err
	}
	if s := h.Like.entry(); !h.encode(s, &key) {
		return routing.Key{}, fmt.Errorf("%w: key column %q is %s, which %s cannot place; it takes %s",
			ErrType, name, key.TypeName(), h.Like.title(), s.takes)
	}
	for _, option := range h.columnOptions() {
		if _, given := option.values[name]; given && !key.Holds(option.family) {
			return routing.Key{}, fmt.Errorf("%w: %s is given for key column %q, which is %s", ErrType, option.name, name, key.DataType)
		}
	}
	return key, nil
}

// encode gives a key, and all within it, an encoding. It reports whether they all have a place.
func (h *Hash) encode(s *system, k *routing.Key) bool {
	k.Encoding = routing.As(routing.AsStored)
	if !k.Type.Nested() {
		return k.Type.Class == scalar.Null || s.encode(h, k)
	}
	for i := range k.Children {
		if !h.encode(s, &k.Children[i]) {
			return false
		}
	}
	return s.nests
}

type hashDocument Hash

func (d hashDocument) scheme() (Scheme, error) { return Hash(d), nil }
