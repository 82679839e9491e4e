package unify

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/dataset/internal/cast"
	"github.com/cleave-go/cleave/dataset/internal/parquet"
	"github.com/cleave-go/cleave/internal/arrowtype"
)

// Keys of a field's metadata.
const (
	polarsEnumKey = "_PL_ENUM_VALUES2"
)

// A unifier makes one field of several.
type unifier struct {
	ids       bool // keep the field ids
	lostInt96 bool // some timestamps that were INT96 no longer are
}

func (u *unifier) group(g *group, prefix string) (fields []arrow.Field, err error) {
	for _, c := range g.merged() {
		f, err := u.field(c.members, prefix+c.members[0].Name)
		if err != nil {
			return nil, err
		}
		f.Nullable = f.Nullable || c.parents < g.parents
		fields = append(fields, f)
	}
	return fields, nil
}

func isNull(m member) bool { return arrowtype.Values(m.Type).ID() == arrow.NULL }

// field unifies the members of the column at a path. Those of the null type have no say in its type or its metadata.
func (u *unifier) field(members []member, path string) (f arrow.Field, err error) {
	var id string
	for _, m := range members {
		f.Name = max(f.Name, m.Name) // which prefers lower case
		f.Nullable = f.Nullable || m.Nullable || isNull(m)
		id = cmp.Or(id, valueOf(m.Metadata, parquet.FieldIDKey))
	}
	if !all(members, isNull) {
		members = slices.DeleteFunc(slices.Clone(members), isNull)
	}
	if f.Type, err = u.dataType(members, path); err != nil {
		return f, err
	}
	pairs := pairsOf(members[0].Metadata)
	for _, m := range members {
		pairs = agreedWith(pairs, m.Metadata)
	}
	kept := metadataOf(pairs).ToMap()
	delete(kept, parquet.FieldIDKey)
	if u.ids && id != "" {
		kept[parquet.FieldIDKey] = id
	}
	u.lostInt96 = u.lostInt96 ||
		kept[parquet.AnnotationKey] == "" && some(members, func(m member) bool { return parquet.IsInt96(m.Field) })
	if err := keepAnnotation(members, path, f.Type, kept); err != nil {
		return f, err
	}
	f.Type, err = keepExtension(members, path, f.Type, kept)
	f.Metadata = arrow.MetadataFrom(kept)
	return f, err
}

// keepAnnotation notes the Parquet type that any member gives to its bytes or its fields, such as a geometry's or a
// variant's. That of a number or a time says only how it was stored.
func keepAnnotation(members []member, path string, t arrow.DataType, kept map[string]string) error {
	annotation := func(m member) string { return valueOf(m.Metadata, parquet.AnnotationKey) }
	if values := arrowtype.Values(t); !cast.IsBytes(values) && values.ID() != arrow.STRUCT {
		return nil
	}
	marked, err := meaning(members, path, t, func(m member) string { return describeAnnotation(annotation(m)) })
	if len(marked) > 0 {
		kept[parquet.AnnotationKey] = annotation(marked[0])
	}
	return err
}

// describeAnnotation spells out Parquet's Thrift, in which a geometry's coordinate reference system can be read.
func describeAnnotation(annotation string) string {
	if encoded, err := base64.StdEncoding.DecodeString(annotation); err == nil && annotation != "" {
		return fmt.Sprintf("of the Parquet type %q", encoded)
	}
	return annotation
}

// keepExtension makes t the extension type that any member has, or notes that if it was only noted.
func keepExtension(members []member, path string, t arrow.DataType, kept map[string]string) (arrow.DataType, error) {
	delete(kept, arrowtype.ExtensionNameKey)
	delete(kept, arrowtype.ExtensionParametersKey)
	isJSON := func(m member) bool { name, _ := extensionOf(m); return name == "arrow.json" }
	if !all(members, isJSON) { // other strings need not be JSON
		members = slices.DeleteFunc(slices.Clone(members), isJSON)
	}
	marked, err := meaning(members, path, t, func(m member) string {
		name, parameters := extensionOf(m)
		if strings.HasPrefix(name, "geoarrow.") {
			return name + " " + geoMeaning(parameters, unknownCRS)
		}
		return strings.TrimSpace(name + " " + canonical(parameters))
	})
	if len(marked) == 0 {
		return t, err
	}
	name, parameters := extensionOf(marked[0])
	for _, m := range marked {
		_, spelling := extensionOf(m)
		parameters = max(parameters, spelling)
	}
	if some(marked, func(m member) bool { return m.Type.ID() == arrow.EXTENSION }) {
		return arrowtype.Extension(name, parameters, t), nil
	}
	kept[arrowtype.ExtensionNameKey], kept[arrowtype.ExtensionParametersKey] = name, parameters
	return t, nil
}

func extensionOf(m member) (name, parameters string) {
	if t, ok := m.Type.(arrow.ExtensionType); ok {
		return t.ExtensionName(), t.Serialize()
	}
	return valueOf(m.Metadata, arrowtype.ExtensionNameKey), valueOf(m.Metadata, arrowtype.ExtensionParametersKey)
}

// meaning returns the members that say what their values mean. They must say the same, and of values of type t.
func meaning(members []member, path string, t arrow.DataType, says func(member) string) ([]member, error) {
	marked := slices.DeleteFunc(slices.Clone(members), func(m member) bool { return says(m) == "" })
	for _, m := range marked {
		first := marked[0]
		switch {
		case says(m) != says(first):
			return nil, conflict(path, "is", m.origin, brief(says(m)), first.origin, brief(says(first)))
		case !alike(m.Type, t):
			other := members[max(0, slices.IndexFunc(members, func(other member) bool { return !alike(m.Type, other.Type) }))]
			return nil, conflict(path, "is", m.origin, m.Type, other.origin, other.Type)
		}
	}
	return marked, nil
}

// alike reports whether two types differ only in their layout.
func alike(a, b arrow.DataType) bool {
	a, b = arrowtype.Values(a), arrowtype.Values(b)
	switch a := a.(type) {
	case arrow.ListLikeType:
		list, ok := b.(arrow.ListLikeType)
		return ok && fixedSize(a) == fixedSize(b) && alike(a.Elem(), list.Elem())
	case *arrow.StructType:
		s, ok := b.(*arrow.StructType)
		return ok && slices.EqualFunc(a.Fields(), s.Fields(), func(x, y arrow.Field) bool {
			return x.Name == y.Name && alike(x.Type, y.Type)
		})
	}
	return cast.Same(a, b) || cast.IsBytes(a) && cast.IsBytes(b) && fixedSize(a) == fixedSize(b) &&
		cast.IsText(a) == cast.IsText(b)
}

// fixedSize returns the number of items or bytes in every value, or -1.
func fixedSize(t arrow.DataType) int {
	switch t := t.(type) {
	case *arrow.FixedSizeListType:
		return int(t.Len())
	case *arrow.FixedSizeBinaryType:
		return t.ByteWidth
	}
	return -1
}

func some[T any](list []T, test func(T) bool) bool { return slices.ContainsFunc(list, test) }

func all[T any](list []T, test func(T) bool) bool {
	return !some(list, func(x T) bool { return !test(x) })
}
