package parquet

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/cleave-go/cleave/internal/arrowtype"
)

// maxDepth keeps every level within a byte.
const maxDepth = 250

type repetition = format.FieldRepetitionType

// A tree is a Parquet schema as Arrow sees it.
type tree struct {
	schema *arrow.Schema
	roots  []*node
	leaves []*leaf

	misfitsOf func(*leaf) misfits
	ours      bool // this package wrote the file
}

// A node is an Arrow field: a struct, a list or map with one child, or a leaf.
type node struct {
	levels
	field    arrow.Field
	position int // among its parent's children
	optional bool
	isList   bool
	children []*node
	leaves   []*leaf // all those beneath it, in order
}

// levels place a node in the definition and repetition levels of the leaves beneath it.
type levels struct {
	present uint8 // the definition level from which it has a value or a null
	def     uint8 // the one from which it is not null
	rep     uint8 // the number of lists around it
}

// inList returns the levels of a list's elements.
func (l levels) inList() levels { return levels{l.def + 1, l.def + 1, l.rep + 1} }

// A leaf is a Parquet column.
type leaf struct {
	*node
	element *element
	index   int
	column  *column // which reads it, if the tree is a reader's
	// nullKeys has the definition level of a null for each optional key of a map that starts with this leaf.
	nullKeys []uint8
}

func (l *leaf) name() string { return strings.Join(l.element.path, ".") }

// explain, when deferred, names the leaf in any error.
func (l *leaf) explain(err *error) {
	if *err != nil {
		*err = fmt.Errorf("column %q: %w", l.name(), *err)
	}
}

// An element is a node of Parquet's own schema.
type element struct {
	schemaElement
	path     []string
	children []*element
}

func (e *element) repeated() bool { return e.RepetitionType.V == format.Repeated }

// nest takes one element and its descendants from the front of a schema, which lists them depth first.
func nest(flat *[]schemaElement, path []string) (*element, error) {
	if len(*flat) == 0 || len(path) > maxDepth {
		return nil, corrupt("its schema is incomplete or nested too deeply")
	}
	e := &element{schemaElement: (*flat)[0], path: append(slices.Clip(path), (*flat)[0].Name)}
	*flat = (*flat)[1:]
	known := e.Type.Valid && e.Type.V >= format.Boolean && e.Type.V <= format.FixedLenByteArray
	if len(path) > 0 && e.NumChildren.V < 1 && (!known || e.Type.V == format.FixedLenByteArray && e.TypeLength.V < 1) {
		return nil, corrupt("column %q has no type", e.Name)
	}
	for range e.NumChildren.V {
		child, err := nest(flat, e.path)
		if err != nil {
			return nil, err
		}
		e.children = append(e.children, child)
	}
	e.path = e.path[1:] // without the root's name
	return e, nil
}

func newTree(footer *footer, misfitsOf func(*leaf) misfits) (*tree, error) {
	flat := []schemaElement(footer.Schema)
	root, err := nest(&flat, nil)
	if err != nil {
		return nil, err
	}
	t := &tree{misfitsOf: misfitsOf, ours: footer.CreatedBy == createdBy}
	metadata, origin, err := splitMetadata(footer.KeyValueMetadata)
	if err != nil && !t.ours {
		return nil, fmt.Errorf("its Arrow schema is damaged or has types that Arrow lacks, so its columns would lose "+
			"their types; write it again, with decimals for any of Polars' 128-bit integers (%s)", err.Error())
	}
	t.roots = t.members(root.children, levels{}, origin)
	t.schema = arrow.NewSchema(fieldsOf(t.roots), &metadata)
	return t, nil
}

func fieldsOf(nodes []*node) []arrow.Field {
	fields := make([]arrow.Field, len(nodes))
	for i, n := range nodes {
		fields[i] = n.field
	}
	return fields
}

// members converts the children of a group. Origins are the Arrow fields that they were written from, if known. An
// origin that is not known has no type.
func (t *tree) members(elements []*element, at levels, origins []arrow.Field) []*node {
	nodes := make([]*node, len(elements))
	for i, e := range elements {
		var origin arrow.Field
		if len(origins) == len(elements) {
			origin = origins[i]
		}
		nodes[i] = t.member(e, at, origin, e.RepetitionType.V)
		nodes[i].position = i
	}
	return nodes
}

