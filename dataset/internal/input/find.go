package input

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cleave-go/cleave/dataset/internal/local"
	"github.com/cleave-go/cleave/dataset/internal/manifest"
)

// stdinName stands for standard input, whose path is "-", in messages. A file of that name is called "./" + stdinName.
const stdinName = "standard input"

// findFiles lists the files at paths. They must pass a check, which is given their absolute paths.
func findFiles(paths []string, check func(path string) error) ([]*file, error) {
	if len(paths) == 0 {
		return nil, errors.New("no input; name a file or a folder, or - for standard input")
	}
	s := &search{check: check, folders: map[string]place{}, entries: map[string]string{}, targets: map[string]string{}}
	given := map[string]bool{}
	for _, path := range paths {
		s.repeating = given[path]
		given[path] = true
		if err := s.addArgument(path); err != nil {
			return nil, err
		}
	}
	s.files = withoutStandIns(s.files)
	if len(s.files) == 0 {
		return nil, local.At(paths[0], fmt.Errorf("%w: it is only a marker; name the data beside it", ErrFormat))
	}
	return s.files, nil
}

// A search gathers the files of an input.
type search struct {
	check     func(path string) error
	files     []*file
	folders   map[string]place  // those of the arguments, as they were typed
	repeating bool              // whether the same argument came before, and so is meant to be read again
	entries   map[string]string // the path of each file so far, by its folder's real path and its own name
	targets   map[string]string // the path of each that is a link, by the real path of its target
	split     string            // the argument's last subfolder that is a split, and is not named key=value
	inSplits  int               // the files in all such subfolders
}

// A place is where something is, as absolute paths.
type place struct {
	named string // by way of the links that led to it
	real  string // without links
}

func (p place) child(name string) place {
	return place{filepath.Join(p.named, name), filepath.Join(p.real, name)}
}

func (s *search) addArgument(path string) error {
	switch path {
	case "-":
		f, err := stdinFile()
		if err != nil {
			return local.At(stdinName, err)
		}
		s.files = append(s.files, f)
		return nil
	case stdinName:
		path = "./" + path
	}
	if err := local.Check(path); err != nil {
		return local.At(path, err)
	}
	dir, name := filepath.Split(path)
	if _, known := s.folders[dir]; !known {
		at, err := locate(dir)
		if err != nil {
			return local.At(path, err)
		}
		s.folders[dir] = at
	}
	return s.add(path, s.folders[dir].child(name), nil, FolderValuesAbove(path))
}

// locate finds a folder. Since ".." leads up from a link's target, the links before the last ".." are resolved in
// its named path too.
func locate(dir string) (at place, err error) {
	if at.real, err = local.RealPath(dir + "."); err != nil {
		return at, err
	}
	up := strings.LastIndex("/"+filepath.ToSlash(dir), "/../")
	if up < 0 {
		at.named, err = filepath.Abs(dir)
		return at, err
	}
	top, err := local.RealPath(dir[:up+len("..")])
	at.named = filepath.Join(top, dir[up+len(".."):])
	return at, err
}

// add adds the files at one path, following links. Above are the folders that led to it.
func (s *search) add(path string, at place, above []fs.FileInfo, values []FolderValue) error {
	entry := at.real
	info, err := os.Lstat(path)
	if err == nil && info.Mode()&fs.ModeSymlink != 0 {
		if target, err := filepath.EvalSymlinks(entry); err == nil { // an entry of /dev/fd may lead to no path
			at.real = target
		}
		info, err = os.Stat(path)
	}
	switch {
	case err != nil:
		return local.At(path, err)
	case info.IsDir():
		return s.addFolder(path, at, info, above, values)
	}
	f := &file{path: path, info: info, folders: values}
	if info.Mode().IsRegular() {
		if f.isMarker() {
			return nil
		}
		if err := s.admit(path, entry, at); err != nil {
			return local.At(path, err)
		}
	}
	s.files = append(s.files, f)
	return nil
}

func (s *search) addFolder(path string, at place, info fs.FileInfo, above []fs.FileInfo, values []FolderValue) error {
	if slices.ContainsFunc(above, func(folder fs.FileInfo) bool { return os.SameFile(folder, info) }) {
		return local.At(path, errors.New("it links to a folder that holds it"))
	}
	value, isColumn := parseFolder(filepath.Base(path))
	if isColumn {
		values = append(slices.Clip(values), value)
	} else if above == nil {
		values = nil // the table starts here
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return local.At(path, err)
	}
	isSplit := slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == manifest.Name })
	before, inSplitsBefore := len(s.files), s.inSplits
	for _, entry := range slices.DeleteFunc(entries, IsHidden) {
		if err := s.add(inFolder(path, entry.Name()), at.child(entry.Name()), append(above, info), values); err != nil {
			return err
		}
	}
	found := len(s.files) - before
	switch {
	case above == nil:
		return s.endFolder(path, found)
	case isSplit && !isColumn && s.inSplits == inSplitsBefore: // one that holds a split counts as other files
		s.split, s.inSplits = path, s.inSplits+found
	}
	return nil
}

// endFolder checks an argument that is a folder. A split among its other files was most likely made of them.
func (s *search) endFolder(path string, files int) error {
	inSplits := s.inSplits
	s.inSplits = 0
	switch {
	case files == 0:
		return local.At(path, errors.New(`the folder has no files, apart from any that start with "_" or "."`))
	case 0 < inSplits && inSplits < files:
		return local.At(s.split, errors.New("it is a split among other files, whose rows it may repeat; "+
			"move it away, or give it and the others as inputs of their own"))
	}
	return nil
}

// inFolder is [filepath.Join], except that it leaves ".." alone: cleaning it away after a link would name another place.
func inFolder(dir, name string) string {
	if strings.Contains(dir, "..") {
		return strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator) + name
	}
	return filepath.Join(dir, name)
}

// admit checks a file, and that it has not been reached before. Hard links count as files of their own, and so do links
// to one file outside the input, since that is how caches store files that happen to be equal.
func (s *search) admit(path, entry string, at place) error {
	if s.repeating {
		return nil
	}
	for _, path := range slices.Compact([]string{at.named, entry, at.real}) {
		if err := s.check(path); err != nil {
			return err
		}
	}
	if first := cmp.Or(s.entries[entry], s.entries[at.real], s.targets[entry]); first != "" {
		return fmt.Errorf("the input has it already, as %s, and its rows would count twice; leave one out", first)
	}
	s.entries[entry] = path
	if at.real != entry {
		s.targets[at.real] = path
	}
	return nil
}

// IsHidden reports whether readers of a folder skip an entry. Like Spark, it spares a folder such as _day=1.
func IsHidden(entry fs.DirEntry) bool {
	name := entry.Name()
	_, isColumn := parseFolder(name)
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && (!isColumn || !entry.IsDir())
}
