package dataset

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// A folderValue is what a folder named key=value says of every row beneath it.
type folderValue struct{ key, value string }

const folderNull = "__HIVE_DEFAULT_PARTITION__"

func parseFolder(name string) (folderValue, bool) {
	unescape := func(s string) string {
		if unescaped, err := url.PathUnescape(s); err == nil {
			return unescaped
		}
		return s
	}
	key, value, ok := strings.Cut(name, "=")
	return folderValue{unescape(key), unescape(value)}, ok && key != ""
}

// folderValuesAbove returns those of the unbroken line of key=value folders that a path, as it was typed, lies in.
// So a shell pattern such as table/*/*.parquet keeps the columns, and a chance folder further up adds none.
func folderValuesAbove(path string) (values []folderValue) {
	for path = filepath.Clean(path); ; {
		path = filepath.Dir(path)
		value, ok := parseFolder(filepath.Base(path))
		if !ok {
			return values
		}
		values = slices.Insert(values, 0, value)
	}
}

// folderFields returns the columns that only the folders have. Every file must have a value for each.
func folderFields(files []*file, stored *arrow.Schema) ([]arrow.Field, error) {
	var keys []string
	for _, f := range files {
		for _, v := range f.folders {
			if !stored.HasField(v.key) && !slices.Contains(keys, v.key) {
				keys = append(keys, v.key)
			}
		}
	}
	fields := make([]arrow.Field, len(keys))
	for i, key := range keys {
		var values []string
		for _, f := range files {
			found := f.folderValues(key)
			if len(found) != 1 {
				return nil, &FileError{f.path, fmt.Errorf("%w: its path has %d folders named %s=..., and needs one",
					ErrSchema, len(found), key)}
			}
			if !utf8.ValidString(key) || !utf8.ValidString(found[0]) { // readers would refuse the column
				return nil, &FileError{f.path, fmt.Errorf("its folder %q is not UTF-8; rename it", key+"="+found[0])}
			}
			values = append(values, found[0])
		}
		fields[i] = arrow.Field{Name: key, Type: folderType(values), Nullable: true}
	}
	return fields, nil
}

func (f *file) folderValues(key string) (values []string) {
	for _, v := range f.folders {
		if v.key == key {
			values = append(values, v.value)
		}
	}
	return values
}

// folderType returns the type that Spark would infer, where that gives back the same text: 007 stays a string.
func folderType(values []string) arrow.DataType {
	values = slices.DeleteFunc(values, func(v string) bool { return v == folderNull })
	all := func(fits func(string) bool) bool {
		return len(values) > 0 && !slices.ContainsFunc(values, func(v string) bool { return !fits(v) })
	}
	integer := func(bits int) func(string) bool {
		return func(v string) bool {
			n, err := strconv.ParseInt(v, 10, bits)
			return err == nil && strconv.FormatInt(n, 10) == v
		}
	}
	switch {
	case all(integer(32)):
		return arrow.PrimitiveTypes.Int32
	case all(integer(64)):
		return arrow.PrimitiveTypes.Int64
	case all(func(v string) bool { _, err := time.Parse(time.DateOnly, v); return err == nil }):
		return arrow.FixedWidthTypes.Date32
	default:
		return arrow.BinaryTypes.String
	}
}

// folderColumn returns a file's value for a field of [folderFields], so many times.
func (f *file) folderColumn(field arrow.Field, rows int, allocator memory.Allocator) arrow.Array {
	value := f.folderValues(field.Name)[0]
	builder := array.NewBuilder(allocator, field.Type)
	defer builder.Release()
	builder.Reserve(rows)
	add := builder.AppendNull
	if value != folderNull {
		number, _ := strconv.ParseInt(value, 10, 64) // the type says which of these has succeeded
		day, _ := time.Parse(time.DateOnly, value)
		date := arrow.Date32FromTime(day)
		switch b := builder.(type) {
		case *array.Int32Builder:
			add = func() { b.UnsafeAppend(int32(number)) }
		case *array.Int64Builder:
			add = func() { b.UnsafeAppend(number) }
		case *array.Date32Builder:
			add = func() { b.UnsafeAppend(date) }
		case *array.StringBuilder:
			add = func() { b.Append(value) }
		}
	}
	for range rows {
		add()
	}
	return builder.NewArray()
}

// sparkSchemaKey holds the schema that Spark trusts over a file's own, and so would hide columns that were added.
const sparkSchemaKey = "org.apache.spark.sql.parquet.row.metadata"

// withFields returns a schema with more columns.
func withFields(schema *arrow.Schema, more ...arrow.Field) *arrow.Schema {
	if len(more) == 0 {
		return schema
	}
	pairs := schema.Metadata().ToMap()
	delete(pairs, sparkSchemaKey)
	metadata := arrow.MetadataFrom(pairs)
	return arrow.NewSchema(append(schema.Fields(), more...), &metadata)
}
