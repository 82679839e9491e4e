package unify

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/dataset/internal/cast"
	"github.com/cleave-go/cleave/dataset/internal/parquet"
	"github.com/cleave-go/cleave/internal/arrowtype"
)

// dataType returns the storage for the values of all the members.
func (u *unifier) dataType(members []member, path string) (arrow.DataType, error) {
	stored := typesOf(members, arrowtype.Storage)
	oneOrder := all(members, func(m member) bool { // Polars lists an enum's values
		return valueOf(m.Metadata, polarsEnumKey) == valueOf(members[0].Metadata, polarsEnumKey)
	})
	if agree(stored) && (isOpaque(stored[0]) || stored[0].ID() == arrow.DICTIONARY && oneOrder) {
		return slices.MinFunc(stored, func(a, b arrow.DataType) int { // their fields' metadata may differ
			return cmp.Compare(Signature([]arrow.Field{{Type: a}}), Signature([]arrow.Field{{Type: b}}))
		}), nil
	}
	values, err := u.values(members, path)
	if err != nil || !all(stored, is(arrow.DICTIONARY)) {
		return values, err
	}
	d := &arrow.DictionaryType{ValueType: values, Ordered: oneOrder}
	var indices []arrow.DataType
	for _, t := range stored {
		t := t.(*arrow.DictionaryType)
		indices = append(indices, t.IndexType)
		d.Ordered = d.Ordered && t.Ordered
	}
	d.IndexType = integerFor(indices)
	if all(stored, func(t arrow.DataType) bool { return cast.Possible(t, d) }) {
		return d, nil
	}
	return values, nil
}

func isNested(t arrow.DataType) bool { _, ok := arrowtype.Values(t).(arrow.NestedType); return ok }

func isOpaque(t arrow.DataType) bool { return arrow.IsUnion(t.ID()) || t.ID() == arrow.RUN_END_ENCODED }

// values returns a type without an encoding.
func (u *unifier) values(members []member, path string) (arrow.DataType, error) {
	types := typesOf(members, arrowtype.Values)
	first := max(0, slices.IndexFunc(members, func(m member) bool { return kindOf(m) != anyTimestamp }))
	for i, m := range members {
		if !compatible(members[first], m) {
			return nil, conflict(path, "is", members[first].origin, types[first], m.origin, types[i])
		}
	}
	switch t := types[0].(type) {
	case *arrow.StructType:
		return u.structs(members, path)
	case *arrow.MapType:
		return u.maps(members, path)
	case arrow.ListLikeType:
		return u.lists(members, path)
	default:
		switch {
		case agree(types):
			return t, nil
		case cast.IsBytes(t):
			return bytesFor(types), nil
		case kindOf(members[0]) == arrow.INT64:
			return numberFor(types), nil
		default:
			return timeFor(types), nil
		}
	}
}

// The kinds of timestamp. INT96 does not say whether it has a zone.
const (
	localTimestamp arrow.Type = -1 - iota
	anyTimestamp
)

// kindOf returns one type for all those that hold the same kind of thing.
func kindOf(m member) arrow.Type {
	t := arrowtype.Values(m.Type)
	id := t.ID()
	switch {
	case arrow.IsInteger(id), arrow.IsFloating(id), arrow.IsDecimal(id) && cast.Possible(t, arrow.PrimitiveTypes.Int64):
		return arrow.INT64
	case cast.IsBytes(t) && !parquet.IsInt96(m.Field):
		return arrow.BINARY
	case id == arrow.TIMESTAMP && t.(*arrow.TimestampType).TimeZone == "":
		if parquet.IsInt96(m.Field) {
			return anyTimestamp
		}
		return localTimestamp
	case id == arrow.DATE32:
		return arrow.DATE64
	case id == arrow.TIME32:
		return arrow.TIME64
	case id == arrow.LARGE_LIST, id == arrow.FIXED_SIZE_LIST, id == arrow.LIST_VIEW, id == arrow.LARGE_LIST_VIEW:
		return arrow.LIST
	default:
		return id
	}
}

func compatible(a, b member) bool {
	x, y := arrowtype.Values(a.Type), arrowtype.Values(b.Type)
	kind := kindOf(a)
	switch {
	case kindOf(b) == anyTimestamp:
		return x.ID() == arrow.TIMESTAMP
	case arrow.IsUnion(kind), arrow.IsDecimal(kind):
		return cast.Same(x, y)
	default:
		return kind == kindOf(b)
	}
}

// structs orders the fields as the struct with the most has them.
func (u *unifier) structs(members []member, path string) (arrow.DataType, error) {
	fieldsOf := func(m member) []arrow.Field { return arrowtype.Values(m.Type).(*arrow.StructType).Fields() }
	byName := func(a, b arrow.Field) int { return cmp.Compare(a.Name, b.Name) }
	members = slices.SortedFunc(slices.Values(members), func(a, b member) int {
		x, y := fieldsOf(a), fieldsOf(b)
		return cmp.Or(len(y)-len(x), slices.CompareFunc(x, y, byName))
	})
	var g group
	for _, m := range members {
		g.add(fieldsOf(m), m.origin)
	}
	fields, err := u.group(&g, path+".")
	if err != nil {
		return nil, err
	}
	return arrow.StructOf(fields...), nil
}

// child unifies the field that pick finds in the type of each member.
func child[T arrow.DataType](u *unifier, members []member, path string, pick func(T) arrow.Field) (arrow.Field, error) {
	children := make([]member, len(members))
	for i, m := range members {
		children[i] = member{pick(arrowtype.Values(m.Type).(T)), m.origin}
	}
	return u.field(children, path+"."+children[0].Name)
}

func (u *unifier) maps(members []member, path string) (arrow.DataType, error) {
	key, err := child(u, members, path, (*arrow.MapType).KeyField)
	if err != nil {
		return nil, err
	}
	item, err := child(u, members, path, (*arrow.MapType).ItemField)
	if err != nil {
		return nil, err
	}
	key.Nullable = false
	t := arrow.MapOfFields(key, item)
	t.KeysSorted = all(typesOf(members, arrowtype.Values), func(t arrow.DataType) bool { return t.(*arrow.MapType).KeysSorted })
	return t, nil
}

func (u *unifier) lists(members []member, path string) (arrow.DataType, error) {
	item, err := child(u, members, path, arrow.ListLikeType.ElemField)
	types := typesOf(members, arrowtype.Values)
	size := fixedSize(types[0])
	switch {
	case err != nil:
		return nil, err
	case size >= 0 && all(types, func(t arrow.DataType) bool { return fixedSize(t) == size }):
		return arrow.FixedSizeListOfField(int32(size), item), nil
	case all(types, is(arrow.LIST_VIEW)):
		return arrow.ListViewOfField(item), nil
	case all(types, is(arrow.LARGE_LIST_VIEW)):
		return arrow.LargeListViewOfField(item), nil
	case some(types, is(arrow.LARGE_LIST, arrow.LARGE_LIST_VIEW)):
		return arrow.LargeListOfField(item), nil
	default:
		return arrow.ListOfField(item), nil
	}
}

func typesOf(members []member, view func(arrow.DataType) arrow.DataType) []arrow.DataType {
	types := make([]arrow.DataType, len(members))
	for i, m := range members {
		types[i] = view(m.Type)
	}
	return types
}

func agree(types []arrow.DataType) bool {
	return all(types, func(t arrow.DataType) bool { return cast.Same(t, types[0]) })
}

func is(ids ...arrow.Type) func(arrow.DataType) bool {
	return func(t arrow.DataType) bool { return slices.Contains(ids, t.ID()) }
}
