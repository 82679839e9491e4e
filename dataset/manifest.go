package dataset

import (
	"encoding/json"

	"github.com/cleave-go/cleave/dataset/internal/keys"
	"github.com/cleave-go/cleave/dataset/internal/manifest"
	"github.com/cleave-go/cleave/scheme"
)

// A Manifest describes a split, as the file _cleave.json in its folder does.
type Manifest struct {
	// Scheme is the JSON that [scheme.Parse] reads.
	Scheme json.RawMessage
	// KeyTypes spells the type by which each key column was placed. Older manifests have none.
	KeyTypes map[string]string
	// Fingerprint is that of the scheme bound to those types. Splits that have the same one, unless it is empty, are
	// co-partitioned.
	Fingerprint string
	// OmittedKeys are the key columns that the split lacks. If there are any, [Verify] cannot check where its rows are.
	OmittedKeys []string
	Format      Format
	Compression string
	Rows        int64
	Files       []Part // by the names of their folders, or else by partition with the null one last
}

// A Part is a file of one partition.
type Part struct {
	Name      string `json:"name"`      // its path within the split, with slashes
	Partition *int64 `json:"partition"` // its label; nil for the partition of nulls
	Rows      int64  `json:"rows"`
	Bytes     int64  `json:"bytes"`
	XXH64     string `json:"xxh64"` // its checksum
}

// Label returns that of the part's partition.
func (p Part) Label() scheme.Label { return manifest.Part(p).Label() }

func manifestOf(stored *manifest.Manifest) *Manifest {
	if stored == nil {
		return nil
	}
	m := &Manifest{
		Scheme: stored.Scheme, KeyTypes: map[string]string{}, Fingerprint: stored.Fingerprint, OmittedKeys: stored.OmittedKeys,
		Format: Format(stored.Format), Compression: stored.Compression, Rows: stored.Rows,
	}
	for _, key := range stored.Keys {
		m.KeyTypes[key.Name] = key.String()
	}
	for _, part := range stored.Files {
		m.Files = append(m.Files, Part(part))
	}
	return m
}

// ReadManifest reads the manifest of the split in a folder.
func ReadManifest(dir string) (*Manifest, error) {
	m, err := manifest.Read(dir)
	return manifestOf(m), err
}

// ReadScheme reads a scheme file, or the scheme in a manifest or in the folder of a split. A split's scheme also
// knows the types of its keys: [Split] and [Route] convert another table's to them where equal keys would not otherwise
// meet, and its Bind refuses such keys.
func ReadScheme(path string) (scheme.Scheme, error) { return keys.ReadScheme(path) }
