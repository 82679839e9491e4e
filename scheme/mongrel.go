package scheme

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
	"github.com/cleave-go/cleave/scheme/mongreldb"
)

// ErrNoTablet marks a row that none of a [Mongrel]'s tablets holds, which means that their list is stale. It also
// matches [ErrValue].
var ErrNoTablet = fmt.Errorf("%w: no tablet holds it; fetch the list of tablets again", ErrValue)

// Mongrel places rows by one of MongrelDB's partitionings: in its slots or, given its tablets, in those. The slots of
// a time range make a sparse plan: see [Plan.Sparse]. Errors match those of package [mongreldb] too.
type Mongrel struct {
	Partitioning mongreldb.Partitioning
	// Columns names the Arrow column of each id that the partitioning has.
	Columns map[mongreldb.ColumnID]string

	// Spread is cleave's own addition to a tenant partitioning. These columns are hashed after the tenant, so that its
	// rows fill all its slots. MongrelDB gives a tenant one slot, and will not look for rows in the others.
	Spread []string

	// With Tablets, a row's id is the index of the first routable tablet of Table that holds its routed key, and its
	// label is that tablet's ID.
	Tablets mongreldb.Tablets
	Table   uint64
}

// Bind implements [Scheme].
func (m Mongrel) Bind(schema *arrow.Schema) (*Plan, error) { return bind(m, schema) }

// MarshalJSON implements [Scheme].
func (m Mongrel) MarshalJSON() ([]byte, error) { return marshal(m, m.document()) }

// UnmarshalJSON is [Parse] for JSON that must hold a Mongrel.
func (m *Mongrel) UnmarshalJSON(data []byte) error { return unmarshal(data, m) }

func init() { register[mongrelDocument](Mongrel{}) }

func (Mongrel) kind() string { return "mongreldb" }

func (m Mongrel) validate() error {
	if err := m.checkPartitioning(); err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if m.Tablets != nil && !slices.ContainsFunc(m.Tablets, func(t mongreldb.Tablet) bool { return t.Table == m.Table }) {
		return fmt.Errorf("%w: the table is %d, but no tablet is of that table", ErrInvalid, m.Table)
	}
	seen := map[uint64]bool{}
	for _, tablet := range m.Tablets {
		if err := tablet.Bounds.Validate(); err != nil {
			return fmt.Errorf("%w: tablet %d: %w", ErrInvalid, tablet.ID, err)
		}
		if seen[tablet.ID] || tablet.ID > math.MaxInt64 || tablet.State > mongreldb.Retired {
			return fmt.Errorf("%w: tablet %d needs a known state, and an id of its own below 2^63", ErrInvalid, tablet.ID)
		}
		seen[tablet.ID] = true
	}
	ids, _ := m.key()
	return checkKeyCount(len(ids) + len(m.Spread))
}

func (m *Mongrel) checkPartitioning() error {
	switch p := m.Partitioning.(type) {
	case mongreldb.Hash, mongreldb.Range, mongreldb.Tenant:
	case mongreldb.TimeRange:
		if p.Interval > math.MaxInt64 {
			return fmt.Errorf("%w: the interval is above 2^63-1 microseconds", mongreldb.ErrInvalidPartitioning)
		}
	default:
		return fmt.Errorf("%w: it is a %T, not a Hash, Range, Tenant or TimeRange", mongreldb.ErrInvalidPartitioning, p)
	}
	if err := m.Partitioning.Validate(); err != nil {
		return err
	}
	if _, isTenant := m.Partitioning.(mongreldb.Tenant); len(m.Spread) > 0 && !isTenant {
		return errors.New("only a tenant partitioning has spread columns")
	}
	ids, _ := m.key()
	for _, id := range ids {
		if _, named := m.Columns[id]; !named {
			return fmt.Errorf("%w %d: it has no name", mongreldb.ErrMissingPartitionColumn, id)
		}
	}
	return nil
}

func (m Mongrel) plan(schema *arrow.Schema) (*routing.Plan, error) {
	hashed, err := m.hash().plan(schema)
	if errors.Is(err, ErrColumn) {
		err = fmt.Errorf("%w: %w", mongreldb.ErrMissingPartitionColumn, err)
	}
	if err != nil {
		return nil, err
	}

	slots := hashed.Terms[0]
	routed := slots.Keys // the parts of a routed key
	switch p := m.Partitioning.(type) {
	case mongreldb.Hash:
		routed = []routing.Key{slotKey(slots)}
	case mongreldb.Tenant:
		routed = []routing.Key{slots.Keys[0], slotKey(slots)}
	case mongreldb.Range:
		slots = encodedRange(routed, p.Splits)
	case mongreldb.TimeRange:
		if slots, err = timeRange(&routed[0], p.Interval); err != nil {
			return nil, err
		}
	}
	if m.Tablets == nil {
		return slots.Plan(), nil
	}
	return m.toTablets(routed).Plan(), nil
}

