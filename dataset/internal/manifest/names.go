package manifest

import (
	"fmt"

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

// NewPart returns the part of a plan's partition, with the name of its file and no rows. All names are made here.
func NewPart(plan *scheme.Plan, label scheme.Label, format Format) Part {
	terms := routing.Of(plan).Terms
	isSparkBucket := len(terms) == 1 && terms[0].Like == string(scheme.Spark) && terms[0].Owners() == nil
	part := Part{Name: fileName(label, format, isSparkBucket)}
	if label != scheme.NullLabel {
		part.Partition = new(int64(label))
	}
	return part
}

// MayBeNamedRight reports whether any plan would give a part its name, which can be told before the scheme is bound.
func (p Part) MayBeNamedRight(format Format) bool {
	return p.Name == fileName(p.Label(), format, false) || p.Name == fileName(p.Label(), format, true)
}

func fileName(label scheme.Label, format Format, isSparkBucket bool) string {
	number := fmt.Sprintf("%05d", int64(label))
	if label == scheme.NullLabel {
		number = label.String()
	}
	if isSparkBucket { // Spark finds its number after the last underscore
		number = "00000_" + number
	}
	return fmt.Sprintf("part-%s.%s", number, format)
}

// Names returns those of all the files of the split, the manifest included.
func (m *Manifest) Names() map[string]bool {
	names := map[string]bool{Name: true}
	for _, part := range m.Files {
		names[part.Name] = true
	}
	return names
}
