package input

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/dataset/internal/cast"
	"github.com/cleave-go/cleave/dataset/internal/hive"
	"github.com/cleave-go/cleave/dataset/internal/ipcfile"
	"github.com/cleave-go/cleave/dataset/internal/local"
	"github.com/cleave-go/cleave/dataset/internal/manifest"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

// A restoration gives the files of a split in folders the columns that went into it. Folders that hold one of those give it
// back, in its place and with its type. The others, such as created_day=..., add nothing.
type restoration struct {
	folders  []manifest.Folder
	columns  []restored // by their places
	metadata arrow.Metadata
}

// A restored is a column that folders hold.
type restored struct {
	arrow.Field
	place, depth int
	key          routing.Key // by whose type its values are spelt
	order        []string
	entries      arrow.Array // of its dictionary, if that is ordered
}

// findSplits finds the files that lie in the folders of a split, which is known by the manifest above them.
func findSplits(files []*file) error {
	known := splits{}
	for _, f := range files {
		if err := known.claim(f, f.path); err != nil {
			return err
		}
		if f.split != nil {
			continue
		}
		// A path that starts within a split, or leads there by a link, does not show all of its folders.
		if whole, ok := wholePath(f.path); ok {
			if err := known.claim(f, whole); err != nil {
				return err
			}
		}
	}
	return nil
}

// wholePath returns a file's path from the root, with no link in it. A pipe has none.
func wholePath(path string) (string, bool) {
	path, err := filepath.Abs(path)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	return path, err == nil
}

// splits has the restoration of each folder that has been looked at, or nil.
type splits map[string]*restoration

// claim gives a file's innermost folders to the split whose they are, if a path to it shows one.
func (known splits) claim(f *file, path string) error {
	folders, dir := FolderValuesAbove(path), filepath.Dir(path)
	for depth := 1; depth <= len(folders); depth++ {
		dir = filepath.Dir(dir)
		r, err := known.at(dir)
		if err != nil {
			return err
		}
		if r.claim(f, folders[len(folders)-depth:]) {
			return nil
		}
	}
	return nil
}

func (known splits) at(dir string) (*restoration, error) {
	if r, ok := known[dir]; ok {
		return r, nil
	}
	m, err := manifest.Read(dir)
	if err == nil {
		known[dir], err = newRestoration(dir, m)
	} else if errors.Is(err, fs.ErrNotExist) {
		known[dir], err = nil, nil
	}
	return known[dir], err
}

// claim takes over some folders of a file, and reports true, if they are the split's. The restoration may be nil.
func (r *restoration) claim(f *file, inner []FolderValue) bool {
	isNamed := func(folder manifest.Folder, v FolderValue) bool { return folder.Name == v.Key }
	if r == nil || !slices.EqualFunc(r.folders, inner, isNamed) {
		return false
	}
	isInner := func(v FolderValue) bool { return slices.Contains(inner, v) }
	f.split, f.splitFolders, f.folders = r, inner, slices.DeleteFunc(slices.Clone(f.folders), isInner)
	return true
}

// newRestoration returns nil for a split that has no folders.
func newRestoration(dir string, m *manifest.Manifest) (*restoration, error) {
	if m.Folders == nil {
		return nil, nil
	}
	r := &restoration{folders: m.Folders}
	for depth, folder := range m.Folders {
		if !folder.Column {
			continue
		}
		if err := r.add(m, depth); err != nil {
			return nil, local.At(filepath.Join(dir, manifest.Name), fmt.Errorf("%w: column %q: %w", manifest.Err, folder.Name, err))
		}
	}
	slices.SortFunc(r.columns, func(a, b restored) int { return a.place - b.place })
	return r, nil
}

