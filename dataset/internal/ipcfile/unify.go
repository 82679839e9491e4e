package ipcfile

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/reshape"
)

// ErrDictionary marks dictionaries that cannot be made one.
var ErrDictionary = errors.New("an Arrow IPC file has one dictionary for each field")

// A unifier gives all the arrays of one field the same dictionaries. It learns every array before it is applied to any.
// [reshape.Concat] does that for arrays that are in memory together; a file's are not, so a unifier remembers the entries.
// It fails by panicking, as arrow-go does on what it reads.
type unifier struct {
	children map[int]*unifier // those that have dictionaries

	dictionary *arrow.DictionaryType // nil for a field that only contains some
	keys       keySet                // of the entries
	added      []arrow.ArrayData     // the entries, as each dictionary added to them

	// A copy of the last dictionary that was learned, which many arrays may share, and the index of each entry.
	last        arrow.ArrayData
	lastIndices []int32
}

// newUnifiers returns one for each field that needs it, by index.
func newUnifiers(fields []arrow.Field) map[int]*unifier {
	unifiers := map[int]*unifier{}
	for i, field := range fields {
		switch t := arrowtype.Storage(field.Type).(type) {
		case *arrow.DictionaryType:
			unifiers[i] = &unifier{dictionary: t}
		case arrow.NestedType:
			if children := newUnifiers(t.Fields()); len(children) > 0 {
				unifiers[i] = &unifier{children: children}
			}
		}
	}
	return unifiers
}

func (u *unifier) learn(data arrow.ArrayData) {
	if u.dictionary != nil && !SameBytes(data.Dictionary(), u.last) {
		u.learnEntries(data.Dictionary())
	}
	for i, child := range u.children {
		child.learn(data.Children()[i])
	}
}

func (u *unifier) learnEntries(data arrow.ArrayData) {
	u.last, u.lastIndices = nil, slices.Grow(u.lastIndices[:0], data.Len())
	entries := array.MakeFromData(data)
	defer entries.Release()
	var key []byte
	var fresh, order []int32 // the positions of new entries, and the indices of all if they are ordered
	for i := range entries.Len() {
		key = appendKey(key[:0], entries, i)
		index, known := u.keys.add(key)
		if !known {
			fresh = append(fresh, int32(i))
		}
		u.lastIndices = append(u.lastIndices, index)
		if u.dictionary.Ordered && !follows(&order, index) {
			panic(fmt.Errorf("%w, and its ordered dictionaries disagree on their order", ErrDictionary))
		}
	}
	if u.keys.len() > MaxEntries(u.dictionary) {
		panic(fmt.Errorf("%w, and %d entries overflow its %s indices; widen them, or write Parquet",
			ErrDictionary, u.keys.len(), u.dictionary.IndexType))
	}
	if len(fresh) == 0 && len(u.added) > 0 {
		u.last = cloneFlat(data)
		return
	}
	added := copyEntries(data, fresh)
	u.added = append(u.added, added)
	if added.Len() == data.Len() {
		u.last = added
	}
}

// copyEntries copies those at some ascending positions into garbage-collected memory.
func copyEntries(entries arrow.ArrayData, positions []int32) arrow.ArrayData {
	if len(positions) == entries.Len() {
		return concatenate(entries)
	}
	t := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: entries.DataType()}
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(positions))}
	picks := array.NewDataWithDictionary(t, len(positions), buffers, 0, 0, entries.(*array.Data))
	defer picks.Release()
	return concatenate(picks).Dictionary() // which has only the entries that are used
}

// follows adds an index to ascending ones, and reports whether it comes after them or repeats one.
func follows(ascending *[]int32, index int32) bool {
	at, found := slices.BinarySearch(*ascending, index)
	if at == len(*ascending) {
		*ascending, found = append(*ascending, index), true
	}
	return found
}

