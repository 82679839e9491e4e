package unify

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/dataset/internal/cast"
	"github.com/cleave-go/cleave/internal/arrowtype"
)

var (
	// ofRows matches the keys that describe the rows of a file as a whole: their count, bounds, order or encoding.
	ofRows = regexp.MustCompile(`^(` +
		`ARROW:(statistics|(row|null|distinct)_count|(min|max)_value|(average|max)_byte_width)\b.*` +
		`|content_defined_chunking|_PL_FLAGS|spatialpandas|hoodie_.*|(org\.apache|com\.uber)\.(hudi|hoodie)\.bloomfilter` +
		`|(?i:(.*[._:-])?((n|num|total)[._-]?(rows|records)|(row|record)[._-]?count|bbox` +
		`|sort(ed|ing)?[._-]?(by|order|keys?|columns?)|is[._-]?sorted)))$`)

	// ofColumns matches the keys that describe all the columns, in a way that is true only while those stay the same.
	ofColumns = regexp.MustCompile(`^((parquet\.)?avro\.schema|(iceberg|pig)\.schema|writer\.model\.name|r` +
		`|parquet\.proto\..*|thrift\.(class|descriptor))$`)

	// rOfRows matches R's attributes, one word a line, that have an element for each row or sum the rows up.
	rOfRows = regexp.MustCompile(`(?m)^(bbox|n_empty|sorted|index|groups|row\.names|tsp)$`)
)

// Metadata returns what is true of any of the rows, if they have the given columns, or a [*Conflict]. It calls early
// only if the files differ in their calendars.
func (t *Table) Metadata(fields []arrow.Field, early EarlyFinder) (arrow.Metadata, error) {
	unchanged := t.Uniform() && slices.EqualFunc(fields, t.first, func(a, b arrow.Field) bool {
		return a.Name == b.Name && cast.Same(a.Type, b.Type)
	})
	m := &metadata{slices.DeleteFunc(slices.Clone(t.agreed), func(p pair) bool {
		return p.isOfRows() || !unchanged && ofColumns.MatchString(p.key) ||
			p.key == "r" && !isPlainR(p.value, fields)
	})}
	t.pandas.describe(m, fields)
	err := cmp.Or(t.geo.describe(m, fields), t.describeToSpark(m, fields), t.hive.describe(m), t.describeFeatures(m, fields))
	if err != nil {
		return arrow.Metadata{}, err
	}
	err = t.calendars.keep(m, fields, early)
	return metadataOf(m.pairs), err
}

// isPlainR reports whether R's attributes are only those of whole columns. The items of a list may each have their own,
// and a long text is compressed.
func isPlainR(text string, fields []arrow.Field) bool {
	isList := func(f arrow.Field) bool { _, ok := arrowtype.Values(f.Type).(arrow.ListLikeType); return ok }
	return strings.Contains(text, "\ncolumns\n") && !rOfRows.MatchString(text) &&
		!some(fields, func(f arrow.Field) bool { return arrowtype.Contains(f, isList) })
}

type pair struct{ key, value string }

func (p pair) isOfRows() bool { return ofRows.MatchString(p.key) }

// metadata is that of a schema, in the making.
type metadata struct{ pairs []pair }

func (m *metadata) drop(key string) {
	m.pairs = slices.DeleteFunc(m.pairs, func(p pair) bool { return p.key == key })
}

// set keeps the place of a key that is there, and the spelling of JSON that has not changed.
func (m *metadata) set(key, value string) {
	if i := slices.IndexFunc(m.pairs, func(p pair) bool { return p.key == key }); i < 0 {
		m.pairs = append(m.pairs, pair{key, value})
	} else if m.pairs[i].value != value && canonical(m.pairs[i].value) != canonical(value) {
		m.pairs[i].value = value
	}
}

func pairsOf(m arrow.Metadata) []pair {
	pairs := make([]pair, m.Len())
	for i := range pairs {
		pairs[i] = pair{m.Keys()[i], m.Values()[i]}
	}
	return pairs
}

func metadataOf(pairs []pair) arrow.Metadata {
	var keys, values []string
	for _, p := range pairs {
		keys, values = append(keys, p.key), append(values, p.value)
	}
	return arrow.NewMetadata(keys, values)
}

// agreedWith removes the pairs that m lacks.
func agreedWith(pairs []pair, m arrow.Metadata) []pair {
	others := pairsOf(m)
	if slices.Equal(pairs, others) {
		return pairs
	}
	has := map[pair]bool{}
	for _, p := range others {
		has[p] = true
	}
	return slices.DeleteFunc(pairs, func(p pair) bool { return !has[p] })
}

func valueOf(m arrow.Metadata, key string) string {
	value, _ := m.GetValue(key)
	return value
}
