package dataset

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrOutput marks an output path that holds something which must not be replaced.
var ErrOutput = errors.New("cannot write there")

// resolve returns an absolute path without links, whose last parts need not exist.
func resolve(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if parent := filepath.Dir(filepath.Clean(path)); errors.Is(err, fs.ErrNotExist) && parent != path {
		resolved, err = resolve(parent)
		return filepath.Join(resolved, filepath.Base(path)), err
	}
	if err != nil || filepath.IsAbs(resolved) {
		return resolved, err
	}
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	return filepath.Join(here, resolved), err
}

// workPrefix starts the names of unfinished outputs, which readers of folders skip.
const workPrefix = ".cleave-unfinished-"

// besidePath returns a new hidden name in the folder of path, and so on its file system.
func besidePath(path string) string {
	return filepath.Join(filepath.Dir(path), workPrefix+rand.Text())
}

// inheritMode gives a replacement the permissions of what it will replace, so that private data stays private.
func inheritMode(replacement, old string) error {
	info, err := os.Stat(old)
	if err != nil {
		return nil // there is nothing to replace
	}
	return os.Chmod(replacement, info.Mode())
}

func syncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// checkSpared fails if any of the paths is a file of the input, by whatever name.
func (in *Input) checkSpared(paths ...string) error {
	bySize := map[int64][]*file{}
	for _, f := range in.files {
		if f.info.Mode().IsRegular() {
			bySize[f.info.Size()] = append(bySize[f.info.Size()], f)
		}
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			continue
		}
		for _, f := range bySize[info.Size()] {
			if os.SameFile(info, f.info) {
				return fmt.Errorf("%w: %s is an input; choose another output", ErrOutput, path)
			}
		}
	}
	return nil
}
