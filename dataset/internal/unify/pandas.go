package unify

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/dataset/internal/cast"
	"github.com/cleave-go/cleave/internal/pandas"
)

const unnamedIndex = "__index_level_0__"

// A Range is a pandas index that a file has only as metadata. Its labels become a column, as pandas would store them.
type Range struct {
	Field       arrow.Field
	Start, Step int64
	// Positions is set for the default index, which says nothing. It fills only a column that other files bring.
	Positions bool
}

// Fills reports whether a file's default index goes into a column that the file lacks. The range may be nil.
func (r *Range) Fills(f arrow.Field) bool {
	return r != nil && r.Positions && f.Name == r.Field.Name && f.Type.ID() == arrow.INT64
}

// frames gathers the metadata from which pandas rebuilds a frame.
type frames struct {
	agreed    object // the members that all the files with such metadata have alike
	columns   descriptions
	index     []string // the columns that form it, in any file that has one
	disagree  bool     // on the index
	positions *origin  // of a file with the default index
}

// add gives the file the column for its range, if that has one.
func (p *frames) add(f *file, rows func() (int64, error)) (index *Range, err error) {
	o := parseObject(valueOf(f.metadata, pandas.MetadataKey))
	if o == nil {
		return nil, nil
	}
	var stored []string
	for _, level := range parse[[]json.RawMessage](o["index_columns"]) {
		if level[0] == '"' {
			stored = append(stored, parse[string](level))
		}
	}
	var name json.RawMessage
	if labels := pandas.ParseRangeIndex(o["index_columns"]); labels != nil && rows != nil {
		if index, err = rangeOf(labels, f.fields, rows); err != nil {
			return nil, err
		}
		name = encode(labels.Name())
	}
	switch {
	case index != nil && index.Positions:
		p.positions = cmp.Or(p.positions, &f.origin)
	case index != nil:
		stored = []string{index.Field.Name}
		f.fields = append(f.fields, index.Field)
		f.signature = Signature(f.fields)
	}
	if stored != nil {
		p.disagree = p.disagree || p.index != nil && !slices.Equal(p.index, stored)
		p.index = stored
	}
	p.columns.add(f, slices.Concat(o["columns"], name), func() object {
		entries := byMember(o["columns"], "field_name", "name")
		if index != nil && !index.Positions {
			entries[index.Field.Name] = encode(pandas.Describe(index.Field, name))
		}
		return entries
	})
	delete(o, "index_columns")
	delete(o, "columns")
	p.agreed = p.agreed.agreed(o)
	return index, nil
}

// rangeOf returns nil if the labels are not those of the file's rows, or say nothing of a file that has none.
func rangeOf(labels *pandas.RangeIndex, fields []arrow.Field, rows func() (int64, error)) (*Range, error) {
	if !labels.OnlyPositions() {
		if n, err := rows(); err != nil || labels.Len() != uint64(n) || n == 0 && labels.Name() == nil {
			return nil, err
		}
	}
	field := labels.Field(func(name string) bool { // in any case, or Spark and DuckDB could not tell two columns apart
		return name == "" || some(fields, func(f arrow.Field) bool { return cast.Fold(f.Name) == cast.Fold(name) })
	})
	return &Range{Field: field, Start: labels.Start, Step: labels.Step, Positions: labels.OnlyPositions()}, nil
}

// numberRows lets files with the default index fill the unnamed index of the others, if that holds integers.
func (p *frames) numberRows(columns *group) {
	c := columns.byName[name{text: unnamedIndex}]
	if p.positions != nil && c != nil && all(c.members, func(m member) bool { return arrow.IsInteger(m.Type.ID()) }) {
		c.add(member{arrow.Field{Name: unnamedIndex, Type: arrow.PrimitiveTypes.Int64, Nullable: true}, *p.positions})
	}
}

func (p *frames) describe(m *metadata, fields []arrow.Field) {
	if p.agreed == nil {
		return
	}
	index, entries := []string{}, []json.RawMessage{} // empty lists, and not null
	foreign := false                                  // some column is labelled by its name alone
	for _, level := range p.index {
		if !p.disagree && some(fields, func(f arrow.Field) bool { return f.Name == level }) {
			index = append(index, level)
		}
	}
	for _, field := range fields {
		found := p.columns.of(field, fields)
		label := encode(field.Name)
		if len(found) > 0 && found[0].Name == field.Name {
			label = parse[object](found[0].entry)["name"]
		}
		entry := encode(pandas.Describe(field, label))
		if !slices.Contains(index, field.Name) && (p.disagree || len(found) == 0) { // pandas knows it by no label
			entry, foreign = encode(pandas.Describe(field, encode(field.Name))), true
			found = slices.DeleteFunc(found, func(d description) bool { return parse[object](d.entry).text("name") != d.Name })
		}
		// A nullable dtype, such as Int64, sorts before its plain twin. Categories that differ have no known number.
		if fit := fitting(found, field); len(fit) == 1 || len(fit) > 1 && field.Type.ID() != arrow.DICTIONARY {
			entry = fit[0]
		}
		entries = append(entries, entry)
	}
	o := maps.Clone(p.agreed)
	o["index_columns"], o["columns"] = encode(index), encode(entries)
	if levels := parse[[]object](o["column_indexes"]); levels == nil || foreign && !areText(levels) {
		o["column_indexes"] = encode([]object{}) // or pandas would parse the new names as numbers or tuples
	}
	m.set(pandas.MetadataKey, o.String())
}

func areText(levels []object) bool {
	return len(levels) == 1 && levels[0].text("pandas_type") == "unicode"
}
