package shuffle

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/sample"
	"github.com/cleave-go/cleave/scheme"
)

// A HeavyKey has more rows than an even split would give a partition. No boundaries and no hash can even that
// out, but a [scheme.Spread] can.
type HeavyKey struct {
	Key   string  // such as `city="Oslo"`
	Rows  int64   // an estimate, unless the sample is exact
	Share float64 // the fraction of all rows
	// Values has one for each key column, of the Go type in which Arrow hands it out: nil for null, and a []any for a
	// struct or a list. [scheme.Plan.Route] takes them. It is nil if the sample kept only the start of a long key.
	Values []any
}

func (h HeavyKey) String() string {
	return fmt.Sprintf("%s has about %.3g%% of the rows", h.Key, 100*h.Share)
}

// isHeavy reports whether so many of the sample's rows make a key heavy.
func (s *Sampler) isHeavy(rows int) bool {
	n := s.options.Partitions
	return rows > (s.sample.Len()+n-1)/n
}

func (s *Sampler) heavyKey(text string, values []any, rows int) HeavyKey {
	share := float64(rows) / float64(s.sample.Len())
	return HeavyKey{text, int64(math.Round(share * float64(s.rows))), share, values}
}

// Range returns the scheme that cuts the rows seen so far most evenly, and the keys that are too heavy for one
// partition, heaviest first. A heavy key uses up one partition, and the other keys share the rest. The scheme always
// has the partitions that were asked for: where there are fewer distinct keys, some stay empty. A boundary has only as
// much of a long string as tells it from the key before, and 64 bytes more.
//
// A sampler that has a hash knows no order. It gives its heavy keys, and a range with no keys, which is not valid.
func (s *Sampler) Range() (scheme.Range, []HeavyKey) {
	if _, forecast, err := s.Spread(); err == nil {
		return scheme.Range{}, forecast.Heavy
	}
	counts, row := s.sample.Distinct()
	n := s.options.Partitions

	boundaries := make([]routing.Row, n-1)
	starts := cuts(counts, n)
	for i, key := range starts {
		switch {
		case i > 0 && key == starts[i-1]:
			boundaries[i] = boundaries[i-1]
		case key < 0:
			boundaries[i] = make(routing.Row, len(s.options.Keys))
		case key == 0:
			boundaries[i] = sample.Between(s.order, nil, row(key))
		default:
			boundaries[i] = sample.Between(s.order, row(key-1), row(key))
		}
	}

	var heavy []HeavyKey
	for key, count := range counts {
		if s.isHeavy(int(count)) {
			values := sample.Values(s.order, row(key), s.longest())
			heavy = append(heavy, s.heavyKey(sample.Format(s.order, row(key)), values, int(count)))
		}
	}
	slices.SortStableFunc(heavy, func(a, b HeavyKey) int { return cmp.Compare(b.Share, a.Share) })
	return scheme.Range{Keys: slices.Clone(s.options.Keys), Boundaries: (*scheme.Boundaries)(s.order.Boundaries(boundaries))}, heavy
}

// cuts returns the key with which each of n partitions but the first starts, or -1 if there are no keys.
func cuts(counts []int32, n int) []int {
	starts := make([]int, n-1)
	if len(counts) <= n {
		for i := range starts {
			starts[i] = min(i+1, len(counts)-1)
		}
		return starts
	}
	size := lightSize(counts, n)
	key, before := 0, 0.0
	for i := range starts {
		for ; key < len(counts)-1; key++ {
			weight := min(float64(counts[key]), size)
			if before+weight/2 >= float64(i+1)*size { // a key goes where its middle lies
				break
			}
			before += weight
		}
		starts[i] = key
	}
	return starts
}

// lightSize returns the rows in each of n partitions when no key counts for more than one partition. There must be
// more keys than partitions.
func lightSize(counts []int32, n int) float64 {
	var rows int64
	var repeated []int32
	for _, count := range counts {
		rows += int64(count)
		if count > 1 {
			repeated = append(repeated, count)
		}
	}
	slices.Sort(repeated)
	for _, count := range slices.Backward(repeated) {
		if int64(count)*int64(n) <= rows {
			break
		}
		rows, n = rows-int64(count), n-1
	}
	return float64(rows) / float64(n)
}
