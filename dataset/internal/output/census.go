package output

import (
	"fmt"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
)

// A census numbers the partitions that have rows, in the order in which they are met, and names their folders.
type census struct {
	plan    *scheme.Plan
	levels  levels
	limit   int // of the partitions
	numbers map[scheme.Label]uint32
	tuples  []string // by number, if the labels are hashes of those

	mu        sync.Mutex // the rest is also read while rows are being counted
	addresses []address
}

func (c *census) address(number int) address {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.addresses[number]
}

// renumber replaces each id with the number of its partition.
func (c *census) renumber(ids *batch.IDs) (err error) {
	values := ids.Values()
	var known []uint32 // 1 more than the number of each id, unless most ids can have no rows
	if ids.Partitions <= len(values) {
		known = make([]uint32, ids.Partitions)
	}
	for row, id := range values {
		if known != nil && known[id] > 0 {
			values[row] = known[id] - 1
		} else if values[row], err = c.number(ids, int(id)); err != nil {
			return err
		} else if known != nil {
			known[id] = values[row] + 1
		}
	}
	return nil
}

func (c *census) number(ids *batch.IDs, id int) (_ uint32, err error) {
	at := address{label: c.plan.Label(id, ids.Slots)}
	number, known := c.numbers[at.label]
	switch {
	case known && ids.Tuples != nil && ids.Tuples[id] != c.tuples[number]:
		return 0, routing.Of(c.plan).Collision(ids.Tuples[id], c.tuples[number])
	case known:
		return number, nil
	case len(c.numbers) == c.limit:
		return 0, c.tooMany()
	case c.levels != nil:
		if at.folder, err = c.levels.path(ids.Tuple(id)); err != nil {
			return 0, err
		}
	}
	if ids.Tuples != nil {
		c.tuples = append(c.tuples, strings.Clone(ids.Tuples[id]))
	}
	number = uint32(len(c.numbers))
	c.numbers[at.label] = number
	c.mu.Lock()
	defer c.mu.Unlock()
	c.addresses = append(c.addresses, at)
	return number, nil
}

// tooMany blames the term that has the most values.
func (c *census) tooMany() error {
	var blamed string
	most := 0
	for k, field := range c.plan.Fields() {
		values := map[string]bool{}
		for number, at := range c.addresses {
			var tuple string
			if c.tuples != nil {
				tuple = c.tuples[number]
			}
			values[fmt.Sprint(routing.Of(c.plan).Typed(int64(at.label), tuple)[k])] = true
		}
		if len(values) > most {
			blamed, most = describeTerm(c.plan, field.Name), len(values)
		}
	}
	what := "folders"
	if c.levels == nil {
		what = "partitions"
	}
	return fmt.Errorf("%w: the split would have more than %s %s, and %s has %s values so far; use a coarser term or a bucket, "+
		"or raise --max-folders", scheme.ErrLimit, humanize.Comma(int64(c.limit)), what, blamed, humanize.Comma(int64(most)))
}

// describeTerm spells the term that has a field as --by does, if it is a period, a bucket or a truncation.
func describeTerm(plan *scheme.Plan, field string) string {
	for _, t := range routing.Of(plan).Terms {
		if t.Name != field || len(t.Keys) != 1 {
			continue
		}
		switch suffix, _ := strings.CutPrefix(field, t.Keys[0].Name); suffix {
		case "_year", "_month", "_day", "_hour":
			return fmt.Sprintf("%q, which is %s(%s),", field, suffix[1:], t.Keys[0].Name)
		case "_bucket":
			return fmt.Sprintf("%q, which is bucket(%d, %s),", field, t.Buckets, t.Keys[0].Name)
		case "_trunc":
			return fmt.Sprintf("%q, which is truncate(%d, %s),", field, t.Width, t.Keys[0].Name)
		}
	}
	return fmt.Sprintf("%q", field)
}
