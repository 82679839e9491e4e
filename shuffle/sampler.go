package shuffle

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/sample"
	"github.com/cleave-go/cleave/scheme"
)

const (
	// rowsPerPartition is the most that a sample keeps. With at least three quarters of it, a partition's size has a
	// standard deviation of 2.6% of the mean, which puts 1.15 times the mean nearly six deviations away.
	rowsPerPartition = 2048
	// fewestPartitions sizes the sample where there are fewer, so that small inputs are cut exactly.
	fewestPartitions = 32
	// leastBytesPerKey is what MaxBytes must allow for each key of each partition.
	leastBytesPerKey = 64
	// survival is the fraction of its rows that a full sample keeps.
	survival = 0.75
)

// SamplerOptions configure a [Sampler].
type SamplerOptions struct {
	// Keys and Partitions are those of the range to choose.
	Keys       []scheme.SortKey
	Partitions int
	// Hash, in place of those two, is the hash whose hot keys are to be found.
	Hash *scheme.Hash
	// Seed picks the rows. The same seed and rows give the same boundaries, however the rows are batched.
	Seed uint64
	// MaxBytes bounds the sampler's memory, with that of a call of Range, Merge or MarshalBinary and its result. The
	// default is 64 MiB, and the most 1 GiB. Strings are cut to a 16th of that, or with more than 8 partitions to
	// MaxBytes / (2 * Partitions), divided among the keys, so that a few long ones cannot crowd out the rest.
	MaxBytes int
}

// A Sampler chooses a range's boundaries, or a hash's hot keys, from a uniform sample of the rows that it is shown. It
// keeps every row until it is full, so a small input is cut exactly, and it does not read the rows that it skips. It is
// not safe for concurrent use: give each worker its own, and merge them.
type Sampler struct {
	options SamplerOptions
	order   routing.Order  // of the sample's rows
	hashed  *sample.Hashed // nil for a range
	sample  *sample.Rows

	rows   int64   // seen so far
	rate   float64 // the chance with which each of them is in the sample
	skip   int64   // rows to pass before the next is taken
	random *rand.PCG
}

// NewSampler returns an empty sampler for records that have the keys where schema has them.
func NewSampler(schema *arrow.Schema, options SamplerOptions) (*Sampler, error) {
	options.Keys = slices.Clone(options.Keys)
	options.MaxBytes = cmp.Or(options.MaxBytes, sample.DefaultBytes)
	s := &Sampler{options: options, rate: 1, random: rand.NewPCG(options.Seed, 0)}
	if err := s.bind(schema); err != nil {
		return nil, err
	}
	if options.MaxBytes > sample.MaxBytes {
		return nil, fmt.Errorf("%w: a sample may have at most %d bytes", scheme.ErrLimit, sample.MaxBytes)
	}
	if least := int64(s.options.Partitions) * int64(len(s.order.Keys)) * leastBytesPerKey; int64(options.MaxBytes) < least {
		return nil, fmt.Errorf("%w: a sample of %d bytes is too small for %d partitions, which need %d",
			scheme.ErrLimit, options.MaxBytes, s.options.Partitions, least)
	}
	var err error
	s.sample, err = sample.NewRows(s.order, nil)
	return s, err
}

// bind finds the keys. It gives a sampler that has a hash the partitions of that.
func (s *Sampler) bind(schema *arrow.Schema) (err error) {
	o := &s.options
	if o.Hash == nil {
		s.order, err = sample.OrderOf(o.Keys, schema)
		return cmp.Or(err, scheme.Validate(scheme.RoundRobin{Partitions: o.Partitions}))
	}
	if o.Keys != nil || o.Partitions != 0 {
		return fmt.Errorf("%w: a sampler takes either a hash, or the keys and the partitions of a range", scheme.ErrInvalid)
	}
	plan, err := scheme.Spread{Hash: *o.Hash}.Bind(schema)
	if err != nil {
		return err
	}
	o.Hash, o.Partitions = new(*o.Hash), o.Hash.Partitions
	s.order, s.hashed = sample.HashedOrder, sample.NewHashed(routing.Of(plan).Terms[0])
	return nil
}