// key returns the columns of the partitioning's key, and the buckets into which it is hashed: 1 if it is not.
func (m *Mongrel) key() (ids []mongreldb.ColumnID, buckets uint32) {
	switch p := m.Partitioning.(type) {
	case mongreldb.Hash:
		return p.Columns, p.Buckets
	case mongreldb.Range:
		return p.Columns, 1
	case mongreldb.Tenant:
		return []mongreldb.ColumnID{p.Column}, p.BucketsPerTenant
	default:
		return []mongreldb.ColumnID{p.(mongreldb.TimeRange).Column}, 1
	}
}

// hash returns the scheme that hashes the key. Every partitioning takes its keys' encodings from that.
func (m *Mongrel) hash() Hash {
	ids, buckets := m.key()
	h := Hash{Like: MongrelDB, Partitions: int(buckets)}
	for _, id := range ids {
		h.Keys = append(h.Keys, m.Columns[id])
	}
	h.Keys = append(h.Keys, m.Spread...)
	return h
}

// slotKey returns the key whose values are the slots of a hash term, encoded as in a routed key.
func slotKey(slots *routing.Term) routing.Key {
	key := routing.KeyOf(slots.Keys[0].Name, arrow.PrimitiveTypes.Uint32, routing.Sized(routing.AsBigEndian, 8))
	key.From = slots
	return key
}

// encodedRange returns the term that counts the cuts that are not above a row's encoded keys.
func encodedRange(keys []routing.Key, cuts []mongreldb.Key) *routing.Term {
	keys = slices.Clone(keys)
	for i := range keys {
		keys[i].NullsFirst = true
	}
	term := routing.RangeTerm(keys, boundariesOf(keys, cuts))
	term.Like, term.Partitions = string(MongrelDB), len(cuts)+1
	return term
}

// timeRange returns the term for the slots, and takes null out of the key's domain.
func timeRange(key *routing.Key, interval mongreldb.Interval) (*routing.Term, error) {
	if key.Type.Family != scalar.TimestampFamily {
		return nil, fmt.Errorf("%w: %w: key column %q is %s, not a timestamp",
			ErrType, mongreldb.ErrPartitionColumnType, key.Name, key.DataType)
	}
	key.Domain.Null = fmt.Errorf("%w: %w: it is null, not a timestamp", ErrValue, mongreldb.ErrPartitionColumnType)

	term := routing.SlotTerm(*key, int64(key.Encoding.Multiplier.Lo), int64(interval))
	term.Like = string(MongrelDB)
	term.Keys[0].Limit(new(big.Int), big.NewInt(math.MaxInt64), "it is before 1970")
	term.Keys[0].Domain.Below = fmt.Errorf("%w: %w", ErrValue, mongreldb.ErrNegativeSlot)
	return term, nil
}

// toTablets cuts the routed keys wherever a tablet starts or ends, and gives each stretch to the first that holds it.
func (m *Mongrel) toTablets(routed []routing.Key) *routing.Term {
	var cuts []mongreldb.Key
	for _, tablet := range m.Tablets {
		for _, end := range halfOpen(tablet.Bounds) {
			if end != nil {
				cuts = append(cuts, end)
			}
		}
	}
	compare := func(a, b mongreldb.Key) int { return bytes.Compare(a, b) }
	slices.SortFunc(cuts, compare)
	cuts = slices.CompactFunc(cuts, func(a, b mongreldb.Key) bool { return bytes.Equal(a, b) })

	owners := slices.Repeat([]uint32{routing.NoOwner}, len(cuts)+1)
	labels := make([]int64, len(m.Tablets))
	for i, tablet := range slices.Backward(m.Tablets) { // so that an earlier tablet overwrites a later one
		labels[i] = int64(tablet.ID)
		if len(m.Tablets[i:i+1].Overlapping(m.Table, mongreldb.Bounds{})) == 0 {
			continue // it is another table's, or takes no rows
		}
		stretches := [2]int{0, len(owners)}
		for side, end := range halfOpen(tablet.Bounds) {
			if at, _ := slices.BinarySearchFunc(cuts, end, compare); end != nil {
				stretches[side] = at + 1
			}
		}
		for s := stretches[0]; s < stretches[1]; s++ {
			owners[s] = uint32(i)
		}
	}
	term := encodedRange(routed, cuts).WithOwners(owners, labels)
	term.Unowned = ErrNoTablet
	return term
}

// halfOpen returns the first key of some bounds and the first after them, or nil for an end that they lack.
func halfOpen(b mongreldb.Bounds) [2]mongreldb.Key {
	return [2]mongreldb.Key{cutAt(b.Low, !b.Low.Inclusive), cutAt(b.High, b.High.Inclusive)}
}

// cutAt returns a bound's key, or the one just after it. Only for an unbounded end is that nil.
func cutAt(bound mongreldb.Bound, after bool) mongreldb.Key {
	if !bound.Bounded {
		return nil
	}
	cut := append(mongreldb.Key{}, bound.Key...)
	if after {
		cut = append(cut, 0)
	}
	return cut
}
