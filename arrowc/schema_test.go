//go:build cgo

package arrowc

import (
	"reflect"
	"testing"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/cdata"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
)

func TestStructsAreLaidOutAsArrows(t *testing.T) {
	places := func(t reflect.Type) (all [][2]uintptr) {
		for field := range t.Fields() {
			all = append(all, [2]uintptr{field.Offset, field.Type.Size()})
		}
		return all
	}
	for ours, theirs := range map[any]any{
		Schema{}: cdata.CArrowSchema{}, Array{}: cdata.CArrowArray{}, DeviceArray{}: cdata.CArrowDeviceArray{},
	} {
		if got, want := places(reflect.TypeOf(ours)), places(reflect.TypeOf(theirs)); !reflect.DeepEqual(got, want) {
			t.Errorf("%T has the fields %v, want %v", ours, got, want)
		}
	}
}

func schemaOf(types ...arrow.DataType) *arrow.Schema {
	metadata := arrow.NewMetadata([]string{"unit", "", "raw"}, []string{"µs", "", "a\x00b"})
	fields := make([]arrow.Field, len(types))
	for i, dataType := range types {
		fields[i] = arrow.Field{Name: dataType.Name() + " é", Type: dataType, Nullable: i%2 == 0}
		if i%3 == 0 {
			fields[i].Metadata = metadata
		}
	}
	return arrow.NewSchema(fields, &metadata)
}

func expectSchema(t *testing.T, got, want *arrow.Schema) {
	t.Helper()
	if got.NumFields() != want.NumFields() || !got.Metadata().Equal(want.Metadata()) {
		t.Fatalf("got %s, want %s", got, want)
	}
	for i, field := range want.Fields() {
		if !got.Field(i).Equal(field) {
			t.Errorf("got %s, want %s", got.Field(i), field)
		}
	}
}

func TestSchemasOfEveryType(t *testing.T) {
	sorted := arrow.MapOf(arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int8)
	sorted.KeysSorted = true
	types := append([]arrow.DataType{sorted, &arrow.TimestampType{TimeZone: "+05:30"}}, allTypes...)
	for _, dataType := range types {
		if extension, ok := dataType.(arrow.ExtensionType); ok && arrow.RegisterExtensionType(extension) == nil {
			defer func() { check(arrow.UnregisterExtensionType(extension.ExtensionName())) }()
		}
	}
	want := schemaOf(types...)

	var theirs, ours Schema
	cdata.ExportArrowSchema(want, (*cdata.CArrowSchema)(unsafe.Pointer(&theirs)))
	defer theirs.Release()
	expectSchema(t, must(ImportSchema(&theirs)), want)

	check(ExportSchema(want, &ours))
	expectSchema(t, must(ImportSchema(&ours)), want)
	expectSameText(t, &ours, &theirs)
	if ours.Release(); ours.release != 0 {
		t.Error("the schema is not marked as released")
	}
}

// expectSameText holds an export to Arrow's export of the same schema.
func expectSameText(t *testing.T, got, want *Schema) {
	t.Helper()
	format := goString(want.format)
	if goString(got.format) != format || !must(importMetadata(got.metadata)).Equal(must(importMetadata(want.metadata))) {
		t.Fatalf("got the format %q, want %q, or the metadata differs", goString(got.format), format)
	}
	children := withDictionary(got.children, got.childCount, got.dictionary)
	for k, child := range withDictionary(want.children, want.childCount, want.dictionary) {
		expectSameText(t, children[k], child)
	}
}

func TestBadSchemasAreRefused(t *testing.T) {
	for format, want := range map[string]error{
		"": batch.ErrUnsupported, "q": batch.ErrUnsupported, "w:-1": batch.ErrUnsupported,
		"w:": batch.ErrMalformed, "w:x": batch.ErrMalformed, "d:5": batch.ErrMalformed, "d:5,2,77": batch.ErrMalformed,
		"+m": batch.ErrMalformed, "+r": batch.ErrMalformed, "+us:1,2": batch.ErrMalformed, "+ud:256": batch.ErrMalformed,
	} {
		var s Schema
		check(ExportSchema(schemaOf(arrow.ListOf(arrow.Null)), &s))
		text := newOwner()
		(*s.children).format = text.exportText(format)
		_, err := ImportSchema(&s)
		t.Run(format, func(t *testing.T) { expect(t, err, want) })
		s.Release()
		text.release()
	}

	var s Schema
	deep := arrow.ListOf(arrow.Null)
	for range layout.MaxDepth {
		deep = arrow.ListOf(deep)
	}
	check(ExportSchema(schemaOf(deep), &s))
	_, err := ImportSchema(&s)
	expect(t, err, batch.ErrLimit)
	check(ExportSchema(schemaOf(deep.Elem()), &s))
	_, err = ImportSchema(&s)
	expect(t, err, nil)
	_, err = ImportSchema(*s.children)
	expect(t, err, batch.ErrUnsupported)
	s.Release()
	_, err = ImportSchema(&s)
	expect(t, err, batch.ErrMalformed)
}
