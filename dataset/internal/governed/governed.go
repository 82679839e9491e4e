// Package governed recognises the files that are not to be read by themselves: those of a table whose log says which
// files and rows count, and those that a job has not committed.
package governed

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Err marks every refusal.
var Err = errors.New("cannot be read by itself")

// A Survey remembers the folders that it has looked at. Its paths are absolute and clean.
type Survey struct {
	tables  map[string][]*table // those at and above each folder, the nearest first
	commits map[string]*commits
}

// NewSurvey returns one that has looked at nothing.
func NewSurvey() *Survey { return &Survey{map[string][]*table{}, map[string]*commits{}} }

// Check fails if the file is part of a table, or is not committed. The error says how to read it.
func (s *Survey) Check(path string) error {
	dir, name := filepath.Dir(path), filepath.Base(path)
	if s.commits[dir] == nil {
		names := list(dir)
		s.commits[dir] = readCommits(dir, names)
		s.tablesOver(dir, names)
	}
	if t := s.tableOf(path); t != nil {
		folder := "'" + strings.ReplaceAll(t.dir, "'", `'\''`) + "'"
		return fmt.Errorf("%w: it is part of %s, whose log says which files and rows count; %s",
			Err, t.noun, strings.Replace(t.remedy, folderWord, folder, 1))
	}
	if err := s.commits[dir].check(name); err != nil {
		return fmt.Errorf("%w: %w", Err, err)
	}
	return nil
}

// TableOf returns the kind and the folder of the table that a file is or would be part of, or "".
func TableOf(path string) (noun, dir string) {
	if t := NewSurvey().tableOf(path); t != nil {
		return t.noun, t.dir
	}
	return "", ""
}

func (s *Survey) tableOf(path string) *table {
	dir, name := filepath.Dir(path), filepath.Base(path)
	for _, t := range s.tablesOver(dir, nil) {
		if t.governs(path) {
			return t
		}
	}
	switch {
	case duckLakeFile.MatchString(name):
		return &table{format: &duckLake, dir: dir}
	case isHives(filepath.Base(dir), name):
		return &table{format: &hive, dir: filepath.Dir(dir)}
	}
	return nil
}

// tablesOver looks for logs among a folder's names if they are known. The folders above are not listed, since they may
// be huge or unreadable.
func (s *Survey) tablesOver(dir string, names []string) []*table {
	tables, known := s.tables[dir]
	if known {
		return tables
	}
	for i := range formats {
		if f := &formats[i]; (names == nil || slices.Contains(names, f.log)) && f.hasLogIn(dir) {
			t := &table{format: f, dir: dir}
			t.subfolders = sync.OnceValue(t.readSubfolders)
			tables = append(tables, t)
		}
	}
	if parent := filepath.Dir(dir); parent != dir {
		tables = append(tables, s.tablesOver(parent, nil)...)
	}
	s.tables[dir] = tables
	return tables
}

func (f *format) hasLogIn(dir string) bool {
	log := filepath.Join(dir, f.log)
	if _, err := os.Lstat(log); err != nil {
		return false
	}
	return f.proof == nil || slices.ContainsFunc(list(log), f.proof.MatchString)
}

// list returns the names in a folder, or nil if it cannot be read.
func list(dir string) []string {
	folder, err := os.Open(dir + string(filepath.Separator)) // which no pipe can answer to
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	if err != nil {
		return nil
	}
	return names
}

// A table is a folder with a log.
type table struct {
	*format
	dir        string
	subfolders func() map[string]bool // in which the log has files
}

// governs spares what merely lies somewhere beneath a log, as a whole home folder may.
func (t *table) governs(path string) bool {
	below := strings.TrimPrefix(filepath.ToSlash(path[len(t.dir):]), "/")
	subfolder, _, _ := strings.Cut(below, "/")
	return t.places.MatchString(below) || t.anywhere && t.subfolders()[subfolder]
}

var loggedSubfolder = regexp.MustCompile(`"path"\s*:\s*"([^"/]+)/`)

func (t *table) readSubfolders() map[string]bool {
	subfolders, log := map[string]bool{}, filepath.Join(t.dir, t.log)
	for _, name := range list(log) {
		if !strings.HasSuffix(name, ".json") && !strings.HasSuffix(name, "commit") {
			continue
		}
		commit, _ := os.ReadFile(filepath.Join(log, name)) // old ones may be cleaned away at any time
		for _, match := range loggedSubfolder.FindAllSubmatch(commit, -1) {
			unescaped, _ := url.PathUnescape(string(match[1]))
			subfolders[string(match[1])], subfolders[unescaped] = true, true
		}
	}
	return subfolders
}
