package output

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/cleave-go/cleave/dataset/internal/manifest"
)

// A tree is the folders within a split while it is written. It is safe for concurrent use.
type tree struct {
	root    string
	mu      sync.Mutex
	parents map[string]bool // those that have been made to hold others
}

// make makes a partition's folder, which must be new: a file system may take two names for one.
func (t *tree) make(folder string) error {
	if folder == "" {
		return nil
	}
	if err := t.makeParent(path.Dir(folder)); err != nil {
		return err
	}
	return t.mkdir(folder)
}

func (t *tree) makeParent(folder string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	var missing []string
	for ; folder != "." && !t.parents[folder]; folder = path.Dir(folder) {
		missing = append(missing, folder)
	}
	for _, folder := range slices.Backward(missing) {
		if err := t.mkdir(folder); err != nil {
			return err
		}
		t.parents[folder] = true
	}
	return nil
}

func (t *tree) mkdir(folder string) error {
	err := os.Mkdir(filepath.Join(t.root, folder), 0o777)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w: its file system takes the folder %q for another, as if case or accents did not count; "+
			"write elsewhere, or use --layout flat", ErrOutput, folder)
	}
	return err
}

// walk visits all that lies in a split's folder, by its path there, and does not enter folders that are no part of it.
// What the manifest lists for that path comes with it.
func walk(dir string, m *manifest.Manifest, visit func(name string, entry fs.DirEntry, listed manifest.Entry) error) error {
	entries := m.Entries()
	var enter func(folder string) error
	enter = func(folder string) error {
		found, err := os.ReadDir(filepath.Join(dir, folder))
		for i := 0; i < len(found) && err == nil; i++ {
			name := path.Join(folder, found[i].Name())
			if err = visit(name, found[i], entries[name]); err == nil && found[i].IsDir() && entries[name] == manifest.IsFolder {
				err = enter(name)
			}
		}
		return err
	}
	return enter("")
}
