package input

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/dataset/internal/cast"
	"github.com/cleave-go/cleave/dataset/internal/hive"
	"github.com/cleave-go/cleave/dataset/internal/local"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/mem"
)

// A FolderValue is what a folder named key=value says of every row beneath it.
type FolderValue struct{ Key, Value string }

func parseFolder(name string) (FolderValue, bool) {
	key, value, ok := hive.Cut(name)
	return FolderValue{key, value}, ok
}

// FolderValuesAbove returns those of the unbroken line of key=value folders that a path, as it was typed, lies in.
// So a shell pattern such as table/*/*.parquet keeps the columns, and a chance folder further up adds none.
func FolderValuesAbove(path string) (values []FolderValue) {
	for path = filepath.Clean(path); ; {
		path = filepath.Dir(path)
		value, ok := parseFolder(filepath.Base(path))
		if !ok {
			return values
		}
		values = slices.Insert(values, 0, value)
	}
}

// addFolders gives the table the columns that only its folders have, for which every file must have a value. A column
// that some files have takes the values of the others' folders.
func (in *Input) addFolders() error {
	spellings := map[string]string{}
	var keys []string
	for _, f := range in.files {
		for _, v := range f.folders {
			key := cast.Fold(v.Key)
			if spellings[key] == "" {
				keys = append(keys, key)
			}
			spellings[key] = max(spellings[key], v.Key)
		}
	}
	for _, key := range keys {
		i := slices.IndexFunc(in.fields, func(f arrow.Field) bool { return cast.Fold(f.Name) == key })
		stored := i >= 0
		if !stored {
			i = len(in.fields)
			in.fields = append(in.fields, arrow.Field{Name: spellings[key], Type: arrow.Null, Nullable: true})
		}
		if err := in.fitFolders(&in.fields[i], stored); err != nil {
			return err
		}
	}
	return nil
}

// fitFolders gives a field a type for the folders of the files that lack it.
func (in *Input) fitFolders(field *arrow.Field, stored bool) error {
	var files []*file
	var values []string
	for _, f := range in.files {
		found := f.folderValues(field.Name)
		switch {
		case stored && len(found) == 0, slices.Contains(f.repeated, cast.Fold(field.Name)):
			continue
		case len(found) != 1:
			return local.At(f.path, fmt.Errorf("%w: its path has %d folders named %s=..., and needs one",
				ErrSchema, len(found), field.Name))
		case !utf8.ValidString(field.Name) || !utf8.ValidString(found[0]): // readers would refuse the column
			return local.At(f.path, fmt.Errorf("its folder %q is not UTF-8; rename it", field.Name+"="+found[0]))
		}
		files, values = append(files, f), append(values, found[0])
	}
	if len(files) == 0 {
		return nil
	}
	if arrowtype.Values(field.Type).ID() == arrow.NULL {
		field.Type = folderType(slices.Clone(values))
	} else if field.Type.ID() == arrow.DICTIONARY {
		field.Type, field.Metadata = arrowtype.Values(field.Type), arrow.Metadata{}
	}
	for i, value := range values {
		column, err := FolderColumn(value, field.Type, 1, in.Options.Allocator)
		if err != nil {
			other, _ := in.table.Unlike(field.Name, arrow.Null, field.Type)
			return local.At(files[i].path, fmt.Errorf("%w: its folder gives column %q the value %q, but that is %s in %s; "+
				"rename the folder, or store the column in the file", ErrSchema, field.Name, value, field.Type, other))
		}
		in.table.AddFolder(filepath.Dir(files[i].path), *field, column)
		column.Release()
	}
	return nil
}

func (f *file) folderValues(key string) (values []string) {
	for _, v := range f.folders {
		if cast.Fold(v.Key) == cast.Fold(key) {
			values = append(values, v.Value)
		}
	}
	return values
}

// folderType returns the type that Spark would infer, where that gives back the same text: 007 stays a string.
func folderType(values []string) arrow.DataType {
	values = slices.DeleteFunc(values, func(v string) bool { return v == hive.Null })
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

var plainNumber = regexp.MustCompile(`^[-+]?\d{1,38}(\.\d{1,38})?$`)

// FolderColumn returns a folder's value so many times. It fails unless the text spells a value of type t.
func FolderColumn(value string, t arrow.DataType, rows int, allocator memory.Allocator) (arrow.Array, error) {
	parsed := arrow.DataType(arrow.BinaryTypes.String)
	id := t.ID()
	switch {
	case value == hive.Null:
		return cast.Exact(array.NewNull(rows), t, allocator)
	case value == array.NullValueStr: // Arrow would parse this text as a null, so it stays a string
	case (arrow.IsInteger(id) || arrow.IsDecimal(id)) && plainNumber.MatchString(value):
		_, places, _ := strings.Cut(value, ".")
		parsed = &arrow.Decimal256Type{Precision: 76, Scale: int32(len(places))} // so that nothing is rounded
	case id == arrow.FLOAT32, id == arrow.FLOAT64, id == arrow.BOOL, id == arrow.DATE32,
		id == arrow.TIMESTAMP && t.(*arrow.TimestampType).TimeZone == "": // a folder does not say in which zone
		parsed = t
	}
	builder := array.NewBuilder(allocator, parsed)
	defer builder.Release()
	if text, ok := builder.(*array.StringBuilder); ok {
		text.Append(value)
	} else if err := builder.AppendValueFromString(value); err != nil {
		return nil, err
	}
	one := builder.NewArray()
	defer one.Release()
	if arrow.IsDecimal(parsed.ID()) { // converted once, and not for every row
		var err error
		if one, err = cast.Exact(one, t, allocator); err != nil {
			return nil, err
		}
		defer one.Release()
	}
	column := repeated(one, rows, allocator)
	defer column.Release()
	return cast.Exact(column, t, allocator)
}

// repeated returns so many copies of the only value of a flat array.
func repeated(one arrow.Array, rows int, allocator memory.Allocator) arrow.Array {
	fill := func(value []byte) *memory.Buffer {
		buffer := batch.NewBuffer(allocator, rows*len(value))
		for done := copy(buffer.Bytes(), value); done < buffer.Len(); done *= 2 {
			copy(buffer.Bytes()[done:], buffer.Bytes()[:done])
		}
		return buffer
	}
	var buffers []*memory.Buffer
	stored := one.Data().Buffers()[1].Bytes()
	switch one := one.(type) {
	case *array.String:
		offsets := batch.NewBuffer(allocator, 4*(rows+1))
		all := mem.View[int32](offsets.Bytes())
		for row := range rows + 1 {
			all[row] = int32(row * one.ValueLen(0))
		}
		buffers = []*memory.Buffer{nil, offsets, fill(one.ValueBytes())}
	case *array.Boolean:
		buffers = []*memory.Buffer{nil, fill([]byte{(stored[0] & 1) * 0xFF})} // the bit, eight times
	default:
		buffers = []*memory.Buffer{nil, fill(stored[:one.DataType().(arrow.FixedWidthDataType).Bytes()])}
	}
	defer memory.ReleaseBuffers(buffers)
	data := array.NewData(one.DataType(), rows, buffers, nil, 0, 0)
	defer data.Release()
	return array.MakeFromData(data)
}
