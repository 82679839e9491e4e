package manifest

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
)

// Format is a kind of file, and the extension of those that are written in it.
type Format string

// The formats.
const (
	Parquet Format = "parquet"
	Arrow   Format = "arrow"
)

// NewPart returns a file of a plan's partition, with its name and no rows. So many of that partition come before it.
// The names of all files are made here.
func (m *Manifest) NewPart(plan *scheme.Plan, label scheme.Label, folder string, before int) Part {
	terms := routing.Of(plan).Terms
	isSparkBucket := len(terms) == 1 && terms[0].Like == string(scheme.Spark) && terms[0].Owners() == nil
	part := Part{Name: path.Join(folder, m.fileName(label, before, isSparkBucket))}
	if label != scheme.NullLabel {
		part.Partition = new(int64(label))
	}
	return part
}

// MayBeNamedRight reports whether any plan would give a part its name, which can be told before the scheme is bound.
func (m *Manifest) MayBeNamedRight(p Part, before int) bool {
	folder, name := path.Split(p.Name)
	return p.IsInside() && (folder == "" || m.Folders != nil) &&
		(name == m.fileName(p.Label(), before, false) || name == m.fileName(p.Label(), before, true))
}

// IsInside reports whether a part's name is that of a file within the split's folder.
func (p Part) IsInside() bool { return filepath.IsLocal(p.Name) && path.Clean(p.Name) == p.Name }

func (m *Manifest) fileName(label scheme.Label, before int, isSparkBucket bool) string {
	number, sequence := fmt.Sprintf("%05d", int64(label)), fmt.Sprintf("%05d", before)
	if label == scheme.NullLabel {
		number = label.String()
	}
	switch {
	case m.Folders != nil:
		number = sequence
	case isSparkBucket: // Spark finds its number after the last underscore
		number = sequence + "_" + number
	case m.MaxFileSize > 0 || before > 0:
		number += "-" + sequence
	}
	return fmt.Sprintf("part-%s.%s", number, m.Format)
}

// Add lists a file. Those of one partition must come in order.
func (m *Manifest) Add(part Part) {
	m.Files = append(m.Files, part)
	m.Rows += part.Rows
}

// Sort puts the files in the order of their folders' names, or else of their partitions.
func (m *Manifest) Sort() {
	slices.SortStableFunc(m.Files, func(a, b Part) int {
		return cmp.Or(strings.Compare(a.Folder(), b.Folder()), routing.CompareLabels(a.Label(), b.Label()))
	})
}

// Folder returns the path of the part's own within the split, or "".
func (p Part) Folder() string { return parent(p.Name) }

func parent(name string) string { return name[:max(strings.LastIndexByte(name, '/'), 0)] }

// An Entry is a kind of thing in the folder of a split.
type Entry uint8

// The zero Entry is no part of the split.
const (
	IsFile Entry = iota + 1
	IsFolder
)

// Entries returns the paths of all that the split holds, the manifest included.
func (m *Manifest) Entries() map[string]Entry {
	entries := map[string]Entry{Name: IsFile}
	for _, part := range m.Files {
		entries[part.Name] = IsFile
		for folder := part.Folder(); folder != "" && entries[folder] == 0; folder = parent(folder) {
			entries[folder] = IsFolder
		}
	}
	return entries
}
