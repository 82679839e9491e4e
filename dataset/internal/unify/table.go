// Package unify finds the one schema of a table whose files differ: columns that hold the values of them all, and
// metadata that is true of any of their rows. Only the order of the columns depends on that of the files.
package unify

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/dataset/internal/cast"
)

// A Conflict is a way in which two files cannot be one table.
type Conflict struct {
	Column            string
	Path, Other       string // a file, and an earlier one
	Here, There, Cure string // what each has, and what to do
}

func (c *Conflict) Error() string {
	return fmt.Sprintf("column %q %s here, but %s in %s; %s", c.Column, c.Here, c.There, c.Other, c.Cure)
}

// An origin is the file that something was first seen in.
type origin struct {
	path  string
	order int
}

// conflict says of a column that it "is" or "has" one thing in one file and another in another.
func conflict(column, verb string, a origin, inA any, b origin, inB any) *Conflict {
	if a.order < b.order {
		a, inA, b, inB = b, inB, a, inA
	}
	return &Conflict{
		Column: column, Path: a.path, Other: b.path, Here: fmt.Sprintf("%s %v", verb, inA), There: fmt.Sprint(inB),
		Cure: "rewrite one to agree with the other",
	}
}

// A Table gathers the schemas of files. It keeps only what is new in each. The zero value has no files.
type Table struct {
	files   int
	schemas map[uint64]bool // their signatures
	columns group
	first   []arrow.Field

	agreed    []pair // the metadata that every file has
	pandas    frames
	spark     descriptions
	calendars calendars
	hive      hive
	geo       geo
	features  descriptions // Hugging Face's
}

// Add takes in a file, and returns the [Signature] of its columns. If it has a pandas index that only its metadata
// holds, Add returns that too, and may call rows. With a nil rows it overlooks such an index.
func (t *Table) Add(path string, schema *arrow.Schema, rows func() (int64, error)) (uint64, *Range, error) {
	fields := schema.Fields()
	signature := Signature(fields) // without any column that a pandas index adds
	f := &file{origin{path, t.files}, fields, schema.Metadata(), signature}
	index, err := t.pandas.add(f, rows)
	if err != nil {
		return 0, nil, err
	}
	t.files++
	if t.files == 1 {
		t.first, t.agreed, t.schemas = f.fields, pairsOf(f.metadata), map[uint64]bool{}
	}
	if !t.schemas[f.signature] {
		t.schemas[f.signature] = true
		t.columns.add(f.fields, f.origin)
	}
	t.agreed = agreedWith(t.agreed, f.metadata)
	t.addSparkSchema(f)
	t.calendars.add(f)
	t.hive.add(f)
	t.geo.add(f)
	t.addFeatures(f)
	return signature, index, nil
}

// A file is one that is being added.
type file struct {
	origin
	fields    []arrow.Field
	metadata  arrow.Metadata
	signature uint64
}

// Uniform reports whether every file has the same columns, in every respect.
func (t *Table) Uniform() bool { return len(t.schemas) == 1 }

// Fields returns the columns, in the order in which they first came, or a [*Conflict].
func (t *Table) Fields() (fields []arrow.Field, err error) {
	fields = slices.Clone(t.first)
	if !t.Uniform() {
		t.pandas.numberRows(&t.columns)
		u := unifier{ids: t.columns.hasOneNumbering()}
		fields, err = u.group(&t.columns, "")
		t.calendars.oneStorage = u.lostInt96
	}
	for i, f := range fields {
		if some(f.Metadata.Keys(), ofRows.MatchString) {
			fields[i].Metadata = metadataOf(slices.DeleteFunc(pairsOf(f.Metadata), pair.isOfRows))
		}
	}
	return fields, err
}

// Unlike returns a file in which the named column has another type than the given one, and that type. It prefers a
// file that has the wanted type.
func (t *Table) Unlike(name string, given, wanted arrow.DataType) (path string, dataType arrow.DataType) {
	for _, c := range t.columns.list {
		for _, m := range c.members {
			if cast.Fold(m.Name) == cast.Fold(name) && !isNull(m) && !cast.Same(m.Type, given) &&
				(dataType == nil || cast.Same(m.Type, wanted)) {
				path, dataType = m.path, m.Type
			}
		}
	}
	return path, dataType
}

// With returns a schema that has more columns, and metadata that is still true.
func With(schema *arrow.Schema, more ...arrow.Field) *arrow.Schema {
	return Of(schema, append(schema.Fields(), more...))
}

// Of returns a schema that has other columns, and what is still true of the metadata.
func Of(schema *arrow.Schema, fields []arrow.Field) *arrow.Schema {
	if slices.EqualFunc(fields, schema.Fields(), func(a, b arrow.Field) bool { return a.Name == b.Name }) {
		return schema
	}
	var t Table
	_, _, _ = t.Add("", schema, nil)       // with no rows to count, nothing fails
	metadata, _ := t.Metadata(fields, nil) // one file has no conflicts
	return arrow.NewSchema(fields, &metadata)
}
