package scheme

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
)

// Composed places rows by several terms at once, such as a day and a hash bucket: two rows are in one partition if
// they are under every term. A term is any other scheme but a [Mapped], a [Spread] or a [Replicate].
//
// If any term's plan is sparse, so is this one. Unless a term is a [Value], partitions are ordered by
// the first term, then by the second, and so on, and [Plan.Values] takes a label apart into each term's own.
type Composed []Scheme

// Bind implements [Scheme].
func (c Composed) Bind(schema *arrow.Schema) (*Plan, error) { return bind(c, schema) }

// MarshalJSON implements [Scheme].
func (c Composed) MarshalJSON() ([]byte, error) {
	var d composedDocument
	for _, term := range c {
		d.Terms = append(d.Terms, termDocument{term})
	}
	return marshal(c, d)
}

// UnmarshalJSON is [Parse] for JSON that must hold a Composed.
func (c *Composed) UnmarshalJSON(data []byte) error { return unmarshal(data, c) }

var (
	errNotATerm = fmt.Errorf("%w: a term cannot be composed or mapped; list the terms together, and map the whole", ErrInvalid)
	errHotTerm  = fmt.Errorf("%w: a scheme with hot keys cannot be composed; hash all the keys together", ErrInvalid)
	notTerms    = refusals{
		Composed{}.kind(): errNotATerm, Mapped{}.kind(): errNotATerm, Spread{}.kind(): errHotTerm, Replicate{}.kind(): errHotTerm,
	}
)

func init() { register[composedDocument](Composed{}) }

func (Composed) kind() string { return "composed" }

func (c Composed) validate() error {
	switch {
	case len(c) == 0:
		return fmt.Errorf("%w: no terms", ErrInvalid)
	case len(c) > routing.MaxKeys:
		return fmt.Errorf("%w: %d terms; the most is %d", ErrLimit, len(c), routing.MaxKeys)
	}
	for k, term := range c {
		if err := validateWithin(term, notTerms); err != nil {
			return fmt.Errorf("term %d: %w", k, err)
		}
	}
	return nil
}

func (c Composed) plan(schema *arrow.Schema) (*routing.Plan, error) {
	terms := make([]*routing.Term, len(c))
	for k, term := range c {
		var err error
		if terms[k], err = bindTerm(term, schema); err != nil {
			return nil, fmt.Errorf("term %d: %w", k, err)
		}
	}
	return routing.Compose(terms)
}

func bindTerm(term Scheme, schema *arrow.Schema) (*routing.Term, error) {
	bound, err := term.Bind(schema)
	switch {
	case err != nil:
		return nil, err
	case len(routing.Of(bound).Terms) > 1:
		return nil, errNotATerm
	case routing.Of(bound).HasHot():
		return nil, errHotTerm
	}
	return routing.Of(bound).Terms[0], nil
}

type composedDocument struct {
	Terms []termDocument `json:"terms"`
}

func (d composedDocument) scheme() (Scheme, error) {
	var c Composed
	for _, term := range d.Terms {
		c = append(c, term.Scheme)
	}
	return c, nil
}

type termDocument struct{ Scheme }

func (d *termDocument) UnmarshalJSON(data []byte) (err error) {
	d.Scheme, err = decode(data, notTerms)
	return err
}
