package placement

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/cleave-go/cleave/internal/strictjson"
)

const mappingVersion = 1

// MarshalJSON writes the compressed form under RisingWave's names, with a version.
func (m Mapping) MarshalJSON() ([]byte, error) {
	if err := checkPartitions(m.Partitions()); err != nil {
		return nil, err
	}
	last, owners := m.Compress()
	return strictjson.Marshal(struct {
		Version int      `json:"version"`
		Last    []uint32 `json:"original_indices"`
		Owners  []Worker `json:"data"`
	}{mappingVersion, last, owners})
}

// UnmarshalJSON reads what MarshalJSON writes, and RisingWave's own form, which has no version.
func (m *Mapping) UnmarshalJSON(data []byte) error {
	var last []uint32
	var owners []Worker
	version := mappingVersion
	fields := strictjson.Fields{"version": strictjson.Optional{Into: &version}, "original_indices": &last, "data": &owners}
	if err := fields.Read(data); err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if version != mappingVersion {
		return fmt.Errorf("%w: the mapping has version %d, but this release reads %d", ErrInvalid, version, mappingVersion)
	}
	read, err := Expand(last, owners)
	if err == nil {
		*m = read
	}
	return err
}

var kindNames = []string{KindUnplaced: "unplaced", KindPrefer: "prefer", KindPinned: "pinned"}

// MarshalJSON writes "unplaced", {"prefer":[...]} or {"pinned":[...]}. Equal placements give equal bytes.
func (p Placement) MarshalJSON() ([]byte, error) {
	if p.kind == KindUnplaced {
		return strictjson.Marshal(kindNames[p.kind])
	}
	for _, label := range p.labels {
		if !utf8.ValidString(label) {
			return nil, fmt.Errorf("%w: the label %q is not UTF-8", ErrInvalid, label)
		}
	}
	return strictjson.Marshal(map[string][]string{kindNames[p.kind]: append([]string{}, p.labels...)})
}

// UnmarshalJSON reads what MarshalJSON writes, with the labels in any order.
func (p *Placement) UnmarshalJSON(data []byte) error {
	name, payload, err := strictjson.Variant(data)
	var labels []string
	if err == nil && payload != nil {
		err = strictjson.Decode(payload, &labels)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	kind := slices.Index(kindNames, name)
	if kind < 0 || (Kind(kind) == KindUnplaced) != (payload == nil) {
		return fmt.Errorf(`%w: %.40s is not "unplaced", {"prefer":[...]} or {"pinned":[...]}`, ErrInvalid, data)
	}
	*p = withLabels(Kind(kind), labels)
	return nil
}
