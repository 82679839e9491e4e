package output

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/cespare/xxhash/v2"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/dataset/internal/input"
	"github.com/cleave-go/cleave/dataset/internal/local"
	"github.com/cleave-go/cleave/dataset/internal/manifest"
	"github.com/cleave-go/cleave/internal/parallel"
	"github.com/cleave-go/cleave/scheme"
)

// Verify reports each way in which a split differs from its manifest. An error means that it could not tell.
func Verify(
	ctx context.Context, dir string, engine *cleave.Engine, threads int, report func(file, cause string),
) (*manifest.Manifest, error) {
	m, err := manifest.Read(dir)
	if err != nil {
		return nil, err
	}
	s, _, err := manifest.ReadScheme(filepath.Join(dir, manifest.Name))
	if err != nil {
		return nil, err
	}
	threads = min(cmp.Or(max(threads, 0), runtime.GOMAXPROCS(0)), maxOpenFiles)
	v := &verifier{dir: dir, scheme: s, threads: threads, report: report}
	err = v.checkListing(m)
	if err == nil {
		err = v.sift(ctx, func(_ int, part listedPart) error { return checkBytes(ctx, filepath.Join(dir, part.Name), part.Part) })
	}
	if err == nil && len(v.parts) > 0 {
		err = v.checkRows(ctx, m, engine)
	}
	return m, err
}

type verifier struct {
	dir     string
	scheme  scheme.Scheme
	threads int
	report  func(file, cause string)
	parts   []listedPart // those in which no fault has been found yet
}

type listedPart struct {
	manifest.Part
	before int // the files of its partition that come before it
}

func (v *verifier) checkListing(m *manifest.Manifest) error {
	err := walk(v.dir, m, func(name string, entry fs.DirEntry, listed manifest.Entry) error {
		if listed == 0 && !input.IsHidden(entry) {
			v.report(name, "it is not in the manifest")
		}
		return nil
	})
	if err != nil {
		return err
	}
	var rows int64
	files := map[scheme.Label]int{}
	for _, part := range m.Files {
		before := files[part.Label()]
		if m.MayBeNamedRight(part, before) && (before == 0 || m.MaxFileSize > 0) {
			v.parts = append(v.parts, listedPart{part, before})
		} else {
			v.report(part.Name, "the manifest lists it twice, or for the wrong partition")
		}
		files[part.Label()]++
		rows += part.Rows
	}
	if rows != m.Rows {
		v.report(manifest.Name, fmt.Sprintf("its files have %d rows, not %d", rows, m.Rows))
	}
	return nil
}

// sift checks each remaining part, and drops those that fail.
func (v *verifier) sift(ctx context.Context, check func(i int, part listedPart) error) error {
	faults := make([]error, len(v.parts))
	group, _ := parallel.NewGroup(ctx, v.threads)
	for i, part := range v.parts {
		group.Go(func() error {
			if ctx.Err() == nil {
				faults[i] = check(i, part)
			}
			return context.Cause(ctx)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	sound := v.parts[:0]
	for i, fault := range faults {
		if e, ok := errors.AsType[*local.Error](fault); ok {
			fault = e.Err
		}
		if fault == nil {
			sound = append(sound, v.parts[i])
		} else {
			v.report(v.parts[i].Name, fault.Error())
		}
	}
	v.parts = sound
	return nil
}

func checkBytes(ctx context.Context, path string, part manifest.Part) error {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("it is missing")
	}
	if err != nil {
		return err
	}
	defer f.Close()
	defer context.AfterFunc(ctx, func() { f.Close() })()
	digest := xxhash.New()
	size, err := io.Copy(digest, f)
	switch {
	case err != nil:
		return err
	case size != part.Bytes:
		return fmt.Errorf("it was altered: it has %d bytes, not %d", size, part.Bytes)
	case hex.EncodeToString(digest.Sum(nil)) != part.XXH64:
		return errors.New("it was altered: its checksum differs")
	}
	return nil
}
