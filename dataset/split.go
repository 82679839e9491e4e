package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync/atomic"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/scheme"
)

// SplitOptions configure [Split]. The zero value is the default.
type SplitOptions struct {
	// Engine partitions the rows. The default is [cleave.Default].
	Engine *cleave.Engine
	// Format is that of the input by default.
	Format Format
	// Compression is snappy (the default), zstd, gzip, brotli, lz4 or none for Parquet, and none (the default), lz4 or
	// zstd for Arrow.
	Compression string
	// Memory is [DefaultMemory] by default. It holds for an input that was opened with [Memory.Options].
	Memory Memory
	// Overwrite lets the split replace an earlier one.
	Overwrite bool
	// Progress, if it is set, is counted up as the split goes.
	Progress *Progress
}

// Progress counts the rows that a split has read, and those that it has written to their files.
type Progress struct{ Read, Written atomic.Int64 }

// CheckOutput fails if [Split] would refuse the folder, which is worth knowing before a long input is sampled.
func CheckOutput(in *Input, dir string, overwrite bool) error {
	_, err := (&outputFolder{path: dir, overwrite: overwrite, input: in}).check()
	return err
}

// Split writes a folder with one file for each partition that has rows, in which they keep their order, and a
// manifest. A table with no rows gets one empty file. The folder appears when it is complete; until then, and after any
// failure, dir is as it was or missing.
func Split(ctx context.Context, in *Input, s scheme.Scheme, dir string, options SplitOptions) (*Manifest, error) {
	options.Memory, options.Progress = cmp.Or(options.Memory, DefaultMemory), cmp.Or(options.Progress, new(Progress))
	options.Engine = cmp.Or(options.Engine, cleave.Default())
	if options.Memory < MinMemory {
		return nil, fmt.Errorf("a split needs at least %d MiB of memory, not %d bytes", MinMemory>>20, options.Memory)
	}
	options.Format = cmp.Or(options.Format, in.Format())
	bound, err := in.bind(ctx, s, options.Format)
	if err != nil {
		return nil, err
	}
	contents, err := contentsOf(in, bound, dir)
	if err != nil {
		return nil, err
	}
	encoding, err := newEncoding(ctx, in, contents, options.Format, options.Compression)
	if err != nil {
		return nil, err
	}
	p, err := options.Engine.New(bound.scheme, bound.schema)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	if err := reshape.CheckPartitions(max(p.Plan().Partitions, 1)); err != nil {
		return nil, err
	}
	m := &Manifest{
		Version: ManifestVersion, Kind: manifestKind, Keys: bound.keys, Fingerprint: p.Plan().Fingerprint(),
		Format: encoding.format, Compression: encoding.compression,
	}
	if m.Scheme, err = s.MarshalJSON(); err != nil {
		return nil, err
	}
	folder, err := createFolder(dir, options.Overwrite, in)
	if err != nil {
		return nil, err
	}
	defer folder.abandon()

	sp := &splitter{
		options: options, allocator: in.options.Allocator, scheme: bound.scheme, buckets: hasSparkBuckets(p.Plan()),
		stored: contents.columns, encoding: encoding, dir: folder.work,
	}
	read := func(ctx context.Context) table {
		return table{bound.schema, bound.records(contents.checked(in.Records(ctx)), in.options.Allocator)}
	}
	if m.Files, err = sp.run(ctx, read, p); err == nil {
		for _, part := range m.Files {
			m.Rows += part.Rows
		}
		err = cmp.Or(m.write(folder.work), context.Cause(ctx))
	}
	if err == nil {
		err = folder.commit(m)
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok && filepath.Dir(e.Path) == folder.work {
		err = fmt.Errorf("writing %s: %w", dir, e.Err)
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}
