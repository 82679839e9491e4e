package sample

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

// Hashed reads the keys of a hash. It makes each a row of two cells, so that it can be sampled as a range's are: a word
// with its bucket and its hash, which is all that tells keys apart, and then its spelling, by which it is named.
type Hashed struct {
	Term *routing.Term

	values []any       // of the last row read
	row    routing.Row // which is those
}

// NewHashed returns the reader of a ByHash term's keys. It is not safe for concurrent use.
func NewHashed(term *routing.Term) *Hashed {
	return &Hashed{term, make([]any, len(term.Keys)), make(routing.Row, len(HashedOrder.Keys))}
}

// HashedOrder is that of such rows.
var HashedOrder = routing.Order{Keys: []routing.Key{
	routing.KeyOf("hash", arrow.PrimitiveTypes.Uint64, routing.Encoding{}),
	routing.KeyOf("spelling", arrow.BinaryTypes.Binary, routing.Encoding{}),
}}

// A spelling starts with a byte that says whether it is whole. Each value is then a uvarint, 0 for null and otherwise its
// count of bytes or of items plus 1, and those.
const (
	whole, cut = 0, 1
	// longestSpelling keeps long keys from crowding a sample.
	longestSpelling = 1 << 10
	// itemsShown is how many of a list a cut spelling has.
	itemsShown = 3
)

// Accepts is [routing.Plan.Accepts].
func (h *Hashed) Accepts(schema *arrow.Schema) error { return h.Term.Plan().Accepts(schema) }

// Row reads the keys of row i of a record whose schema is accepted. The row lasts until the next call.
func (h *Hashed) Row(record arrow.RecordBatch, i int) (routing.Row, error) {
	keys, values := h.Term.Keys, h.values
	for k := range keys {
		var err error
		if values[k], err = read(&keys[k], record.Column(keys[k].Column).Data(), i); err != nil {
			return nil, fmt.Errorf("column %q, row %d: %w", keys[k].Name, i, err)
		}
	}
	hash, bucket, err := h.Term.HashAndBucket(values...)
	if err != nil {
		return nil, fmt.Errorf("row %d: %w", i, err)
	}
	spelling := spell(append(h.row[1][:0], whole), keys, values, false)
	if len(spelling) > longestSpelling {
		spelling = spell([]byte{cut}, keys, values, true)
	}
	h.row[0], h.row[1] = binary.LittleEndian.AppendUint64(h.row[0][:0], uint64(bucket)<<32|uint64(hash)), spelling
	return h.row, nil
}

// read returns nil, a [scalar.Cell], or a []any of a struct's fields or a list's elements.
func read(k *routing.Key, data arrow.ArrayData, i int) (any, error) {
	for _, field := range k.Path {
		parent, err := scalar.ReadItems(data, i)
		if parent == nil || err != nil {
			return nil, err
		}
		data, i = parent.Children[field], parent.From
	}
	if !k.Type.Nested() {
		c, err := k.Type.Read(data, i)
		if c == nil {
			return nil, err
		}
		return c, nil
	}
	items, err := scalar.ReadItems(data, i)
	if items == nil || err != nil {
		return nil, err
	}
	values := []any{}
	for row := items.From; row < items.To; row++ {
		for c, child := range items.Children {
			value, err := read(&k.Children[c], child, row)
			if err != nil {
				return nil, err
			}
			values = append(values, value)
		}
	}
	return values, nil
}

// spell appends what [read] has given for some keys, or for a list's elements.
func spell(dst []byte, keys []routing.Key, values []any, short bool) []byte {
	for i, value := range values {
		switch k := &keys[i%len(keys)]; value := value.(type) {
		case nil:
			dst = append(dst, 0)
		case scalar.Cell:
			if short {
				value = shortened(k, value, 2*leastKept) // more than is shown, which then says that it is cut
			}
			dst = append(binary.AppendUvarint(dst, uint64(len(value))+1), value...)
		case []any:
			if short && k.Type.Class == scalar.List {
				value = value[:min(len(value), itemsShown+1)]
			}
			dst = spell(binary.AppendUvarint(dst, uint64(len(value))+1), k.Children, value, short)
		}
	}
	return dst
}

