// Package manifest describes a split: its scheme, the types of its keys, and the names and checksums of its files.
package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"

	"github.com/tidwall/jsonc"

	"github.com/cleave-go/cleave/dataset/internal/local"
	"github.com/cleave-go/cleave/internal/strictjson"
	"github.com/cleave-go/cleave/internal/textfile"
	"github.com/cleave-go/cleave/scheme"
)

// The manifest's name in the folder of a split, the latest version that this release reads, and its kind.
const (
	Name    = "_cleave.json"
	Version = 2
	Kind    = "split" // tells it from a scheme file
)

// Err marks a manifest that is damaged, or of a version that this release cannot read.
var Err = errors.New("invalid manifest")

// A Manifest is a stored format: a field may be added, but none may change its meaning.
type Manifest struct {
	Version     int             `json:"version"`
	Kind        string          `json:"kind"`
	Scheme      json.RawMessage `json:"scheme"`
	Keys        []KeyType       `json:"keys,omitempty"`        // term by term; older manifests have none
	Fingerprint string          `json:"fingerprint,omitempty"` // of the scheme bound to those types
	Format      Format          `json:"format"`
	Compression string          `json:"compression"`
	Layout
	Rows  int64  `json:"rows"`
	Files []Part `json:"files"` // see [Manifest.Sort]
}

// A Layout is what version 2 adds. A manifest that has none of it is written as version 1.
type Layout struct {
	MaxFileSize int64    `json:"max_file_size,omitempty"`
	OmittedKeys []string `json:"omitted_keys,omitempty"`
	Folders     []Folder `json:"folders,omitempty"` // from the outermost
	Schema      []byte   `json:"schema,omitempty"`  // of the table, as an Arrow IPC stream, if folders hold any of its columns
}

// A Folder describes all those at one depth, which are named Name=value.
type Folder struct {
	Name string `json:"name"`
	// Column is set if they hold the table's column of that name, which the files then lack.
	Column bool `json:"column,omitempty"`
	// Order has the entries of that column's dictionary, if it is ordered.
	Order []string `json:"order,omitempty"`
}

// A Part is a file of one partition.
type Part struct {
	Name      string `json:"name"`
	Partition *int64 `json:"partition"` // its label; nil for the partition of nulls
	Rows      int64  `json:"rows"`
	Bytes     int64  `json:"bytes"`
	XXH64     string `json:"xxh64"`
}

// Label returns that of the part's partition.
func (p Part) Label() scheme.Label {
	if p.Partition == nil {
		return scheme.NullLabel
	}
	return scheme.Label(*p.Partition)
}

// Read reads the manifest of the split in a folder.
func Read(dir string) (*Manifest, error) {
	path := filepath.Join(dir, Name)
	data, err := readEdited(path)
	if err != nil {
		return nil, local.At(path, err)
	}
	m, err := parse(data)
	return m, local.At(path, err)
}

// ReadScheme reads a file that is a scheme or a manifest. It returns the scheme, and the manifest if it was one.
func ReadScheme(path string) (s scheme.Scheme, m *Manifest, err error) {
	data, err := readEdited(path)
	if err != nil {
		return nil, nil, local.At(path, err)
	}
	text := data
	if headerOf(data).Kind == Kind {
		if m, err = parse(data); err != nil {
			return nil, nil, local.At(path, err)
		}
		text = m.Scheme
	}
	s, err = scheme.Parse(text)
	return s, m, local.At(path, strictjson.Within(data, err))
}

// readEdited returns the JSON in a file that may have a byte order mark, comments and trailing commas.
func readEdited(path string) ([]byte, error) {
	if err := local.Check(path); err != nil {
		return nil, err
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := textfile.Read(f, strictjson.MaxSize)
	if errors.Is(err, textfile.ErrTooLong) {
		kind := scheme.ErrLimit
		if filepath.Base(path) == Name {
			kind = Err
		}
		return nil, fmt.Errorf("%w: it may have at most %d MiB", kind, strictjson.MaxSize>>20)
	}
	return jsonc.ToJSONInPlace(data), err
}

// A header is what every version of a manifest or a scheme file has.
type header struct {
	Version int    `json:"version"`
	Kind    string `json:"kind"`
}

func headerOf(data []byte) (h header) {
	_ = strictjson.UnmarshalKnown(data, &h) // parsing the whole says what is wrong
	return h
}

func parse(data []byte) (*Manifest, error) {
	m := new(Manifest)
	err := strictjson.Unmarshal(data, m)
	if err != nil {
		m.Version = headerOf(data).Version // a later one may have other fields
	}
	switch {
	case m.Version > Version:
		return nil, fmt.Errorf("%w: its version is %d, but this release reads up to version %d", Err, m.Version, Version)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", Err, err)
	case m.Version < 1 || m.Kind != Kind || m.Format != Parquet && m.Format != Arrow:
		return nil, fmt.Errorf(`%w: its "version", "kind" or "format" is missing or unknown`, Err)
	}
	return m, nil
}

// Write puts the manifest in a folder.
func (m *Manifest) Write(dir string) error {
	m.Version = Version
	if reflect.ValueOf(m.Layout).IsZero() {
		m.Version = 1
	}
	data, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, Name), append(data, '\n'), 0o666)
}
