package shuffle

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/sample"
	"github.com/cleave-go/cleave/internal/strictjson"
	"github.com/cleave-go/cleave/scheme"
)

// ErrBadSample marks bytes that are not a whole, undamaged sample in a format that this release reads.
var ErrBadSample = errors.New("invalid sample")

// A stored sample is one line of JSON, the rows, and the little-endian CRC-32 of both.
const sampleVersion = 1

type sampleHeader struct {
	Version int `json:"version"`
	sampleShape
	Seed     uint64  `json:"seed"`
	MaxBytes int     `json:"max_bytes"`
	Rows     int64   `json:"rows"`
	Rate     float64 `json:"rate"`
	Skip     int64   `json:"skip"`
	Random   []byte  `json:"random"`
}

// sampleShape is what two samples must have in common to be merged.
type sampleShape struct {
	Keys       []sampleKey `json:"keys"`
	Partitions int         `json:"partitions"`

	// That of a hash has these instead.
	Hash  json.RawMessage `json:"hash,omitempty"`
	Types []string        `json:"types,omitempty"`
}

type sampleKey struct {
	Column     string           `json:"column"`
	Type       string           `json:"type"`
	Descending bool             `json:"descending"`
	Nulls      scheme.NullOrder `json:"nulls"`
}

func (s *Sampler) shape() sampleShape {
	if s.hashed != nil {
		var shape sampleShape
		shape.Hash, _ = s.options.Hash.MarshalJSON() // it is valid
		for k := range s.hashed.Term.Keys {
			shape.Types = append(shape.Types, sample.TypeName(&s.hashed.Term.Keys[k]))
		}
		return shape
	}
	shape := sampleShape{Partitions: s.options.Partitions}
	for k, key := range s.options.Keys {
		shape.Keys = append(shape.Keys, sampleKey{key.Column, s.order.Keys[k].Type.String(), key.Descending, key.Nulls})
	}
	return shape
}

func (a sampleShape) String() string {
	if a.Hash != nil {
		return fmt.Sprintf("%v for %s", a.Types, a.Hash)
	}
	return fmt.Sprintf("%+v for %d partitions", a.Keys, a.Partitions)
}

// MarshalBinary returns the sampler's whole state, for [ParseSampler].
func (s *Sampler) MarshalBinary() ([]byte, error) {
	random, err := s.random.MarshalBinary()
	if err != nil {
		return nil, err
	}
	header, err := json.Marshal(sampleHeader{
		sampleVersion, s.shape(), s.options.Seed, s.options.MaxBytes, s.rows, s.rate, s.skip, random,
	})
	if err != nil {
		return nil, err
	}
	data := slices.Concat(header, []byte{'\n'}, s.sample.Bytes(), make([]byte, crc32.Size))
	body := data[:len(data)-crc32.Size]
	return binary.LittleEndian.AppendUint32(body, crc32.ChecksumIEEE(body)), nil
}

// ParseSampler checks and restores a sampler, for records of the given schema. It carries on as the original would.
func ParseSampler(data []byte, schema *arrow.Schema) (*Sampler, error) {
	body := data[:max(0, len(data)-crc32.Size)]
	line, rows, ok := bytes.Cut(body, []byte{'\n'})
	if !ok || crc32.ChecksumIEEE(body) != binary.LittleEndian.Uint32(data[len(body):]) {
		return nil, fmt.Errorf("%w: it is damaged or cut short", ErrBadSample)
	}
	var h sampleHeader
	if err := strictjson.UnmarshalKnown(line, &h); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadSample, err)
	}
	if h.Version != sampleVersion {
		return nil, fmt.Errorf("%w: it has version %d, but this release reads %d", ErrBadSample, h.Version, sampleVersion)
	}

	options := SamplerOptions{Partitions: h.Partitions, Seed: h.Seed, MaxBytes: h.MaxBytes}
	for _, key := range h.Keys {
		options.Keys = append(options.Keys, scheme.SortKey{Column: key.Column, Descending: key.Descending, Nulls: key.Nulls})
	}
	if h.Hash != nil {
		options.Hash = new(scheme.Hash)
		if err := options.Hash.UnmarshalJSON(h.Hash); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrBadSample, err)
		}
	}
	s, err := NewSampler(schema, options)
	if err != nil {
		return nil, err
	}
	if !reflect.DeepEqual(s.shape(), h.sampleShape) {
		return nil, fmt.Errorf("%w: the sample is of %v, but the schema gives %v", scheme.ErrType, h.sampleShape, s.shape())
	}
	s.rows, s.rate, s.skip = h.Rows, h.Rate, h.Skip
	if s.sample, err = sample.NewRows(s.order, rows); err == nil {
		err = s.random.UnmarshalBinary(h.Random)
	}
	if err == nil && s.hashed != nil {
		err = s.hashed.Check(s.sample)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadSample, err)
	}
	if !s.consistent() {
		return nil, fmt.Errorf("%w: its counts disagree with its rows", ErrBadSample)
	}
	return s, nil
}

func (s *Sampler) consistent() bool {
	const leastRate = 0x1p-64
	kept := int64(s.sample.Len())
	switch {
	case s.overfull(len(s.sample.Bytes())): // not by Size, for which a stored sample need not leave room
		return false
	case s.exact():
		return s.rows == kept && s.skip == 0
	default:
		return s.rate >= leastRate && s.rate < 1 && s.rows >= kept && s.skip >= 0
	}
}
