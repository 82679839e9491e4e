package unify

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/dataset/internal/cast"
	"github.com/cleave-go/cleave/dataset/internal/parquet"
	"github.com/cleave-go/cleave/internal/arrowtype"
)

// A member is a field as some file has it.
type member struct {
	arrow.Field
	origin
}

// A group matches the fields of schemas or of structs by name, as [cast.Match] will.
type group struct {
	list    []*column
	byName  map[name]*column
	cased   map[string]bool // the folded names that one parent spells in two ways, so that their case counts
	parents int
}

// A name tells a field from the others of its parent.
type name struct {
	text   string
	repeat int
}

// A column is the distinct fields of one name.
type column struct {
	name
	members []member
	known   map[uint64]bool // their signatures
	parents int             // that have it
}

func (g *group) add(fields []arrow.Field, from origin) {
	g.parents++
	if g.parents == 1 {
		g.byName, g.cased = map[name]*column{}, map[string]bool{}
	}
	repeats, spellings := make(map[string]int, len(fields)), make(map[string]string, len(fields))
	for _, f := range fields {
		folded := cast.Fold(f.Name)
		if spelling, ok := spellings[folded]; ok && spelling != f.Name {
			g.cased[folded] = true
		}
		n := name{f.Name, repeats[f.Name]}
		spellings[folded] = f.Name
		repeats[f.Name]++
		c := g.byName[n]
		if c == nil {
			c = &column{name: n, known: map[uint64]bool{}}
			g.list = append(g.list, c)
			g.byName[n] = c
		}
		c.add(member{f, from})
		c.parents++
	}
}

func (c *column) add(m member) {
	if signature := Signature([]arrow.Field{m.Field}); !c.known[signature] {
		c.known[signature] = true
		c.members = append(c.members, m)
	}
}

// merged returns the columns, with those joined whose names differ only by case.
func (g *group) merged() (columns []column) {
	places := map[name]int{}
	for _, c := range g.list {
		n := c.name
		if folded := cast.Fold(n.text); !g.cased[folded] {
			n.text = folded
		}
		i, ok := places[n]
		if !ok {
			i = len(columns)
			places[n] = i
			columns = append(columns, column{name: n})
		}
		columns[i].members = append(columns[i].members, c.members...)
		columns[i].parents += c.parents
	}
	return columns
}

// hasOneNumbering reports whether each field id has one name, and each name one id. If not, a column was renamed or
// replaced, or the writers numbered by place. Nothing tells which, and readers that go by id would be misled.
func (g *group) hasOneNumbering() bool {
	ids, names := map[string]string{}, map[string]string{}
	var contradicts func(parent string, f arrow.Field) bool
	contradicts = func(path string, f arrow.Field) bool {
		if id, ok := f.Metadata.GetValue(parquet.FieldIDKey); ok {
			if ids[path] != "" && ids[path] != id || names[id] != "" && names[id] != path {
				return true
			}
			ids[path], names[id] = id, path
		}
		switch t := arrowtype.Storage(f.Type).(type) {
		case arrow.ListLikeType:
			return contradicts(path+"\x00", t.ElemField())
		case arrow.NestedType:
			return slices.ContainsFunc(t.Fields(), func(f arrow.Field) bool {
				return contradicts(path+"\x00"+cast.Fold(f.Name), f)
			})
		}
		return false
	}
	return !slices.ContainsFunc(g.list, func(c *column) bool {
		return slices.ContainsFunc(c.members, func(m member) bool { return contradicts("\x00"+cast.Fold(m.Name), m.Field) })
	})
}
