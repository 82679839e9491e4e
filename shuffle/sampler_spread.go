package shuffle

import (
	"fmt"
	"slices"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/sample"
	"github.com/cleave-go/cleave/scheme"
)

const (
	// keysPerPartition says which keys may move: those that would fill a partition if it had so many of them. The rest
	// are small and many enough for their sum to vary little.
	keysPerPartition = 8
	// leastSampled is the rows of a key in a sample below which its share is too uncertain to act on.
	leastSampled = 8
	// leastGain is the factor by which spreading must shrink the largest partition to repay its costs.
	leastGain = 1.25
)

// A Forecast is what to expect of a [scheme.Spread]. A skew is the largest partition's rows over the mean, as in [Stats].
type Forecast struct {
	PlainSkew  float64    // under the hash alone
	SpreadSkew float64    // with the hot keys spread
	Heavy      []HeavyKey // heaviest first
}

// Pays reports whether spreading shrinks the largest partition by a fifth or more. If not, use the hash alone.
func (f Forecast) Pays() bool { return f.PlainSkew >= leastGain*f.SpreadSkew && f.PlainSkew > 0 }

// Spread returns the scheme that places the rows seen so far most evenly, for a sampler that has a hash. Its hot keys
// are the heavy ones, each with as many partitions as it needs, and lighter ones that even out what is left.
func (s *Sampler) Spread() (scheme.Spread, Forecast, error) {
	if s.hashed == nil {
		return scheme.Spread{}, Forecast{}, fmt.Errorf("%w: the sample is for a range; to spread keys, give the sampler a hash", scheme.ErrInvalid)
	}
	loads, movable := s.loads()
	total := float64(s.sample.Len())
	skew := func() float64 { return slices.Max(loads) * float64(len(loads)) / max(total, 1) }
	spread, forecast := scheme.Spread{Hash: *s.options.Hash}, Forecast{PlainSkew: skew()}
	for _, key := range movable {
		loads[key.Bucket] -= float64(key.Rows)
	}
	balance := sample.NewBalance(loads, s.options.Partitions, total) // a partition for nulls comes after those
	for _, key := range movable {
		text, values := s.hashed.Name(key.Spelling)
		if s.isHeavy(key.Rows) {
			forecast.Heavy = append(forecast.Heavy, s.heavyKey(text, values, key.Rows))
		}
		if ids := balance.Add(key.Rows, int(key.Bucket)); ids != nil {
			spread.Hot = append(spread.Hot, scheme.HotKey{Key: text, Hash: key.Hash, Partitions: ids})
		}
	}
	forecast.SpreadSkew = skew()
	return spread, forecast, nil
}

// loads returns the sampled rows of each partition under the hash alone, and the keys that may move, heaviest first.
func (s *Sampler) loads() (loads []float64, movable []sample.Tally) {
	loads = make([]float64, s.hashed.Term.Partitions)
	least := max(s.sample.Len()/(keysPerPartition*s.options.Partitions), 2)
	if !s.exact() {
		least = max(least, leastSampled)
	}
	for key := range s.hashed.Tallies(s.sample) {
		loads[key.Bucket] += float64(key.Rows)
		if key.Rows >= least {
			movable = append(movable, key)
		}
		if len(movable) == 2*routing.MaxHotKeys {
			movable = heaviest(movable)
		}
	}
	met := map[uint32]bool{} // keys of two buckets have the same bits only if their hash has more
	return loads, slices.DeleteFunc(heaviest(movable), func(key sample.Tally) bool {
		again := met[key.Hash]
		met[key.Hash] = true
		return again
	})
}

// heaviest sorts some keys, and keeps as many as can be hot.
func heaviest(keys []sample.Tally) []sample.Tally {
	slices.SortStableFunc(keys, func(a, b sample.Tally) int { return b.Rows - a.Rows })
	return keys[:min(len(keys), routing.MaxHotKeys)]
}
