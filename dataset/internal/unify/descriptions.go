package unify

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/cespare/xxhash/v2"

	"github.com/cleave-go/cleave/dataset/internal/cast"
)

// descriptions are what one writer's metadata says of each column, in all the files.
type descriptions struct {
	byName map[string][]description // folded
	known  map[[2]uint64]bool       // schemas, and the texts that came with them
}

// A description is of a column as one file has it.
type description struct {
	member
	entry json.RawMessage
}

// add takes in what a text says of the columns that a file has. It skips a text that it has seen with the same schema.
func (d *descriptions) add(f *file, text json.RawMessage, entries func() object) {
	if d.known == nil {
		d.byName, d.known = map[string][]description{}, map[[2]uint64]bool{}
	}
	key := [2]uint64{f.signature, xxhash.Sum64(text)}
	if d.known[key] {
		return
	}
	d.known[key] = true
	byName := entries()
	for _, field := range f.fields {
		entry, name := byName[field.Name], cast.Fold(field.Name)
		if entry != nil && !some(d.byName[name], func(old description) bool {
			return bytes.Equal(old.entry, entry) && old.Name == field.Name && cast.Same(old.Type, field.Type)
		}) {
			d.byName[name] = append(d.byName[name], description{member{field, f.origin}, entry})
		}
	}
}

// of returns the descriptions of the columns that became a field of the table, sorted by their text. It leaves out any
// column of the null type.
func (d *descriptions) of(field arrow.Field, fields []arrow.Field) []description {
	found := slices.DeleteFunc(slices.Clone(d.byName[cast.Fold(field.Name)]), func(other description) bool {
		return isNull(other.member) && !isNull(member{Field: field}) ||
			other.Name != field.Name && some(fields, func(f arrow.Field) bool { return f.Name == other.Name })
	})
	slices.SortStableFunc(found, func(a, b description) int { return cmp.Compare(string(a.entry), string(b.entry)) })
	return found
}

// fitting returns the entries that describe a column of just that name and type.
func fitting(found []description, field arrow.Field) (entries []json.RawMessage) {
	for _, d := range found {
		if d.Name == field.Name && cast.Same(d.Type, field.Type) {
			entries = append(entries, d.entry)
		}
	}
	return entries
}

// checkMeaning fails if two descriptions both say what the values mean, and differ.
func checkMeaning(found []description, says func(entry json.RawMessage) string) error {
	if len(found) < 2 {
		return nil
	}
	var first *description
	for _, d := range found {
		if says(d.entry) == "" {
			continue
		}
		first = cmp.Or(first, &d)
		if says(d.entry) != says(first.entry) {
			return conflict(d.Name, "has", d.origin, brief(says(d.entry)), first.origin, brief(says(first.entry)))
		}
	}
	return nil
}

// byMember returns the objects of a list by the first of the members that each has.
func byMember(list json.RawMessage, members ...string) object {
	entries := object{}
	for _, entry := range parse[[]json.RawMessage](list) {
		o := parse[object](entry)
		if i := slices.IndexFunc(members, func(member string) bool { return o[member] != nil }); i >= 0 {
			entries[o.text(members[i])] = entry
		}
	}
	return entries
}
