package output

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/cleave-go/cleave/dataset/internal/input"
	"github.com/cleave-go/cleave/dataset/internal/manifest"
	"github.com/cleave-go/cleave/internal/parallel"
)

// An outputFolder is filled under a hidden name beside its own, and renamed when it is complete.
type outputFolder struct {
	path      string
	work      string
	lock      *os.File // held for as long as the work goes on
	overwrite bool
	input     *input.Input
}

// createFolder fails now, and not after the work, if path cannot take the result.
func createFolder(path string, overwrite bool, in *input.Input) (*outputFolder, error) {
	path, err := resolve(path)
	if err != nil {
		return nil, err
	}
	f := &outputFolder{path: path, work: besidePath(path), overwrite: overwrite, input: in}
	found, err := f.check()
	if err == nil {
		err = makeFolders(filepath.Dir(f.path))
	}
	if err != nil {
		return nil, err
	}
	removeAbandoned(f.path)
	if found == emptyFolder {
		err = borrow(f.path, f.beginIn)
	} else {
		err = os.Mkdir(f.work, 0o777)
	}
	if err != nil {
		f.abandon()
		return nil, fmt.Errorf("%w: %s cannot be renamed into place (%w); name a new folder in a writable one",
			ErrOutput, f.path, cmp.Or(errors.Unwrap(err), err))
	}
	f.lock, err = lockWork(f.work)
	if err == nil && found == earlierSplit {
		err = inheritMode(f.work, f.path)
	}
	if err != nil {
		f.abandon()
		return nil, err
	}
	return f, nil
}

// CheckFolder fails if [Split] would refuse the folder.
func CheckFolder(in *input.Input, dir string, overwrite bool) error {
	_, err := (&outputFolder{path: dir, overwrite: overwrite, input: in}).check()
	return err
}

// beginIn makes the work folder inside another, so that its files get the group and the access that they would there.
func (f *outputFolder) beginIn(dir string) error {
	inside := filepath.Join(dir, filepath.Base(f.work))
	if err := os.Mkdir(inside, 0o700); err != nil {
		return err
	}
	return os.Rename(inside, f.work)
}

// borrow fills an empty folder under a hidden name, so that its files appear all at once. It stays the folder that its
// user made, which may be a shell's working folder. Meanwhile an empty copy has its name, in case of a kill.
func borrow(path string, fill func(dir string) error) error {
	lock, err := lockWork(path)
	if err != nil {
		return err
	}
	defer lock.Close()
	hidden := besidePath(path)
	if err := os.Mkdir(hidden, 0o700); err != nil {
		return err
	}
	defer os.Remove(hidden)
	_ = inheritMode(hidden, path) // failing that, it is private
	if err := exchange(hidden, path); err != nil {
		return err
	}
	if entries, _ := os.ReadDir(hidden); len(entries) > 0 {
		err = fmt.Errorf("%w: something else has just written to %s", ErrOutput, path)
	} else if err = fill(hidden); err != nil {
		entries, _ := os.ReadDir(hidden)
		for _, entry := range entries {
			_ = os.RemoveAll(filepath.Join(hidden, entry.Name()))
		}
	}
	// Unlike os.Rename, this takes the place of an empty folder.
	return cmp.Or(err, os.NewSyscallError("rename", syscall.Rename(hidden, path)))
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
	resolved, err := resolve(f.path)
	if err != nil {
		return 0, err
	}
	if err := checkUngoverned(f.path, filepath.Join(resolved, manifest.Name)); err != nil {
		return 0, err
	}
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
	m, err := manifest.Read(f.path)
	if err != nil {
		return refuse("holds no earlier split, which is all that --overwrite replaces (%v)", err)
	}
	var paths []string
	err = walk(f.path, m, func(name string, entry fs.DirEntry, listed manifest.Entry) (err error) {
		switch {
		case listed == 0 || entry.IsDir() != (listed == manifest.IsFolder):
			_, err = refuse("holds %q, which is no part of its split; move that away first", name)
		case listed == manifest.IsFile:
			paths = append(paths, filepath.Join(f.path, name))
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	return earlierSplit, checkSpared(f.input, paths...)
}

// commit puts the finished folder in place, once it would survive a loss of power.
func (f *outputFolder) commit(m *manifest.Manifest) error {
	if err := f.sync(m); err != nil {
		return err
	}
	for _, part := range m.Files { // a cleaner of old or hidden files may have removed some
		if info, err := os.Stat(filepath.Join(f.work, part.Name)); err != nil || info.Size() != part.Bytes {
			return cmp.Or(err, fmt.Errorf("something else has altered %s in %s", part.Name, f.work))
		}
	}
	found, err := f.check() // again, since the work may have taken hours
	switch {
	case err != nil:
	case found == earlierSplit:
		err = exchange(f.work, f.path)
	case found == emptyFolder:
		err = borrow(f.path, func(dir string) error { return f.moveTo(dir, m) })
	default:
		err = os.Rename(f.work, f.path)
	}
	if err != nil {
		return err
	}
	return syncPath(filepath.Dir(f.path))
}

func (f *outputFolder) moveTo(dir string, m *manifest.Manifest) error {
	for name := range m.Entries() {
		if strings.Contains(name, "/") {
			continue // it moves with its folder
		}
		if err := os.Rename(filepath.Join(f.work, name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return syncPath(dir)
}

// manyFiles is the number from which flushing a whole file system is quicker than flushing each file.
const manyFiles = 1000

func (f *outputFolder) sync(m *manifest.Manifest) error {
	if len(m.Files) >= manyFiles {
		if err := syncFileSystem(f.lock); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	group, _ := parallel.NewGroup(context.Background(), maxOpenFiles)
	for name := range m.Entries() {
		group.Go(func() error { return syncPath(filepath.Join(f.work, name)) })
	}
	return errors.Join(group.Wait(), f.lock.Sync())
}

// abandon removes what has the work folder's name: unfinished work, or after a commit the split that was replaced.
func (f *outputFolder) abandon() {
	_ = os.RemoveAll(f.work) // failing that, the next split tries again
	f.lock.Close()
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
