package scheme

import (
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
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
	Keys       []string
	Partitions int
	Seed       uint32 // for the default hash and cuDF; the others have none to choose
	Like       System

	// Precisions is for [Spark], whose hash of a decimal depends on the precision that was declared for it. Give that,
	// by column, where the Arrow type has lost it, as it has after cuDF.
	Precisions map[string]int
	// Serial is for [RisingWave]: the one key is an int64 row id, which holds its vnode. Among several keys a row id
	// is hashed like any int64.
	Serial bool
	// Picodata is for [Picodata].
	Picodata PicodataOptions
}

// Validate implements [Scheme].
func (h Hash) Validate() error {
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
	family      family
	least, most int
}

func (h *Hash) columnOptions() []columnOption {
	const minutesPerDay = 24 * 60
	return []columnOption{
		{"a precision", h.Precisions, decimalFamily, 1, maxDigits},
		{"a UTC offset", h.Picodata.OffsetMinutes, timestampFamily, -minutesPerDay, minutesPerDay},
	}
}

// Bind implements [Scheme].
func (h Hash) Bind(schema *arrow.Schema) (*Plan, error) {
	if err := h.Validate(); err != nil {
		return nil, err
	}
	s := h.Like.entry()
	plan := &Plan{Kind: ByHash, Partitions: h.Partitions, Buckets: h.Partitions, Rule: s.rule, Like: h.Like}
	for _, name := range h.Keys {
		key, err := h.bindKey(name, schema)
		if err != nil {
			return nil, err
		}
		plan.Keys = append(plan.Keys, key)
	}
	switch {
	case s.seeded:
		plan.Seed = h.Seed
	case s.rule.NullPartition:
		plan.Partitions++
	case h.Serial:
		key := &plan.Keys[0]
		if key.Type.name != "int64" {
			return nil, fmt.Errorf("%w: key column %q is %s, but a serial is an int64", ErrType, key.Name, key.DataType)
		}
		plan.Rule = serialRule(h.Partitions)
		key.Domain.Null = fmt.Errorf("%w: a null serial has no one vnode", ErrValue)
	}
	return plan, nil
}

func (h *Hash) bindKey(name string, schema *arrow.Schema) (Key, error) {
	key, err := bindKey(name, schema)
	if err != nil {
		return Key{}, err
	}
	if s := h.Like.entry(); !h.encode(s, &key) {
		return Key{}, fmt.Errorf("%w: key column %q is %s, which %s cannot place; it takes %s",
			ErrType, name, key.typeName(), h.Like.title(), s.takes)
	}
	for _, option := range h.columnOptions() {
		if _, given := option.values[name]; given && !key.holds(option.family) {
			return Key{}, fmt.Errorf("%w: %s is given for key column %q, which is %s", ErrType, option.name, name, key.DataType)
		}
	}
	return key, nil
}

// encode gives a key, and all within it, an encoding. It reports whether they all have a place.
func (h *Hash) encode(s *system, k *Key) bool {
	k.Encoding = as(AsStored)
	if !k.Type.Nested() {
		return k.Type.Class == Null || s.encode(h, k)
	}
	for i := range k.Children {
		if !h.encode(s, &k.Children[i]) {
			return false
		}
	}
	return s.nests
}

// Hash returns the hash from which [Plan.Route] takes the partition of the same values. Only MongrelDB's has more
// than 32 bits. It means nothing for a null that goes to a partition of its own.
func (p *Plan) Hash(values ...any) (uint64, error) {
	if p.Kind != ByHash {
		return 0, fmt.Errorf("%w: only a hash scheme has a hash", ErrInvalid)
	}
	f, err := p.fold(values)
	if err != nil {
		return 0, err
	}
	return f.result(), nil
}

func (p *Plan) bucketByHash(values []any) (uint32, error) {
	f, err := p.fold(values)
	if err != nil {
		return 0, err
	}
	return p.bucketOf(f), nil
}

func (p *Plan) bucketOf(f *folder) uint32 {
	if f.isNull && p.NullPartition {
		return uint32(p.Buckets)
	}
	return p.Reduction.of(f.result(), uint64(p.Buckets))
}

func (p *Plan) fold(values []any) (*folder, error) {
	if err := checkValueCount(p.Keys, values); err != nil {
		return nil, err
	}
	f := p.start()
	for i, value := range values {
		if err := f.addValue(&p.Keys[i], value); err != nil {
			return nil, p.Keys[i].blame(err)
		}
	}
	return f, nil
}

func (f *folder) addValue(k *Key, value any) error {
	if k.Type.Nested() && value != nil {
		return f.addItems(k, value)
	}
	c, err := k.fromValue(value)
	switch {
	case err != nil:
	case c == nil:
		f.addNull()
	default:
		f.add(k.Append(nil, c))
	}
	return err
}

// addItems adds the fields of a struct or the elements of a list.
func (f *folder) addItems(k *Key, value any) error {
	items, ok := value.([]any)
	if !ok || k.Type.Class == Struct && len(items) != len(k.Children) {
		return fmt.Errorf("%w: %s cannot hold %v (%[3]T); give its items as a []any", ErrType, k.DataType, value)
	}
	if k.Type.Class == List {
		f.addLength(len(items))
	}
	for i, item := range items {
		if err := f.addValue(&k.Children[i%len(k.Children)], item); err != nil {
			return err
		}
	}
	return nil
}

// NullBucket returns the bucket of a row whose one key is null, if that has a place.
func (p *Plan) NullBucket() uint32 {
	f := p.start()
	f.addNull()
	return p.bucketOf(f)
}
