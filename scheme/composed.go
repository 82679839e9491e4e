package scheme

import (
	"encoding/json"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
)

// Composed places rows by several terms at once, such as a day and a hash bucket: two rows are in one partition if
// they are under every term. A term is a [Hash], a [Range], a [RoundRobin], a [Time] or a [Mongrel].
//
// Partitions are ordered by the first term, then by the second, and so on. [Plan.Values] takes a label apart into each
// term's own. If any term's plan is sparse, so is this one.
type Composed []Scheme

// Bind implements [Scheme].
func (c Composed) Bind(schema *arrow.Schema) (*Plan, error) { return bind(c, schema) }

// MarshalJSON implements [Scheme].
func (c Composed) MarshalJSON() ([]byte, error) { return marshal(c) }

// UnmarshalJSON is [Parse] for JSON that must hold a Composed.
func (c *Composed) UnmarshalJSON(data []byte) error { return unmarshal(data, c) }

var errNotATerm = fmt.Errorf("%w: a term cannot itself be composed or mapped; list the terms together, and map the whole",
	ErrInvalid)

func (c Composed) validate() error {
	switch {
	case len(c) == 0:
		return fmt.Errorf("%w: no terms", ErrInvalid)
	case len(c) > routing.MaxKeys:
		return fmt.Errorf("%w: %d terms; the most is %d", ErrLimit, len(c), routing.MaxKeys)
	}
	for k, term := range c {
		switch term.(type) {
		case Composed, *Composed, Mapped, *Mapped:
			return inTerm(k, errNotATerm)
		}
		if err := Validate(term); err != nil {
			return inTerm(k, err)
		}
	}
	return nil
}

func (c Composed) plan(schema *arrow.Schema) (*routing.Plan, error) {
	terms, keys := make([]*routing.Term, len(c)), 0
	for k, term := range c {
		bound, err := term.Bind(schema)
		if err != nil {
			return nil, inTerm(k, err)
		}
		if len(routing.Of(bound).Terms) > 1 {
			return nil, inTerm(k, errNotATerm)
		}
		terms[k], keys = routing.Of(bound).Terms[0], keys+len(bound.Columns())
	}
	if err := checkKeyCount(max(keys, 1)); err != nil {
		return nil, err
	}
	return routing.Compose(terms)
}

func inTerm(k int, err error) error { return fmt.Errorf("term %d: %w", k, err) }

func init() { documents["composed"] = func() document { return new(composedDocument) } }

type composedDocument struct {
	header
	Terms []json.RawMessage `json:"terms"`
}

func (c Composed) document() (_ document, err error) {
	d := &composedDocument{header{version, "composed"}, make([]json.RawMessage, len(c))}
	for k := 0; k < len(c) && err == nil; k++ {
		d.Terms[k], err = c[k].MarshalJSON()
	}
	return d, err
}

func (d *composedDocument) scheme() (_ Scheme, err error) {
	c := make(Composed, len(d.Terms))
	for k, term := range d.Terms {
		if c[k], err = parseWithin(term, "composed", "mapped"); err != nil {
			return nil, inTerm(k, err)
		}
	}
	return c, nil
}