// A keyReader makes the keys of a record rows of a sample.
type keyReader interface {
	Accepts(*arrow.Schema) error
	Row(record arrow.RecordBatch, i int) (routing.Row, error)
}

func (s *Sampler) reader() keyReader {
	if s.hashed != nil {
		return s.hashed
	}
	return s.order
}

// longest returns about how many bytes the sample keeps of a string.
func (s *Sampler) longest() int {
	if s.hashed != nil { // which cuts its own
		return sample.MaxBytes
	}
	return max(s.options.MaxBytes/(2*max(s.options.Partitions, 8)*len(s.options.Keys)), leastBytesPerKey/2)
}

// exact reports whether the sample holds every row.
func (s *Sampler) exact() bool { return s.rate == 1 }

// Add shows the sampler a record, of which it keeps no reference. After an error, the rows before the faulty one count.
func (s *Sampler) Add(record arrow.RecordBatch) error {
	keys, longest := s.reader(), s.longest()
	if err := keys.Accepts(record.Schema()); err != nil {
		return err
	}
	left := record.NumRows()
	for s.skip < left {
		s.rows, left = s.rows+s.skip, left-s.skip
		s.skip = 0
		row, err := keys.Row(record, int(record.NumRows()-left))
		if errors.Is(err, scheme.ErrValue) {
			return err
		}
		if err != nil {
			return fmt.Errorf("%w: %w", batch.ErrMalformed, err)
		}
		s.sample.Append(row, longest)
		s.rows, left = s.rows+1, left-1
		s.settle()
	}
	s.rows, s.skip = s.rows+left, s.skip-left
	return nil
}

// Merge adds what other has seen, which must have the same keys, key types and partition count. Every row of either
// ends up in the sample with the same chance, so each worker weighs as much as it has rows. Other is unchanged.
func (s *Sampler) Merge(other *Sampler) error {
	if a, b := s.shape(), other.shape(); !reflect.DeepEqual(a, b) {
		return fmt.Errorf("%w: cannot merge a sample of %v into one of %v", scheme.ErrInvalid, b, a)
	}
	if other.rows > math.MaxInt64-s.rows {
		return fmt.Errorf("%w: too many rows to count", scheme.ErrLimit)
	}
	if other == s {
		return fmt.Errorf("%w: cannot merge a sample into itself", scheme.ErrInvalid)
	}
	s.thinTo(min(s.rate, other.rate))
	s.sample.AppendSome(other.sample, func() bool {
		s.shrink()
		return s.uniform() <= s.rate/other.rate
	})
	s.rows += other.rows
	s.settle()
	return nil
}

// settle brings the sample back within its bounds, and draws the gap to the next row.
func (s *Sampler) settle() {
	s.shrink()
	if !s.exact() {
		const longestGap = 1 << 62
		s.skip = int64(min(math.Log(s.uniform())/math.Log1p(-s.rate), longestGap))
	}
}

func (s *Sampler) shrink() {
	if !s.overfull(s.sample.Size()) {
		return
	}
	size := s.sample.Size()
	if s.hashed == nil {
		s.sample.Shorten()
	}
	if float64(s.sample.Size()) > survival*float64(size) {
		s.thinTo(s.rate * survival) // shortening freed so little that it would soon be full again
	}
	for s.overfull(s.sample.Size()) {
		s.thinTo(s.rate * survival)
	}
}

// overfull reports whether the sample, at a size, is out of its bounds.
func (s *Sampler) overfull(size int) bool {
	most := int64(max(s.options.Partitions, fewestPartitions)) * rowsPerPartition
	if s.hashed != nil { // a spread aims at 1.3 times the mean, where a range aims at 1.15
		most /= 2
	}
	return int64(s.sample.Len()) > most || size > s.options.MaxBytes
}

func (s *Sampler) thinTo(rate float64) {
	if chance := rate / s.rate; chance < 1 {
		s.sample.Filter(func() bool { return s.uniform() <= chance })
		s.rate = rate
	}
}

// uniform returns a number above 0 and at most 1.
func (s *Sampler) uniform() float64 { return float64(s.random.Uint64()>>11+1) / (1 << 53) }
