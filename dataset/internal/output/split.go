// Package output writes a table as a split, or as one file with a column of labels, and verifies a split.
package output

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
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
	Layout      Layout
	MaxFolders  int
	Report      *cmdinput.Report
}

// Split writes a folder with the files of each partition that has rows, and a manifest.
func Split(ctx context.Context, in *input.Input, s scheme.Scheme, dir string, options Options) (*manifest.Manifest, error) {
	options.Engine = cmp.Or(options.Engine, cleave.Default())
	options.Format = cmp.Or(options.Format, in.Format())
	switch {
	case options.Memory < MinMemory:
		return nil, fmt.Errorf("a split needs at least %d MiB of memory, not %d bytes", MinMemory>>20, options.Memory)
	case options.MaxFileSize < 0 || options.MaxFolders < 0:
		return nil, errors.New("the limits on the size of a file and on the folders cannot be negative")
	}
	sp := &splitter{options: options, in: in, out: dir}
	if err := sp.prepare(ctx, s); err != nil {
		return nil, err
	}
	defer sp.levels.release()
	folder, err := createFolder(dir, options.Overwrite, in)
	if err != nil {
		return nil, err
	}
	defer folder.abandon()

	m := sp.manifest
	err = sp.run(ctx, folder.work)
	if err == nil {
		m.Folders = sp.levels.folders() // now with their orders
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

// prepare settles all that does not depend on the rows, and begins the manifest.
func (s *splitter) prepare(ctx context.Context, by scheme.Scheme) (err error) {
	if by, err = s.bind(ctx, by); err != nil {
		return err
	}
	o := &s.options
	s.rows = s.in
	if s.contents, err = contentsOf(s.in, s.bound, o.Columns, s.levels, s.out); err != nil {
		return err
	}
	if s.encoding, err = newEncoding(ctx, s.in, s.contents, *o); err != nil {
		return err
	}
	if err := backend.CheckMovable(routing.Of(s.bound.Plan)); err != nil {
		return err
	}
	o.Report.Plan = s.bound.Plan
	o.Report.Converted = s.bound.Schema.Fields()[s.in.Schema.NumFields():]
	s.manifest = &manifest.Manifest{
		Kind: manifest.Kind, Keys: s.bound.Types(), Fingerprint: s.bound.Plan.Fingerprint(),
		Format: o.Format, Compression: s.encoding.compression,
		Layout: manifest.Layout{MaxFileSize: o.MaxFileSize, OmittedKeys: s.contents.omittedKeys, Folders: s.levels.folders()},
	}
	if s.manifest.Schema, err = s.contents.describe(s.levels); err != nil {
		return err
	}
	if s.manifest.Scheme, err = by.MarshalJSON(); err != nil || o.Format != manifest.Parquet {
		return err
	}
	s.rows = s.in.Narrowed(s.bound.Names())
	s.bound = s.bound.WithPayloadOf(s.rows.Schema)
	return nil
}

// bind narrows the input to the columns that are needed, and binds the scheme to those. It returns the scheme to record.
func (s *splitter) bind(ctx context.Context, by scheme.Scheme) (_ scheme.Scheme, err error) {
	o := &s.options
	if s.bound, err = keys.Bind(ctx, s.in, by, o.Format); err != nil {
		return nil, err
	}
	if by, err = withBareVoids(by, s.bound.Plan); err != nil {
		return nil, err
	}
	if len(o.Columns) > 0 {
		if s.in, err = narrow(s.in, o.Columns, s.bound); err != nil {
			return nil, err
		}
		if s.bound, err = keys.Bind(ctx, s.in, by, o.Format); err != nil {
			return nil, err
		}
	}
	s.levels, err = levelsFor(o.Layout, by, s.bound.Plan)
	for _, l := range s.levels {
		if err := l.noteConversion(s.in.Schema); err != nil {
			return nil, err
		}
		if l.Column && len(o.Columns) > 0 && !slices.Contains(o.Columns, l.Name) { // every reader would find it anyway
			o.Columns = append(slices.Clip(o.Columns), l.Name)
		}
	}
	return by, err
}
