// Package hive spells values as the names of folders, key=value, so that pyarrow, Polars, DuckDB and Spark all read them
// back. Each of its rules answers to something that one of those does.
package hive

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode/utf8"
)

// Null is the text of a null.
const Null = "__HIVE_DEFAULT_PARTITION__"

// maxNameBytes is the longest name that common file systems take.
const maxNameBytes = 255

// Cut reads the name of a folder.
func Cut(name string) (key, value string, ok bool) {
	unescape := func(s string) string {
		if unescaped, err := url.PathUnescape(s); err == nil {
			return unescaped
		}
		return s
	}
	key, value, ok = strings.Cut(name, "=")
	return unescape(key), unescape(value), ok && key != ""
}

// Key returns a name as it comes before the "=". Polars and DuckDB do not undo its escapes.
func Key(name string) string {
	hidden := strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") // pyarrow would skip the folder
	return escape(name, func(i int) bool { return i == 0 && hidden })
}

// Name returns that of the folder for a [Key] and a text, or says why no folder could give the text back.
func Name(key, text string) (string, error) {
	name := key + "=" + escape(text, func(i int) bool {
		return i == 0 && strings.EqualFold(text, "null") || // which DuckDB would take for one
			i == len(text)-1 && strings.HasSuffix(text, "._COPYING_") // which Spark would skip
	})
	switch {
	case text == "":
		return "", errors.New("Spark cannot read an empty name, and Hive takes it for null") //nolint:staticcheck // a name
	case text == Null:
		return "", errors.New("that is how folders spell null")
	case !utf8.ValidString(text):
		return "", errors.New("it is not UTF-8")
	case len(name) > maxNameBytes:
		return "", fmt.Errorf("the name would have %d bytes, and the most is %d", len(name), maxNameBytes)
	}
	return name, nil
}

// escape replaces the bytes that Hive does, and those at some other places. It leaves all but ASCII alone, which Spark would
// not decode as UTF-8.
func escape(s string, also func(i int) bool) string {
	var b strings.Builder
	for i, c := range []byte(s) {
		if c < ' ' || strings.IndexByte("\"#%'*/:=?\\\x7f{[]^", c) >= 0 || also(i) {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}
