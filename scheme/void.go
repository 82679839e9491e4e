package scheme

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
)

// A void gives every row the value null, as Iceberg's transform of that name does, and so makes one partition. Key only names
// and types its field: it is not read, and is not among [Plan.Columns]. With no Key, and unless it is [Named], the term has
// no field, and stands for a table that is not partitioned.
type void struct {
	Key string `json:"key"`
}

// Bind implements [Scheme].
func (v void) Bind(schema *arrow.Schema) (*Plan, error) { return bind(v, schema) }

// MarshalJSON implements [Scheme].
func (v void) MarshalJSON() ([]byte, error) { return marshal(v, voidDocument(v)) }

func init() { register[voidDocument](void{}) }

func (void) kind() string { return "void" }

func (void) validate() error { return nil }

func (v void) plan(schema *arrow.Schema) (*routing.Plan, error) {
	term := &routing.Term{
		Kind: routing.ByPosition, Constant: true, Partitions: 1, Buckets: 1, FirstLabel: routing.NullLabel, Result: arrow.Null,
	}
	if v.Key != "" {
		key, err := routing.BindField(v.Key, schema)
		if err != nil {
			return nil, err
		}
		term.Name, term.Result = v.Key+"_null", key.ValueType()
	}
	return term.Plan(), nil
}

type voidDocument void

func (d voidDocument) scheme() (Scheme, error) { return void(d), nil }
