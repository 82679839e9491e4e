// Package output writes a table as a split, or as one file with a column of labels, and verifies a split.
package output

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/dataset/internal/input"
	"github.com/cleave-go/cleave/dataset/internal/keys"
	"github.com/cleave-go/cleave/dataset/internal/manifest"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/cmdinput"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
)

// Options are those of package dataset, which describes them, and a report to fill in.
type Options struct {
	Engine      *cleave.Engine
	Format      manifest.Format
	Compression string
	Memory      Memory
	Overwrite   bool
	Columns     []string
	MaxFileSize int64
	Report      *cmdinput.Report
}

// Split writes a folder with one file for each partition that has rows, and a manifest.
func Split(ctx context.Context, in *input.Input, s scheme.Scheme, dir string, options Options) (*manifest.Manifest, error) {
	options.Engine = cmp.Or(options.Engine, cleave.Default())
	options.Format = cmp.Or(options.Format, in.Format())
	if options.Memory < MinMemory {
		return nil, fmt.Errorf("a split needs at least %d MiB of memory, not %d bytes", MinMemory>>20, options.Memory)
	}
	if options.MaxFileSize < 0 {
		return nil, fmt.Errorf("the size of a file cannot be limited to %d bytes", options.MaxFileSize)
	}
	bound, err := keys.Bind(ctx, in, s, options.Format)
	if err == nil && len(options.Columns) > 0 {
		if in, err = narrow(in, options.Columns, bound); err == nil {
			bound, err = keys.Bind(ctx, in, s, options.Format)
		}
	}
	if err != nil {
		return nil, err
	}
	contents, err := contentsOf(in, bound, options.Columns, dir)
	if err != nil {
		return nil, err
	}
	encoding, err := newEncoding(ctx, in, contents, options)
	if err != nil {
		return nil, err
	}
	if err := backend.CheckMovable(routing.Of(bound.Plan)); err != nil {
		return nil, err
	}
	options.Report.Plan = bound.Plan
	options.Report.Converted = bound.Schema.Fields()[in.Schema.NumFields():]
	m := &manifest.Manifest{
		Kind: manifest.Kind, Keys: bound.Types(), Fingerprint: bound.Plan.Fingerprint(),
		Format: options.Format, Compression: encoding.compression,
		Layout: manifest.Layout{MaxFileSize: options.MaxFileSize, OmittedKeys: contents.omittedKeys},
	}
	if m.Scheme, err = s.MarshalJSON(); err != nil {
		return nil, err
	}
	folder, err := createFolder(dir, options.Overwrite, in)
	if err != nil {
		return nil, err
	}
	defer folder.abandon()

	sp := &splitter{options: options, in: in, bound: bound, contents: contents, encoding: encoding, manifest: m, dir: folder.work}
	err = sp.run(ctx)
	if err == nil {
		err = cmp.Or(m.Write(folder.work), context.Cause(ctx))
	}
	if err == nil {
		err = folder.commit(m)
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok && strings.HasPrefix(e.Path, folder.work+string(filepath.Separator)) {
		err = fmt.Errorf("writing %s: %w", dir, e.Err)
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}
