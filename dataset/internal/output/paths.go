package output

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cleave-go/cleave/dataset/internal/governed"
	"github.com/cleave-go/cleave/dataset/internal/input"
	"github.com/cleave-go/cleave/dataset/internal/local"
)

// ErrOutput marks an output path that cannot be used, or holds something which must not be replaced.
var ErrOutput = errors.New("cannot write there")

// resolve is [local.RealPath] for an output, whose last parts need not exist. It takes them off one by one, since cleaning a
// path that has ".." after a link would name another place.
func resolve(path string) (string, error) {
	if path == "" {
		return "", fmt.Errorf("%w: the output's path is empty", ErrOutput)
	}
	if err := local.Check(path); err != nil {
		return "", fmt.Errorf("%w: %s: %w", ErrOutput, path, err)
	}
	resolved, err := local.RealPath(path)
	parent, last := filepath.Split(strings.TrimRight(filepath.FromSlash(path), string(filepath.Separator)))
	if err == nil {
		return resolved, nil
	}
	if !errors.Is(err, fs.ErrNotExist) || last == "" || path == "." {
		return "", fmt.Errorf("%w: %s: %w", ErrOutput, path, local.WithoutPath(err))
	}
	if resolved, err = resolve(cmp.Or(parent, ".")); err != nil {
		return "", err
	}
	resolved = filepath.Join(resolved, last)
	if target, err := os.Readlink(resolved); err == nil {
		return "", fmt.Errorf("%w: %s is a link to %s, which cannot be reached", ErrOutput, resolved, target)
	}
	return resolved, nil
}

// checkUngoverned fails if a file of an output, given by its real path, would be among those of a table with a log.
func checkUngoverned(output, file string) error {
	if table, dir := governed.TableOf(file); table != "" {
		return fmt.Errorf("%w: %s is part of %s, whose log would not list what is written; choose a folder outside %s",
			ErrOutput, output, table, dir)
	}
	return nil
}

// makeFolders is [os.MkdirAll] for folders that must survive a loss of power.
func makeFolders(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(path)
	if err := makeFolders(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(path, 0o777); err != nil {
		return err
	}
	return syncPath(parent)
}

// workPrefix starts the names of the unfinished outputs for a path. Readers of folders skip such names.
func workPrefix(path string) string {
	return fmt.Sprintf(".cleave-unfinished-%08x-", crc32.ChecksumIEEE([]byte(filepath.Base(path))))
}

// besidePath returns a new name for unfinished output, in the folder of path and so on its file system.
func besidePath(path string) string {
	return filepath.Join(filepath.Dir(path), workPrefix(path)+rand.Text())
}

// lockWork marks unfinished output as being worked on, until the file is closed or the process ends.
func lockWork(work string) (*os.File, error) {
	f, err := os.Open(work)
	if err == nil {
		tryLock(f) // where locks do not work, nothing counts as abandoned
	}
	return f, err
}

// removeAbandoned removes what killed processes have left unfinished for a path, as far as it can.
func removeAbandoned(path string) {
	entries, _ := os.ReadDir(filepath.Dir(path))
	prefix := workPrefix(path)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		if f, err := os.Open(filepath.Join(filepath.Dir(path), entry.Name())); err == nil {
			if tryLock(f) {
				_ = os.RemoveAll(f.Name())
			}
			f.Close()
		}
	}
}

// inheritMode gives a replacement the owner, the group and the permissions of what it will replace, so that private
// data stays private.
func inheritMode(replacement, old string) error {
	info, err := os.Stat(old)
	if err != nil {
		return nil // there is nothing to replace
	}
	if err := copyACLs(replacement, old); err != nil {
		return err
	}
	mode := info.Mode()
	if !copyOwner(replacement, info) {
		others := mode & 0o007
		mode &^= 0o070 &^ (others << 3) // it has another group, which gets no more than others have
	}
	return os.Chmod(replacement, mode)
}

func syncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// checkSpared fails if any of the paths is a file of the input.
func checkSpared(in *input.Input, paths ...string) error {
	if path := in.FindAny(paths...); path != "" {
		return fmt.Errorf("%w: %s is an input; choose another output", ErrOutput, path)
	}
	return nil
}

// replaceFile writes beside path, and renames. It writes straight to a device, or anything else that is no regular file.
func replaceFile(path string, spared *input.Input, write func(io.Writer) error) (err error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		out, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(out), out.Close())
	}
	if path, err = resolve(path); err != nil {
		return err
	}
	if err := cmp.Or(checkUngoverned(path, path), checkSpared(spared, path)); err != nil {
		return err
	}
	removeAbandoned(path)
	out, err := os.OpenFile(besidePath(path), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return &local.Error{Path: path, Err: errors.Unwrap(err)}
	}
	defer os.Remove(out.Name())
	defer out.Close()
	tryLock(out)
	if err := inheritMode(out.Name(), path); err != nil {
		return err
	}
	if err := write(out); err != nil {
		if e, ok := errors.AsType[*fs.PathError](err); ok && e.Path == out.Name() {
			return fmt.Errorf("writing %s: %w", path, e.Err)
		}
		return err
	}
	if err := errors.Join(out.Sync(), out.Close()); err != nil {
		return err
	}
	if err := os.Rename(out.Name(), path); err != nil {
		return err
	}
	return syncPath(filepath.Dir(path))
}
