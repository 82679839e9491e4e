package chunked

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/sample"
	"github.com/cleave-go/cleave/shuffle"
)

// A Sample is a sampler that knows its key columns, so that it can be restored where there is no schema.
type Sample struct {
	*shuffle.Sampler
	keys *batch.Batch // with no rows
}

// TakeSample samples a source. Of one on a device, it downloads the key columns.
func TakeSample(ctx context.Context, s Source, options shuffle.SamplerOptions) (*Sample, error) {
	schema := named(s.Schema)
	names, err := keysOf(options, schema)
	if err != nil {
		return nil, err
	}
	var columns []int
	var fields []arrow.Field
	for _, name := range names {
		if i := schema.FieldIndices(name)[0]; !slices.Contains(columns, i) {
			columns = append(columns, i)
			fields = append(fields, schema.Field(i))
		}
	}
	none, err := reshape.Empty(arrow.NewSchema(fields, nil))
	if err != nil {
		return nil, err
	}
	sampler, err := shuffle.NewSampler(none.Schema, options)
	if err != nil {
		return nil, err
	}
	return &Sample{sampler, none}, s.each(ctx, 0, func(b *batch.Batch, _ int64) error {
		keys := b.Select(columns)
		defer keys.Release()
		record, err := s.Engine.Download(ctx, keys)
		if err != nil {
			return err
		}
		defer record.Release()
		return sampler.Add(record)
	})
}

// keysOf returns the names of the keys to sample, which it checks against the whole schema.
func keysOf(options shuffle.SamplerOptions, schema *arrow.Schema) (names []string, err error) {
	if options.Hash != nil {
		_, err = options.Hash.Bind(schema)
		return options.Hash.Keys, err
	}
	for _, key := range options.Keys {
		names = append(names, key.Column)
	}
	_, err = sample.OrderOf(options.Keys, schema)
	return names, err
}

// MarshalBinary returns the size of the key columns' packed header as a varint, that header, and the sampler's own
// form. The last two have versions and checksums.
func (s *Sample) MarshalBinary() ([]byte, error) {
	header, _, _ := reshape.Describe(s.keys)
	sampler, err := s.Sampler.MarshalBinary()
	return slices.Concat(binary.AppendUvarint(nil, uint64(len(header))), header, sampler), err
}

// ParseSample checks and restores a sample. It keeps no reference to data.
func ParseSample(data []byte) (*Sample, error) {
	size, n := binary.Uvarint(data)
	if n <= 0 || size > uint64(len(data)-n) {
		return nil, fmt.Errorf("%w: it is damaged or cut short", shuffle.ErrBadSample)
	}
	data = slices.Clone(data[n:])
	keys, err := reshape.Open(&batch.Packed{Header: data[:size]})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", shuffle.ErrBadSample, err)
	}
	sampler, err := shuffle.ParseSampler(data[size:], keys.Schema)
	return &Sample{sampler, keys}, err
}