// member converts an element as though it had the given repetition.
func (t *tree) member(e *element, at levels, origin arrow.Field, repetition repetition) *node {
	n := &node{levels: at, optional: repetition == format.Optional}
	if n.optional {
		n.def++
	}
	first := len(t.leaves)
	var dataType arrow.DataType
	was := arrowtype.Storage(origin.Type)
	switch {
	case repetition == format.Repeated:
		dataType = t.list(n, e, format.Required, was)
	case len(e.children) == 0:
		dataType = t.leaf(n, e, origin)
	case len(e.children) == 1 && e.children[0].repeated() && (e.isList() || e.isMap()):
		dataType = t.collection(n, e, was)
	default:
		n.children = t.members(e.children, n.levels, structFields(was))
		dataType = arrow.StructOf(fieldsOf(n.children)...)
	}
	if extension, ok := origin.Type.(arrow.ExtensionType); ok && arrow.TypeEqual(extension.StorageType(), dataType) {
		dataType = extension
	}
	n.leaves = t.leaves[first:]
	n.field = arrow.Field{Name: e.Name, Type: dataType, Nullable: n.optional}
	if repetition != format.Repeated { // a repeated element's metadata goes to the list's items
		n.field.Metadata = fieldMetadata(e, origin, dataType)
	}
	return n
}

func (e *element) isList() bool { return is[*format.ListType](e.logical()) }

func (e *element) isMap() bool {
	return is[*format.MapType](e.logical()) || e.ConvertedType.Valid && e.ConvertedType.V == deprecated.MapKeyValue
}

// collection converts a LIST or MAP group, by the format's rules for the shapes that older writers used.
func (t *tree) collection(n *node, e *element, was arrow.DataType) arrow.DataType {
	item, repetition := e.children[0], format.Required
	if len(item.children) == 1 && !item.children[0].repeated() && item.Name != "array" && item.Name != e.Name+"_tuple" {
		item = item.children[0]
		repetition = item.RepetitionType.V
	}
	list := t.list(n, item, repetition, was)
	pair := n.children[0].children
	if !e.isMap() || item != e.children[0] || len(pair) != 2 {
		return list
	}
	key := pair[0]
	if key.optional { // against the format, but Presto and others write them so
		first := key.leaves[0]
		first.nullKeys = append(first.nullKeys, key.def-1)
		if t.misfitsOf(first).maps {
			return list
		}
		key.field.Nullable = false
	}
	m := arrow.MapOfFields(key.field, pair[1].field)
	if origin, ok := was.(*arrow.MapType); ok {
		m.KeysSorted = origin.KeysSorted
	}
	n.children[0].field = m.ElemField()
	return m
}

func (t *tree) list(n *node, item *element, repetition repetition, was arrow.DataType) arrow.DataType {
	var origin arrow.Field
	if list, ok := was.(arrow.ListLikeType); ok {
		origin = list.ElemField()
	}
	child := t.member(item, n.inList(), origin, repetition)
	n.isList, n.children = true, []*node{child}
	return listLike(was, child.field)
}

// listLike returns a list of item, as wide or as fixed in size as another.
func listLike(other arrow.DataType, item arrow.Field) arrow.DataType {
	switch other := other.(type) {
	case *arrow.LargeListType, *arrow.LargeListViewType:
		return arrow.LargeListOfField(item)
	case *arrow.FixedSizeListType:
		return arrow.FixedSizeListOfField(other.Len(), item)
	default:
		return arrow.ListOfField(item)
	}
}

func (t *tree) leaf(n *node, e *element, origin arrow.Field) arrow.DataType {
	l := &leaf{node: n, element: e, index: len(t.leaves)}
	t.leaves = append(t.leaves, l)
	if e.Type.V == format.Int96 {
		return t.misfitsOf(l).dataType()
	}
	if origin.Type == nil {
		return e.arrowType()
	}
	if origin.Metadata.FindKey(secondsKey) >= 0 {
		origin.Type = arrow.FixedWidthTypes.Time32s
	}
	return restore(e.arrowType(), arrowtype.Storage(origin.Type), t.ours)
}

// fieldMetadata returns the metadata that a field had when it was written, and what its element says beyond its type.
func fieldMetadata(e *element, origin arrow.Field, dataType arrow.DataType) arrow.Metadata {
	pairs := origin.Metadata.ToMap()
	for _, key := range []string{AnnotationKey, spellingKey, secondsKey} {
		delete(pairs, key)
	}
	if annotation := e.annotation(); annotation != "" {
		pairs[AnnotationKey] = annotation
	}
	if spelling := e.spelling(origin.Type); spelling != "" {
		pairs[spellingKey] = spelling
	}
	if e.FieldID.Valid && e.FieldID.V >= 0 {
		pairs[FieldIDKey] = strconv.Itoa(int(e.FieldID.V))
	}
	if name := e.extension(); name != "" && pairs[arrowtype.ExtensionNameKey] == "" && dataType.ID() != arrow.EXTENSION {
		pairs[arrowtype.ExtensionNameKey], pairs[arrowtype.ExtensionParametersKey] = name, ""
	}
	return arrow.MetadataFrom(pairs)
}

func structFields(t arrow.DataType) []arrow.Field {
	if s, ok := t.(*arrow.StructType); ok {
		return s.Fields()
	}
	return nil
}

func is[T any](v any) bool {
	_, ok := v.(T)
	return ok
}
