package shuffle

import (
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/shuffle/internal/frame"
)

// identify sums up what every process of a shuffle must have alike. The digests are a stored format.
func (s *Stage) identify() frame.Identity {
	digest := func(values ...any) uint64 { return xxh3.HashString(fmt.Sprintln(values...)) }
	fields := xxh3.New()
	for _, field := range s.schema.Fields() {
		describe(fields, field)
	}
	return frame.Identity{
		Name:   xxh3.HashString(s.options.Name),
		Schema: fields.Sum64(),
		Scheme: digest(routing.Of(s.Plan()).Digest(), s.broadcasts),
		Owners: digest(s.options.Senders, s.options.Ranks, s.options.owners()),
	}
}

// describe writes the same text for fields that Arrow takes for equal: the order of metadata does not count, nor the name
// of a list's item.
func describe(w io.Writer, f arrow.Field) {
	t := arrowtype.PartsOf(f.Type)
	fmt.Fprintf(w, "%q %t %q %d %d %q %d\n", f.Name, f.Nullable, f.Metadata.ToMap(), t.ID, t.Numbers, t.Texts, len(t.Fields))
	_, isList := f.Type.(arrow.ListLikeType)
	for _, child := range t.Fields {
		if isList {
			child.Name = ""
		}
		describe(w, child)
	}
}
