package scheme

import (
	"fmt"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
)

// A Plan is a scheme bound to a schema. Only Bind makes one. It is safe for concurrent use.
type Plan struct {
	// Partitions is how many there are, with any that is kept for nulls. It is 0 if the plan is sparse.
	Partitions int
	handle
}

type handle = routing.Handle

// A Label names a partition as its system does. Unlike an id of a sparse plan, it means the same in every batch.
//
// A partition also has a tuple, which is a typed value or null for each of [Plan.Fields]. Under a [Value], the label is a
// hash of that in 63 bits, which never changes. Should a batch or a stream have two tuples with one label,
// it fails with [ErrCollision].
type Label int64

// NullLabel is the partition that Iceberg and Kafka keep for nulls.
const NullLabel Label = routing.NullLabel

// String returns the number, or "null".
func (l Label) String() string {
	if l == NullLabel {
		return "null"
	}
	return strconv.FormatInt(int64(l), 10)
}

// Columns returns the schema index of each key column, term by term.
func (p *Plan) Columns() []int { return routing.Of(p).Columns() }

// Sparse reports whether the plan places rows by time or by value, and so has no fixed number of partitions. Each routed
// or moved batch then has only those that it has rows for, in the order of their labels, with null last.
func (p *Plan) Sparse() bool { return routing.Of(p).Sparse() }

// Route returns the id of one key's partition, given one value for each of [Plan.Columns]:
//
//	any column                  nil, for null
//	bool                        bool
//	integer, float, decimal     any Go integer or float, float16.Num, *big.Int or *big.Rat
//	decimal                     also decimal.Decimal32 to Decimal256, unscaled as the column stores it
//	date                        arrow.Date32 or arrow.Date64
//	time                        arrow.Time32 or arrow.Time64, in the column's unit
//	timestamp                   time.Time, or arrow.Timestamp in the column's unit
//	duration                    time.Duration, or arrow.Duration in the column's unit
//	string, binary              string, []byte or a byte array such as a UUID
//	struct, list                a []any of its fields or elements
//	dictionary, run-end         as for its values
//
// A value that the column cannot hold exactly is an error. Round-robin has no keys, and gives the partition of row 0.
// A sparse plan has ids only within a batch: use [Plan.Locate]. A hot key that has several partitions is an error: use
// [Plan.LocateAll].
func (p *Plan) Route(values ...any) (uint32, error) {
	if !routing.Of(p).HasHot() {
		return routing.Of(p).Route(values...)
	}
	return routing.Of(p).OnlyID(values...)
}

// Locate returns the label of one key's partition, for any plan. The values are those of [Plan.Route].
func (p *Plan) Locate(values ...any) (Label, error) {
	if routing.Of(p).HasHot() {
		id, err := p.Route(values...)
		return p.Label(int(id), nil), err
	}
	label, err := routing.Of(p).Locate(values...)
	return Label(label), err
}

// LocateAll is [Plan.Locate] for a key that may be hot. It returns every partition that the key's rows can be in.
func (p *Plan) LocateAll(values ...any) (labels []Label, _ error) {
	if !routing.Of(p).HasHot() {
		label, err := p.Locate(values...)
		if err != nil {
			return nil, err
		}
		return []Label{label}, nil
	}
	ids, err := routing.Of(p).EveryID(values...)
	for _, id := range ids {
		labels = append(labels, p.Label(int(id), nil))
	}
	return labels, err
}

// Hash returns the number by which a [HotKey] is known, for the plan of one [Hash]. The values are those of [Plan.Route].
func (p *Plan) Hash(values ...any) (uint32, error) {
	plan := routing.Of(p)
	if len(plan.Terms) > 1 || plan.Terms[0].Kind != routing.ByHash {
		return 0, fmt.Errorf("%w: it is not a hash", ErrInvalid)
	}
	if err := plan.CheckCount(values); err != nil {
		return 0, err
	}
	hash, _, err := plan.Terms[0].HashAndBucket(values...)
	return hash, err
}

// Label returns the label of an id: the id itself, but from 1 for Picodata, null for a partition of nulls, a worker's
// or a tablet's own number, or a time slot. Slots is the batch's table, and is read only if the plan is sparse.
func (p *Plan) Label(id int, slots []int64) Label { return Label(routing.Of(p).Label(id, slots)) }

// Values returns, for each term of a [Composed] scheme, the label that it alone would give the partition's rows. For any
// other scheme, the label itself is the only value. It returns nil for a label that is a hash: use the partition's tuple.
func (p *Plan) Values(label Label) []Label {
	var values []Label
	for _, value := range routing.Of(p).Values(int64(label)) {
		values = append(values, Label(value))
	}
	return values
}

// Fields returns the name and the type of each value in a partition's tuple, which has one for each term. Iceberg's terms
// have Iceberg's: created_day is a date32, user_id_bucket an int32. Any other term's value is its own label, as an int64.
// A [Mapped] scheme has the one field "worker".
func (p *Plan) Fields() []arrow.Field { return routing.Of(p).Fields() }

// Tuple returns the tuple of one key's partition, given the values of [Plan.Route]. It has nil for null, and otherwise the
// Go type in which Arrow's arrays hand out the field's values.
func (p *Plan) Tuple(values ...any) ([]any, error) {
	if !routing.Of(p).HasHot() {
		return routing.Of(p).TypedKey(values...)
	}
	label, err := p.Locate(values...)
	if err != nil {
		return nil, err
	}
	return routing.Of(p).Typed(int64(label), ""), nil
}

// Fingerprint sums up where the plan puts each key. Two plans with one fingerprint give equal keys the same partition.
// It is the same on every machine and can be stored. The names and positions of the columns play no part in it.
//
// It is empty for round-robin, [Spread] and [Replicate], under which a key has no one partition: an empty fingerprint
// proves nothing, even beside another.
func (p *Plan) Fingerprint() string { return routing.Of(p).Fingerprint() }

// CoPartitionedWith reports whether equal keys are certain to get the same partition under p and other, so that a
// join of the two needs no shuffle. It may say no of plans that do agree, but never yes of plans that do not.
func (p *Plan) CoPartitionedWith(other *Plan) bool {
	fingerprint := p.Fingerprint()
	return other != nil && fingerprint != "" && fingerprint == other.Fingerprint()
}

// Meets reports whether equal keys get the same label under p and other, which must be one scheme bound to two
// schemas. It says yes more often than [Plan.CoPartitionedWith], which sees only fingerprints: Iceberg gives an int32
// the bucket of the same int64, and a range compares values of any type.
func (p *Plan) Meets(other *Plan) bool { return routing.Of(p).Meets(routing.Of(other)) }

// Complements reports whether one of p and other is a [Spread], and the other its counterpart, over keys that are hashed
// alike. Each spread row then meets every row of the other side that has its key, and meets it once.
func (p *Plan) Complements(other *Plan) bool {
	return other != nil && routing.Of(p).Complements(routing.Of(other))
}