// Name returns what [Format] and [Values] would for a row's key. It has no values if the key was too long to be kept.
func (h *Hashed) Name(spelling []byte) (text string, values []any) {
	if len(spelling) == 0 {
		return "", nil
	}
	r, fields := spellingReader{rest: spelling[1:]}, make([]string, len(h.Term.Keys))
	for k := range h.Term.Keys {
		key := &h.Term.Keys[k]
		shown, value := r.next(key)
		fields[k], values = key.Name+"="+shown, append(values, value)
	}
	if spelling[0] != whole || r.damaged {
		values = nil
	}
	return strings.Join(fields, ", "), values
}

// A spellingReader does not trust its bytes, which may have come in a stored sample.
type spellingReader struct {
	rest    []byte
	damaged bool
}

func (r *spellingReader) next(k *routing.Key) (shown string, value any) {
	tag, size := binary.Uvarint(r.rest)
	if size <= 0 || tag > uint64(len(r.rest)-size)+1 {
		return r.fail()
	}
	r.rest = r.rest[size:]
	switch n := int(tag) - 1; {
	case n < 0:
		return "null", nil
	case k.Type.Class == scalar.Struct && n != len(k.Children), !k.Type.Nested() && !k.Type.CanStore(r.rest[:n]):
		return r.fail()
	case k.Type.Nested():
		return r.items(k, n)
	default:
		c := scalar.Cell(r.rest[:n])
		r.rest = r.rest[n:]
		return show(k.Type, c), k.Type.Value(c)
	}
}

func (r *spellingReader) items(k *routing.Key, n int) (string, []any) {
	shown, values := make([]string, n), make([]any, n)
	for i := range n {
		shown[i], values[i] = r.next(&k.Children[i%len(k.Children)])
	}
	if k.Type.Class == scalar.List && n > itemsShown {
		shown = append(shown[:itemsShown], "...")
	}
	return "[" + strings.Join(shown, ", ") + "]", values
}

func (r *spellingReader) fail() (string, any) {
	r.rest, r.damaged = nil, true
	return "?", nil
}

// A Tally is how many of a sample's rows have one hash.
type Tally struct {
	Hash, Bucket uint32
	Rows         int
	Spelling     []byte // the most frequent, which shares the sample's memory
}

// Tallies yields those of rows in [HashedOrder], by bucket.
func (h *Hashed) Tallies(rows *Rows) iter.Seq[Tally] {
	return func(yield func(Tally) bool) {
		counts, rowOf := rows.Distinct()
		var t Tally
		var most int32
		for i, count := range counts {
			row := rowOf(i)
			word := scalar.ZeroExtend(row[0])
			if next := (Tally{Hash: uint32(word), Bucket: uint32(word >> 32)}); next.Hash != t.Hash || next.Bucket != t.Bucket {
				if t.Rows > 0 && !yield(t) {
					return
				}
				t, most = next, 0
			}
			t.Rows += int(count)
			if count > most {
				t.Spelling, most = row[1], count
			}
		}
		if t.Rows > 0 {
			yield(t)
		}
	}
}

// Check reports an error unless the rows of a stored sample have buckets that the term does.
func (h *Hashed) Check(rows *Rows) error {
	for _, row := range rows.stored() {
		if word, _ := nextCell(row); scalar.ZeroExtend(word)>>32 >= uint64(h.Term.Partitions) {
			return errors.New("a row is in no partition of its hash")
		}
	}
	return nil
}

// TypeName spells a key's type, with those within it.
func TypeName(k *routing.Key) string {
	name := k.Type.String()
	if k.Type.UUID {
		name = "uuid"
	}
	for i := range k.Children {
		name += "<" + TypeName(&k.Children[i]) + ">"
	}
	return name
}
