package cli

import (
	"reflect"
	"regexp"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/scheme"
)

// foldWords lets each value that is one of a set of words, or a list of those, be typed in any case and among blanks.
func foldWords(parser *kong.Kong) error {
	return kong.Visit(parser.Model, func(node kong.Visitable, next kong.Next) error {
		if value, ok := node.(*kong.Value); ok && value.Enum != "" {
			decode := value.Mapper.Decode
			value.Mapper = kong.MapperFunc(func(ctx *kong.DecodeContext, target reflect.Value) error {
				err := decode(ctx, target)
				fold(target)
				return err
			})
		}
		return next(nil)
	})
}

func fold(words reflect.Value) {
	if words.Kind() == reflect.Slice {
		for _, word := range words.Seq2() {
			fold(word)
		}
		return
	}
	words.SetString(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(words.String())), "_", "-"))
}

// ColumnNames takes the blanks from around each name in a list, unless a column has them. The schema may be nil.
func ColumnNames(typed []string, schema *arrow.Schema) (names []string) {
	for _, name := range typed {
		names = append(names, columnName(name, schema))
	}
	return names
}

func columnName(typed string, schema *arrow.Schema) string {
	for _, name := range []string{typed, strings.TrimPrefix(typed, " ")} { // a blank after a comma is not the column's
		if has(schema, name) {
			return name
		}
	}
	return strings.TrimSpace(typed)
}

func has(schema *arrow.Schema, column string) bool { return schema != nil && schema.HasField(column) }

var (
	// sortSuffixes matches only those that are known, so that a column's name may itself hold a colon.
	sortSuffixes = regexp.MustCompile(`(:(asc|desc|nulls-first|nulls-last))*$`)
	// typedSortSuffix matches the last one in any case, and as SQL has it.
	typedSortSuffix = regexp.MustCompile(`(?i)(\s*:\s*|\s+)(asc|desc|nulls[-_ ](first|last))\s*$`)
)

// sortKey reads COL[:desc][:nulls-first|:nulls-last]. The schema may be nil.
func sortKey(text string, schema *arrow.Schema) scheme.SortKey {
	name := sortSuffixes.ReplaceAllString(text, "")
	for !has(schema, columnName(name, schema)) && typedSortSuffix.MatchString(name) {
		if schema == nil && !strings.Contains(typedSortSuffix.FindString(name), ":") {
			break // with no columns to tell, "item desc" is a name
		}
		name = typedSortSuffix.ReplaceAllString(name, "")
	}
	key, suffixes := scheme.SortKey{Column: columnName(name, schema)}, text[len(name):]
	suffixes = strings.ToLower(suffixes)
	key.Descending = strings.Contains(suffixes, "desc")
	if _, nulls, ok := strings.Cut(suffixes, "nulls"); ok { // of two, the first counts
		key.Nulls = scheme.NullsLast
		if strings.HasPrefix(nulls[1:], "first") {
			key.Nulls = scheme.NullsFirst
		}
	}
	return key
}
