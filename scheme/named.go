package scheme

import (
	"fmt"
	"maps"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
)

// Named is a term with another name for its field in [Plan.Fields]. That changes no label and no fingerprint.
type Named struct {
	Name string
	Term Scheme
}

// Bind implements [Scheme].
func (n Named) Bind(schema *arrow.Schema) (*Plan, error) { return bind(n, schema) }

// MarshalJSON implements [Scheme].
func (n Named) MarshalJSON() ([]byte, error) {
	return marshal(n, namedDocument{n.Name, unnamedDocument{n.Term}})
}

// UnmarshalJSON is [Parse] for JSON that must hold a Named.
func (n *Named) UnmarshalJSON(data []byte) error { return unmarshal(data, n) }

var notNameable = refusals{Named{}.kind(): fmt.Errorf("%w: the term is already named; give it one name", ErrInvalid)}

func init() {
	maps.Copy(notNameable, notTerms)
	register[namedDocument](Named{})
}

func (Named) kind() string { return "named" }

func (n Named) validate() error {
	if n.Name == "" || n.Term == nil {
		return fmt.Errorf(`%w: a named term needs both a "name" and a "term"`, ErrInvalid)
	}
	return validateWithin(n.Term, notNameable)
}

func (n Named) plan(schema *arrow.Schema) (*routing.Plan, error) {
	term, err := bindTerm(n.Term, schema)
	if err != nil {
		return nil, err
	}
	named := *term
	named.Name = n.Name
	return named.Plan(), nil
}

type namedDocument struct {
	Name  string          `json:"name"`
	Inner unnamedDocument `json:"term"`
}

func (d namedDocument) scheme() (Scheme, error) { return Named{d.Name, d.Inner.Scheme}, nil }

type unnamedDocument struct{ Scheme }

func (d *unnamedDocument) UnmarshalJSON(data []byte) (err error) {
	d.Scheme, err = decode(data, notNameable)
	return err
}
