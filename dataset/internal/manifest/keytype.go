package manifest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/dataset/internal/cast"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

// A KeyType is the type by which a key column, or an item within one, was placed.
type KeyType struct {
	Name string `json:"name,omitempty"`
	// Type is spelt as in scheme files, or is "uuid", "struct" or "list".
	Type  string    `json:"type"`
	Items []KeyType `json:"items,omitempty"` // a struct's fields, or a list's element
	// AsInteger marks a duration that was placed as the int64 that stores it.
	AsInteger bool `json:"as_integer,omitempty"`
}

const uuidName, structName, listName = "uuid", "struct", "list"

// isUUID reports whether a plan takes a field for one of uuids.
func isUUID(field arrow.Field) bool {
	key, err := routing.BindKey(field.Name, arrow.NewSchema([]arrow.Field{field}, nil))
	return err == nil && key.Type.UUID
}

// ItemsOf returns a struct's fields, or a list's element without its name.
func ItemsOf(t arrow.DataType) []arrow.Field {
	switch arrowtype.Name(t) {
	case structName:
		return t.(*arrow.StructType).Fields()
	case listName:
		element := t.(arrow.ListLikeType).ElemField()
		element.Name = ""
		return []arrow.Field{element}
	default:
		return nil
	}
}

// KeyTypeOf describes a field, without its extensions and encodings, which play no part in placing a key. If adjust is
// set, it may change the description of each flat type.
func KeyTypeOf(field arrow.Field, adjust func(*KeyType, arrow.Field)) KeyType {
	values := arrowtype.Values(field.Type)
	k := KeyType{Name: field.Name, Type: arrowtype.Name(values)}
	for _, item := range ItemsOf(values) {
		k.Items = append(k.Items, KeyTypeOf(item, adjust))
	}
	if isUUID(field) {
		k.Type = uuidName
	} else if adjust != nil && k.Items == nil {
		field.Type = values
		adjust(&k, field)
	}
	return k
}

// Field returns a field of this type, with no encoding. If hashed is set, [KeyType.AsInteger] gives an int64.
func (k KeyType) Field(hashed bool) (_ arrow.Field, err error) {
	items := make([]arrow.Field, len(k.Items))
	for i, item := range k.Items {
		if items[i], err = item.Field(hashed); err != nil {
			return arrow.Field{}, err
		}
	}
	field := arrow.Field{Name: k.Name, Type: arrowtype.Parse(k.Type), Nullable: true}
	_, isDuration := field.Type.(*arrow.DurationType)
	switch {
	case k.AsInteger && !isDuration:
		return field, fmt.Errorf("%w: only a duration is placed as an integer, not %q", Err, k.Type)
	case k.AsInteger && hashed:
		field.Type = arrow.PrimitiveTypes.Int64
	case k.Type == uuidName:
		field.Type = &arrow.FixedSizeBinaryType{ByteWidth: 16}
		field.Metadata = arrow.MetadataFrom(map[string]string{arrowtype.ExtensionNameKey: scalar.UUIDExtension})
	case k.Type == structName:
		field.Type = arrow.StructOf(items...)
	case k.Type == listName && len(items) == 1:
		field.Type = arrow.LargeListOf(items[0].Type)
	case field.Type == nil:
		return field, fmt.Errorf("%w: %q is not the type of a key", Err, k.Type)
	}
	return field, nil
}

// Equal ignores names.
func (k KeyType) Equal(other KeyType) bool {
	return k.Type == other.Type && k.AsInteger == other.AsInteger && slices.EqualFunc(k.Items, other.Items, KeyType.Equal)
}

// HasIntegerDurations reports whether [KeyType.AsInteger] is set at any depth.
func (k KeyType) HasIntegerDurations() bool {
	return k.AsInteger || slices.ContainsFunc(k.Items, KeyType.HasIntegerDurations)
}

// NamedAs returns k with the names of another table's key, whose struct fields count by position. It fails if the two
// have different numbers of fields, or one name in different positions.
func (k KeyType) NamedAs(other KeyType) (named KeyType, ok bool) {
	named = KeyType{other.Name, k.Type, slices.Clone(k.Items), k.AsInteger}
	for i, item := range other.Items[:min(len(k.Items), len(other.Items))] {
		for at, own := range k.Items {
			if at != i && k.Items[i].Name != item.Name && cast.Fold(own.Name) == cast.Fold(item.Name) {
				return k, false
			}
		}
		if named.Items[i], ok = k.Items[i].NamedAs(item); !ok {
			return k, false
		}
	}
	return named, k.Type != other.Type || len(k.Items) == len(other.Items)
}

func (k KeyType) String() string {
	if k.Items == nil {
		return k.Type
	}
	items := make([]string, len(k.Items))
	for i, item := range k.Items {
		items[i] = strings.TrimPrefix(item.Name+": "+item.String(), ": ")
	}
	return k.Type + "<" + strings.Join(items, ", ") + ">"
}
