package placement

import (
	"github.com/cleave-go/cleave/internal/strictjson"
)

const mappingVersion = 1

// A mappingForm is the compressed form under RisingWave's names. RisingWave's own has no version.
type mappingForm struct {
	Version *int     `json:"version"`
	Last    []uint32 `json:"original_indices"`
	Owners  []Worker `json:"data"`
}

// MarshalJSON writes the compressed form under RisingWave's names, with a version.
func (m Mapping) MarshalJSON() ([]byte, error) {
	if err := checkPartitions(m.Partitions()); err != nil {
		return nil, err
	}
	last, owners := m.Compress()
	return strictjson.Marshal(mappingForm{new(mappingVersion), last, owners})
}

// UnmarshalJSON reads what MarshalJSON writes, and RisingWave's own form, which has no version.
func (m *Mapping) UnmarshalJSON(data []byte) error {
	var form mappingForm
	if err := strictjson.Struct(data, &form); err != nil {
		return invalid("%w", err)
	}
	if form.Version != nil && *form.Version != mappingVersion {
		return invalid("the mapping has version %d, but this release reads %d", *form.Version, mappingVersion)
	}
	read, err := Expand(form.Last, form.Owners)
	if err == nil {
		*m = read
	}
	return err
}

// MarshalJSON writes "unplaced", {"prefer":[...]} or {"pinned":[...]}. Equal placements give equal bytes.
func (p Placement) MarshalJSON() ([]byte, error) {
	if p.rule == "" {
		return strictjson.Marshal(unplaced)
	}
	text, err := strictjson.Marshal(map[string][]string{p.rule: p.labels})
	if err != nil {
		return nil, invalid("the labels %q are not all UTF-8", p.labels)
	}
	return text, nil
}

// UnmarshalJSON reads what MarshalJSON writes, with the labels in any order.
func (p *Placement) UnmarshalJSON(data []byte) error {
	var labels []string
	rule, err := strictjson.Enum(data, map[string]any{unplaced: nil, prefer: &labels, pinned: &labels})
	switch {
	case err != nil:
		return invalid("%w", err)
	case rule == unplaced:
		*p = Unplaced()
	default:
		*p = withLabels(rule, labels)
	}
	return nil
}
