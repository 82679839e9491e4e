package scheme

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cleave-go/cleave/scheme/mongreldb"
)

type mongrelDocument struct {
	Partitioning partitioningDocument          `json:"partitioning"`
	Columns      map[mongreldb.ColumnID]string `json:"columns"`
	Spread       []string                      `json:"spread,omitempty"`
	Table        uint64                        `json:"table,omitempty"`
	Tablets      []tabletDocument              `json:"tablets,omitempty"`
}

// A partitioningDocument is in MongrelDB's own form.
type partitioningDocument struct{ mongreldb.Partitioning }

func (d *partitioningDocument) UnmarshalJSON(data []byte) (err error) {
	d.Partitioning, err = mongreldb.Parse(data)
	return err
}

type tabletDocument struct {
	ID     uint64            `json:"id"`
	Table  uint64            `json:"table,omitempty"`
	State  string            `json:"state,omitempty"`
	Bounds *mongreldb.Bounds `json:"bounds"`
}

func (m Mongrel) document() document {
	d := mongrelDocument{partitioningDocument{m.Partitioning}, m.Columns, m.Spread, m.Table, nil}
	for _, t := range m.Tablets {
		d.Tablets = append(d.Tablets, tabletDocument{t.ID, t.Table, t.State.String(), &t.Bounds})
	}
	return d
}

func (d mongrelDocument) scheme() (Scheme, error) {
	m := Mongrel{Partitioning: d.Partitioning.Partitioning, Columns: d.Columns, Spread: d.Spread, Table: d.Table}
	if d.Tablets != nil {
		m.Tablets = mongreldb.Tablets{}
	}
	var stateNames []string
	for state := range mongreldb.Retired + 1 {
		stateNames = append(stateNames, state.String())
	}
	for _, t := range d.Tablets {
		state := slices.Index(stateNames, cmp.Or(t.State, stateNames[mongreldb.Active]))
		if state < 0 || t.Bounds == nil {
			return nil, fmt.Errorf(`%w: tablet %d needs "bounds", and a "state" among %q`, ErrInvalid, t.ID, stateNames)
		}
		m.Tablets = append(m.Tablets, mongreldb.Tablet{ID: t.ID, Table: t.Table, State: mongreldb.State(state), Bounds: *t.Bounds})
	}
	return m, nil
}
