package dataset

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

// An outputFolder is filled under a hidden name beside its own, and renamed when it is complete.
type outputFolder struct {
	path      string
	work      string
	lock      *os.File // held for as long as the work goes on
	borrowed  bool     // the work folder is the empty one that was at path
	overwrite bool
	input     *Input
}

// createFolder fails now, and not after the work, if path cannot take the result.
func createFolder(path string, overwrite bool, in *Input) (*outputFolder, error) {
	path, err := resolve(path)
	if err != nil {
		return nil, err
	}
	f := &outputFolder{path: path, work: besidePath(path), overwrite: overwrite, input: in}
	found, err := f.check()
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o777)
	}
	if err != nil {
		return nil, err
	}
	removeAbandoned(path)
	if f.borrowed = found == emptyFolder; f.borrowed { // so it keeps its owner and permissions
		err = os.Rename(path, f.work)
	} else {
		err = os.Mkdir(f.work, 0o777)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %s cannot be renamed into place (%w); name a new folder in a writable one",
			ErrOutput, path, errors.Unwrap(err))
	}
	if f.lock, err = lockWork(f.work); err == nil {
		err = inheritMode(f.work, path)
	}
	if err != nil {
		f.abandon()
		return nil, err
	}
	return f, nil
}

// An occupant is what may be at the path of an output folder.
type occupant uint8

const (
	nothing occupant = iota
	emptyFolder
	earlierSplit
)

// check fails unless what is at the path may be replaced.
func (f *outputFolder) check() (occupant, error) {
	refuse := func(format string, args ...any) (occupant, error) {
		return 0, fmt.Errorf("%w: %s %s", ErrOutput, f.path, fmt.Sprintf(format, args...))
	}
	entries, err := os.ReadDir(f.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nothing, nil
	case err != nil:
		return refuse("cannot be used as a folder: %v", errors.Unwrap(err))
	case len(entries) == 0:
		return emptyFolder, nil
	case !f.overwrite:
		return refuse("is not empty; choose another folder, or replace an earlier split with --overwrite")
	}
	m, err := ReadManifest(f.path)
	if err != nil {
		return refuse("holds no earlier split, which is all that --overwrite replaces (%v)", err)
	}
	listed := m.names()
	var paths []string
	for _, entry := range entries {
		if entry.IsDir() || !listed[entry.Name()] {
			return refuse("holds %q, which is no part of its split; move that away first", entry.Name())
		}
		paths = append(paths, filepath.Join(f.path, entry.Name()))
	}
	return earlierSplit, f.input.checkSpared(paths...)
}

// names returns those of all the files of a split.
func (m *Manifest) names() map[string]bool {
	names := map[string]bool{ManifestName: true}
	for _, part := range m.Files {
		names[part.Name] = true
	}
	return names
}

// commit puts the finished folder in place, once it would survive a loss of power.
func (f *outputFolder) commit(m *Manifest) error {
	if err := f.sync(m); err != nil {
		return err
	}
	found, err := f.check() // again, since the work may have taken hours
	switch {
	case err != nil:
	case found == earlierSplit:
		err = exchange(f.work, f.path)
	case found == emptyFolder:
		err = errors.Join(os.Remove(f.path), os.Rename(f.work, f.path))
	default:
		err = os.Rename(f.work, f.path)
	}
	if err != nil {
		return err
	}
	f.borrowed = false
	return syncPath(filepath.Dir(f.path))
}

// manyFiles is the number from which flushing a whole file system is quicker than flushing each file.
const manyFiles = 1000

func (f *outputFolder) sync(m *Manifest) error {
	if len(m.Files) >= manyFiles {
		if err := syncFileSystem(f.lock); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	var group errgroup.Group
	group.SetLimit(maxOpenFiles)
	for name := range m.names() {
		group.Go(func() error { return syncPath(filepath.Join(f.work, name)) })
	}
	return errors.Join(group.Wait(), f.lock.Sync())
}

// abandon removes what has the work folder's name: unfinished work, or after a commit the split that was replaced.
func (f *outputFolder) abandon() {
	defer f.lock.Close()
	if !f.borrowed {
		_ = os.RemoveAll(f.work) // failing that, the next split tries again
		return
	}
	entries, _ := os.ReadDir(f.work)
	for _, entry := range entries {
		_ = os.Remove(filepath.Join(f.work, entry.Name()))
	}
	_ = os.Rename(f.work, f.path)
}

// exchangeInSteps swaps two folders where the system cannot. A kill between the steps leaves nothing at b, and its
// contents beside it under a name that is never cleaned away.
func exchangeInSteps(a, b string) error {
	aside := filepath.Join(filepath.Dir(b), ".cleave-replaced-"+rand.Text())
	if err := os.Rename(b, aside); err != nil {
		return err
	}
	if err := os.Rename(a, b); err != nil {
		return errors.Join(err, os.Rename(aside, b))
	}
	return os.Rename(aside, a)
}