func (r *restoration) add(m *manifest.Manifest, depth int) error {
	folder := m.Folders[depth]
	stream, err := ipcfile.OpenStream(bytes.NewReader(m.Schema), int64(len(m.Schema)), memory.NewGoAllocator())
	if err != nil {
		return err
	}
	defer stream.Close()
	table := stream.Schema()
	k := slices.IndexFunc(m.Keys, func(k manifest.KeyType) bool { return k.Name == folder.Name })
	if k < 0 || !table.HasField(folder.Name) {
		return errors.New("it is not among both the keys and the columns")
	}
	c := restored{place: table.FieldIndices(folder.Name)[0], depth: depth, order: folder.Order}
	c.Field = table.Field(c.place)
	if runs, ok := c.Type.(*arrow.RunEndEncodedType); ok {
		c.Type = arrowtype.Values(runs)
	}
	placed, err := m.Keys[k].Field(false)
	if err != nil {
		return err
	}
	if c.key, err = routing.BindKey(folder.Name, arrow.NewSchema([]arrow.Field{placed}, nil)); err != nil {
		return err
	}
	r.metadata, err = table.Metadata(), c.parseOrder()
	r.columns = append(r.columns, c)
	return err
}

func (c *restored) parseOrder() (err error) {
	if c.order == nil {
		return nil
	}
	entries := make([]arrow.Array, len(c.order))
	for i, text := range c.order {
		if entries[i], err = c.repeat(text, arrowtype.Values(c.Type), 1, memory.NewGoAllocator()); err != nil {
			return err
		}
	}
	c.entries, err = array.Concatenate(entries, memory.NewGoAllocator())
	return err
}

// restore returns the schema of a file with the columns that its folders hold. The restoration may be nil.
func (r *restoration) restore(schema *arrow.Schema) (*arrow.Schema, error) {
	if r == nil || r.columns == nil {
		return schema, nil
	}
	for _, c := range r.columns {
		if schema.HasField(c.Name) {
			return nil, fmt.Errorf("%w: it stores column %q, which the split that it lies in keeps in its folders; move it out of that",
				ErrSchema, c.Name)
		}
	}
	return arrow.NewSchema(r.insert(schema.Fields()), &r.metadata), nil
}

func (r *restoration) insert(fields []arrow.Field) []arrow.Field {
	for i := 0; r != nil && i < len(r.columns); i++ {
		fields = slices.Insert(slices.Clip(fields), min(r.columns[i].place, len(fields)), r.columns[i].Field)
	}
	return fields
}

// column returns so many rows beneath a folder that has the given text.
func (c *restored) column(text string, rows int, allocator memory.Allocator) (arrow.Array, error) {
	coded, ok := c.Type.(*arrow.DictionaryType)
	if !ok || text == hive.Null && c.entries == nil {
		return c.repeat(text, c.Type, rows, allocator)
	}
	entries, index := c.entries, "0"
	if entries == nil {
		var err error
		if entries, err = c.repeat(text, coded.ValueType, 1, memory.NewGoAllocator()); err != nil {
			return nil, err
		}
	} else if at := slices.Index(c.order, text); text == hive.Null {
		index = hive.Null
	} else if index = strconv.Itoa(at); at < 0 {
		return nil, fmt.Errorf("its folder gives column %q the value %q, which is not among its categories", c.Name, text)
	}
	indices, err := FolderColumn(index, coded.IndexType, rows, allocator)
	if err != nil {
		return nil, err
	}
	defer indices.Release()
	return array.NewDictionaryArray(coded, indices, entries), nil
}

// repeat is column for a type that has no dictionary, or for a null.
func (c *restored) repeat(text string, t arrow.DataType, rows int, allocator memory.Allocator) (arrow.Array, error) {
	if text == hive.Null {
		return FolderColumn(text, t, rows, allocator)
	}
	cell, ok := hive.Parse(c.key.Type, text)
	if !ok {
		return nil, fmt.Errorf("its folder gives column %q the value %q, but that is %s", c.Name, text, c.key.TypeName())
	}
	plain, buffers := c.key.DataType, []*memory.Buffer{nil, memory.NewBufferBytes(cell)}
	if c.key.Type.Class == scalar.Bytes {
		plain = arrow.BinaryTypes.String
		buffers = slices.Insert(buffers, 1, memory.NewBufferBytes(mem.View[byte]([]int32{0, int32(len(cell))})))
	}
	column := repeated(array.MakeFromData(array.NewData(plain, 1, buffers, nil, 0, 0)), rows, allocator)
	defer column.Release()
	return cast.Exact(column, t, allocator)
}
