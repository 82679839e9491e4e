package unify

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/dataset/internal/cast"
	"github.com/cleave-go/cleave/internal/arrowtype"
)

const geoKey = "geo"

// geo gathers GeoParquet's metadata.
type geo struct {
	agreed  object
	version string
	primary []string
	columns descriptions // the entry is null for a column that could hold geometries, but is not listed
}

func (g *geo) add(f *file) {
	o := parseObject(valueOf(f.metadata, geoKey))
	entries := object{}
	for name, entry := range parse[map[string]object](o["columns"]) {
		delete(entry, "bbox")
		entries[name] = encode(entry)
	}
	g.columns.add(f, encode(entries), func() object {
		for _, field := range f.fields {
			if entries[field.Name] == nil && (isNested(field.Type) || cast.IsBytes(arrowtype.Values(field.Type))) {
				entries[field.Name] = json.RawMessage("null")
			}
		}
		return entries
	})
	if o["columns"] == nil {
		return
	}
	if !slices.Contains(g.primary, o.text("primary_column")) {
		g.primary = append(g.primary, o.text("primary_column"))
	}
	delete(o, "columns")
	g.agreed = g.agreed.agreed(o)
	g.version = max(g.version, o.text("version"))
}

func (g *geo) describe(m *metadata, fields []arrow.Field) error {
	if g.agreed == nil {
		return nil
	}
	columns := map[string]object{}
	for _, field := range fields {
		found := g.columns.of(field, fields)
		if all(found, func(d description) bool { return parse[object](d.entry) == nil }) {
			continue
		}
		err := checkMeaning(found, func(entry json.RawMessage) string {
			if parse[object](entry) == nil {
				return "no GeoParquet metadata"
			}
			return "geometries of " + geoMeaning(string(entry), lonLat)
		})
		if err != nil {
			return err
		}
		columns[field.Name] = geoEntry(found)
	}
	if len(columns) == 0 {
		m.drop(geoKey)
		return nil
	}
	o := maps.Clone(g.agreed)
	names := slices.Sorted(maps.Keys(columns))
	primary := names[max(0, slices.IndexFunc(names, func(name string) bool { return slices.Contains(g.primary, name) }))]
	o["version"], o["primary_column"], o["columns"] = encode(g.version), encode(primary), encode(columns)
	m.set(geoKey, o.String())
	return nil
}

// geoEntry merges entries that mean the same. The list of types must be exact, or else empty.
func geoEntry(found []description) object {
	var entry object
	for _, d := range found {
		entry = entry.agreed(parse[object](d.entry))
	}
	for key, value := range parse[object](found[0].entry) {
		if slices.Contains([]string{"encoding", "crs", "edges", "epoch"}, key) {
			entry[key] = value
		}
	}
	if len(parse[[]string](entry["geometry_types"])) != 1 {
		entry["geometry_types"] = encode([]string{})
	}
	return entry
}

// What the lack of a coordinate reference system means to GeoParquet, and to GeoArrow.
const (
	lonLat     = "OGC:CRS84"
	unknownCRS = "an unknown CRS"
)

// geoMeaning returns, in one spelling, all that a column's metadata says about how to read its coordinates.
func geoMeaning(text, defaultCRS string) string {
	o := parseObject(text)
	crs := defaultCRS
	if o["crs"] != nil {
		crs = crsName(o["crs"])
	}
	words := []string{crs, cmp.Or(o.text("edges"), "planar") + " edges"}
	if encoding := o.text("encoding"); encoding != "" {
		words = append(words, "encoded as "+encoding)
	}
	if epoch := parse[*float64](o["epoch"]); epoch != nil {
		words = append(words, "epoch "+string(encode(epoch)))
	}
	return strings.Join(words, ", ")
}

// crsName returns the code of a system that has one, since versions of PROJ spell out the rest differently.
func crsName(crs json.RawMessage) string {
	name := cmp.Or(parse[string](crs), string(crs))
	o := parseObject(name)
	if id := parse[object](o["id"]); id["code"] != nil {
		name = id.text("authority") + ":" + strings.Trim(string(id["code"]), `"`)
	} else if o != nil {
		delete(o, "$schema")
		name = canonical(o.String())
	}
	switch name {
	case "null":
		return unknownCRS
	case "EPSG:4326": // both formats have longitude first, whatever the system says
		return lonLat
	default:
		return name
	}
}
