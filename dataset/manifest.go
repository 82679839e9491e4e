package dataset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/strictjson"
	"github.com/cleave-go/cleave/scheme"
)

// The manifest of a split.
const (
	ManifestName    = "_cleave.json"
	ManifestVersion = 1
	manifestKind    = "split"
)

// ErrManifest marks a manifest that is damaged, or of a version that this release cannot read.
var ErrManifest = errors.New("invalid manifest")

// A Manifest describes a split. It is a stored format: a field may be added, but none may change its meaning.
type Manifest struct {
	Version int             `json:"version"`
	Kind    string          `json:"kind"` // tells it from a scheme file
	Scheme  json.RawMessage `json:"scheme"`
	// Keys has the type by which each key was placed. Older manifests have none.
	Keys []KeyType `json:"keys,omitempty"`
	// Fingerprint is that of the scheme bound to those types: splits that share one are co-partitioned.
	Fingerprint string `json:"fingerprint,omitempty"`
	Format      Format `json:"format"`
	Compression string `json:"compression"`
	Rows        int64  `json:"rows"`
	Files       []Part `json:"files"` // by partition, the null one last
}

// A Part is the file of one partition.
type Part struct {
	Name      string `json:"name"`
	Partition *int64 `json:"partition"` // as its system numbers it; nil for the partition of nulls
	Rows      int64  `json:"rows"`
	Bytes     int64  `json:"bytes"`
	XXH64     string `json:"xxh64"` // its checksum
}

// Label returns the part's partition.
func (p Part) Label() scheme.Label {
	if p.Partition == nil {
		return scheme.NullLabel
	}
	return scheme.Label(*p.Partition)
}

// numberOf is the reverse of [Part.Label].
func numberOf(label scheme.Label) *int64 {
	if label == scheme.NullLabel {
		return nil
	}
	return new(int64(label))
}

// hasSparkBuckets reports whether a plan's partitions are Spark's buckets, and not the workers that own them.
func hasSparkBuckets(plan *scheme.Plan) bool {
	terms := routing.Of(plan).Terms
	return len(terms) == 1 && terms[0].Like == string(scheme.Spark) && terms[0].Owners() == nil
}

// partName returns the name of a partition's file. Spark finds a bucket's number after the last underscore.
func partName(label scheme.Label, format Format, sparkBucket bool) string {
	number := fmt.Sprintf("%05d", int64(label))
	if label == scheme.NullLabel {
		number = label.String()
	}
	if sparkBucket {
		number = "00000_" + number
	}
	return fmt.Sprintf("part-%s.%s", number, format)
}

// ReadManifest reads the manifest of the split in a folder.
func ReadManifest(dir string) (*Manifest, error) {
	return readJSON(filepath.Join(dir, ManifestName), parseManifest)
}

// ReadScheme reads a scheme file, or the scheme in a manifest or in the folder of a split. A split's scheme also
// knows the types of its keys: [Split] and [Route] convert another table's to them where equal keys would not otherwise
// meet, and its Bind refuses such keys.
func ReadScheme(path string) (scheme.Scheme, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, ManifestName)
	}
	return readJSON(path, func(data []byte) (scheme.Scheme, error) {
		var header struct{ Kind string }
		if json.Unmarshal(data, &header) != nil || header.Kind != manifestKind {
			return scheme.Parse(data)
		}
		m, err := parseManifest(data)
		if err != nil {
			return nil, err
		}
		s, err := scheme.Parse(m.Scheme)
		if err != nil || m.Fingerprint == "" { // it has no keys
			return s, err
		}
		return &splitScheme{s, path, m}, nil
	})
}

func parseManifest(data []byte) (*Manifest, error) {
	m := new(Manifest)
	err := json.Unmarshal(data, m)
	switch {
	case len(data) > strictjson.MaxSize:
		return nil, fmt.Errorf("%w: it may have at most %d MiB", ErrManifest, strictjson.MaxSize>>20)
	case m.Version > ManifestVersion:
		return nil, fmt.Errorf("%w: its version is %d, but this release reads version %d",
			ErrManifest, m.Version, ManifestVersion)
	case err == nil:
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(m)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrManifest, err)
	case m.Version < 1 || m.Kind != manifestKind || m.Format != Parquet && m.Format != Arrow:
		return nil, fmt.Errorf(`%w: its "version", "kind" or "format" is missing or unknown`, ErrManifest)
	}
	return m, nil
}

func (m *Manifest) write(dir string) error {
	data, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, ManifestName), append(data, '\n'), 0o666)
}