// apply returns data with the unified dictionaries. The caller releases it.
func (u *unifier) apply(data arrow.ArrayData) arrow.ArrayData {
	if u.dictionary != nil {
		return u.reindex(data)
	}
	children := slices.Clone(data.Children())
	for i, child := range u.children {
		children[i] = child.apply(children[i])
		defer children[i].Release()
	}
	return array.NewData(data.DataType(), data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}

func (u *unifier) reindex(data arrow.ArrayData) arrow.ArrayData {
	plain := array.NewDataWithDictionary(u.dictionary, data.Len(), data.Buffers(), data.NullN(), data.Offset(),
		data.Dictionary().(*array.Data))
	defer plain.Release()
	old := array.NewDictionaryData(plain)
	defer old.Release()
	width := u.dictionary.IndexType.(arrow.FixedWidthDataType).Bytes()
	indices := ints{make([]byte, (data.Offset()+data.Len())*width), width}
	found := u.lastIndices
	if !SameBytes(data.Dictionary(), u.last) {
		found = slices.Repeat([]int32{-1}, old.Dictionary().Len())
	}
	var key []byte
	for i := range old.Len() {
		if old.IsNull(i) {
			continue
		}
		entry := old.GetValueIndex(i)
		if found[entry] < 0 {
			key = appendKey(key[:0], old.Dictionary(), entry)
			index, known := u.keys.add(key)
			if !known {
				panic("a dictionary has changed since it was first read")
			}
			found[entry] = index
		}
		indices.set(data.Offset()+i, int64(found[entry]))
	}
	buffers := []*memory.Buffer{data.Buffers()[0], memory.NewBufferBytes(indices.bytes)}
	return array.NewDataWithDictionary(data.DataType(), data.Len(), buffers, data.NullN(), data.Offset(), u.entries())
}

func (u *unifier) entries() *array.Data {
	if len(u.added) > 1 {
		u.added = []arrow.ArrayData{concatenate(u.added...)}
	}
	return u.added[0].(*array.Data)
}

// concatenate copies what arrays use into garbage-collected memory, merging any dictionaries within them.
func concatenate(arrays ...arrow.ArrayData) arrow.ArrayData {
	schema := arrow.NewSchema([]arrow.Field{{Name: "entries", Type: arrays[0].DataType(), Nullable: true}}, nil)
	batches := make([]*batch.Batch, len(arrays))
	for i, data := range arrays {
		column := array.MakeFromData(data)
		defer column.Release()
		record := array.NewRecordBatch(schema, []arrow.Array{column}, int64(data.Len()))
		defer record.Release()
		b, err := batch.FromRecord(record)
		check(err)
		defer b.Release()
		check(b.Check())
		batches[i] = b
	}
	check(reshape.CheckConcat(batches))
	host := reshape.NewHost(context.Background(), memory.NewGoAllocator(), runtime.GOMAXPROCS(0))
	defer host.Release()
	whole := reshape.Concat(host, batches)
	check(host.Err())
	defer whole.Release()
	record, err := whole.Record()
	check(err)
	defer record.Release()
	record.Column(0).Data().Retain()
	return record.Column(0).Data()
}

// DictionaryBytes returns about the size of the dictionaries that have been learned.
func (w *Writer) DictionaryBytes() int { return sizeOf(w.unifiers) }

func sizeOf(unifiers map[int]*unifier) (size int) {
	for _, u := range unifiers {
		size += len(u.keys.keys) + 12*u.keys.len() + sizeOf(u.children)
	}
	return size
}

// MaxEntries returns how many entries the indices of a dictionary can reach, up to the most that an array may have.
func MaxEntries(d *arrow.DictionaryType) int {
	bits := d.IndexType.(arrow.FixedWidthDataType).BitWidth()
	if arrow.IsSignedInteger(d.IndexType.ID()) {
		bits--
	}
	return int(min(int64(1)<<min(bits, 32), math.MaxInt32))
}
