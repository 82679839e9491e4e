package scheme

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/cleave-go/cleave/scheme/mongreldb"
	"github.com/cleave-go/cleave/scheme/placement"
)

// These are a stored format, like those beside [header].
type (
	timeDocument struct {
		header
		Key    string `json:"key"`
		Period Period `json:"period"`
	}
	mongrelDocument struct {
		header
		Partitioning json.RawMessage               `json:"partitioning"` // in MongrelDB's own form
		Columns      map[mongreldb.ColumnID]string `json:"columns"`
		Spread       []string                      `json:"spread,omitempty"`
		Table        uint64                        `json:"table,omitempty"`
		Tablets      []tabletDocument              `json:"tablets,omitempty"`
	}
	tabletDocument struct {
		ID     uint64            `json:"id"`
		Table  uint64            `json:"table,omitempty"`
		State  string            `json:"state,omitempty"`
		Bounds *mongreldb.Bounds `json:"bounds"`
	}
	mappedDocument struct {
		header
		Scheme  json.RawMessage   `json:"scheme"`
		Mapping placement.Mapping `json:"mapping"`
	}
)

var stateNames = []string{
	mongreldb.Active: "Active", mongreldb.Splitting: "Splitting", mongreldb.Merging: "Merging",
	mongreldb.Creating: "Creating", mongreldb.Retiring: "Retiring", mongreldb.Retired: "Retired",
}

// UnmarshalJSON is [Parse] for JSON that must hold a time scheme.
func (t *Time) UnmarshalJSON(data []byte) error { return unmarshal(data, t) }

// UnmarshalJSON is [Parse] for JSON that must hold a MongrelDB scheme.
func (m *Mongrel) UnmarshalJSON(data []byte) error { return unmarshal(data, m) }

// UnmarshalJSON is [Parse] for JSON that must hold a mapped scheme.
func (m *Mapped) UnmarshalJSON(data []byte) error { return unmarshal(data, m) }

// MarshalJSON implements [Scheme].
func (t Time) MarshalJSON() ([]byte, error) {
	return marshal(t, timeDocument{header{FormatVersion, "time"}, t.Key, t.Period})
}

func (d *timeDocument) scheme() (Scheme, error) { return Time{d.Key, d.Period}, nil }

// MarshalJSON implements [Scheme].
func (m Mongrel) MarshalJSON() ([]byte, error) {
	if err := m.Validate(); err != nil {
		return nil, err
	}
	partitioning, err := m.Partitioning.MarshalJSON()
	if err != nil {
		return nil, err
	}
	d := mongrelDocument{header{FormatVersion, "mongreldb"}, partitioning, m.Columns, m.Spread, m.Table, nil}
	for _, t := range m.Tablets {
		d.Tablets = append(d.Tablets, tabletDocument{t.ID, t.Table, stateNames[t.State], &t.Bounds})
	}
	return json.Marshal(d)
}

func (d *mongrelDocument) scheme() (Scheme, error) {
	partitioning, err := mongreldb.Parse(d.Partitioning)
	if err != nil {
		return nil, fmt.Errorf(`%w: "partitioning": %w`, ErrInvalid, err)
	}
	m := Mongrel{Partitioning: partitioning, Columns: d.Columns, Spread: d.Spread, Table: d.Table}
	if d.Tablets != nil {
		m.Tablets = mongreldb.Tablets{}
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

// MarshalJSON implements [Scheme].
func (m Mapped) MarshalJSON() ([]byte, error) {
	if err := m.Validate(); err != nil {
		return nil, err
	}
	inner, err := m.Scheme.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return json.Marshal(mappedDocument{header{FormatVersion, "mapped"}, inner, m.Mapping})
}

func (d *mappedDocument) scheme() (Scheme, error) {
	var inner header
	switch err := json.Unmarshal(d.Scheme, &inner); {
	case err != nil:
		return nil, fmt.Errorf(`%w: "scheme" must be a scheme`, ErrInvalid)
	case inner.Kind == d.Kind: // refused before it is parsed, which would take time in the square of the depth
		return nil, errMappedTwice
	}
	s, err := Parse(d.Scheme)
	if err != nil {
		return nil, fmt.Errorf(`in "scheme": %w`, err)
	}
	return Mapped{s, d.Mapping}, nil
}
