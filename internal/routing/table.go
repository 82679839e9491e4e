package routing

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"sync"

	"github.com/cleave-go/cleave/internal/scalar"
)

// A Table holds a term's boundaries and owners in the form in which the backends search them.
//
// Each value has a 64-bit prefix that keeps its order: where two prefixes differ, they say how the values compare,
// ascending. Where they are equal the values are too, unless the type is wide ([scalar.Type.Wide]).
//
//	Bit, Unsigned       the value
//	Signed              the value, shifted right by Shift bytes and clamped to an int64, with its sign bit flipped
//	Float               the bits of [AsFloat64]: all flipped if negative, and otherwise just the sign bit
//	FixedBytes, Bytes   the 8 bytes after Shared, big-endian and padded with zeros. A value that does not start
//	                    with Shared gets the least prefix if it sorts before Shared, and otherwise the greatest
//
// A table says nothing of names, directions or null positions, nor of the width of a type that is not wide. Terms
// that differ only in those have equal tables, and a device keeps one copy for them all.
type Table struct {
	Rows    int
	Columns []TableColumn
	Owners  []uint32          // if not nil, the id of each bucket, or NoOwner
	Lookup  *Lookup           // in the table of a term's [Hot], which has nothing else
	Digest  [sha256.Size]byte // equal for tables with equal contents

	// Index is what the CPU adds when it first searches the table.
	Index   any
	Indexed sync.Once
}

// NoOwner marks a bucket whose rows are errors.
const NoOwner = math.MaxUint32

// A TableColumn holds the boundary values of one key.
type TableColumn struct {
	Valid    []bool   // false for null
	Prefixes []uint64 // 0 for null

	// The rest is for wide types alone.
	Shift   int     // Signed: the fewest bytes to drop for every boundary to fit an int64
	Shared  []byte  // FixedBytes and Bytes: what every boundary starts with
	Offsets []int64 // value i, as Arrow stores it, is Data[Offsets[i]:Offsets[i+1]]
	Data    []byte
}

// Value returns a boundary of a wide type.
func (c *TableColumn) Value(i int) []byte { return c.Data[c.Offsets[i]:c.Offsets[i+1]] }

func newTable(keys []Key, rows []Row) *Table {
	table := &Table{Rows: len(rows), Columns: make([]TableColumn, len(keys))}
	digest := sha256.New()
	for k := range keys {
		values := make([]scalar.Cell, len(rows))
		for i, row := range rows {
			values[i] = row[k]
		}
		c := newTableColumn(keys[k].Type, values)
		sizes := []int64{int64(len(rows)), int64(c.Shift), int64(len(c.Shared)), int64(len(c.Offsets))}
		for _, part := range []any{sizes, c.Valid, c.Prefixes, c.Offsets} {
			_ = binary.Write(digest, binary.LittleEndian, part) // fixed-size values, to a writer that never fails
		}
		digest.Write(c.Data)
		table.Columns[k] = c
	}
	digest.Sum(table.Digest[:0])
	return table
}

func newTableColumn(t scalar.Type, values []scalar.Cell) TableColumn {
	c := TableColumn{Valid: make([]bool, len(values)), Prefixes: make([]uint64, len(values))}
	if t.Wide() {
		c.Offsets = make([]int64, 1, len(values)+1)
		for i, v := range values {
			c.Offsets = append(c.Offsets, c.Offsets[i]+int64(len(v)))
		}
		c.Data = slices.Concat(values...)
		if t.IsBytes() {
			c.Shared = SharedBytes(values)
		} else {
			c.Shift = leastShift(t, values)
		}
	}
	for i, v := range values {
		if v != nil {
			c.Valid[i], c.Prefixes[i] = true, c.Prefix(t, v)
		}
	}
	return c
}

// Prefix is that of a boundary, which by construction starts with Shared and needs no clamping.
func (c *TableColumn) Prefix(t scalar.Type, v scalar.Cell) uint64 {
	const signBit = 1 << 63
	switch t.Class {
	case scalar.Signed:
		return uint64(scalar.SignExtend(v[c.Shift:min(c.Shift+8, len(v))])) ^ signBit
	case scalar.Float:
		bits := scalar.CanonicalBits(t.Float(v))
		if bits&signBit != 0 {
			return bits ^ math.MaxUint64
		}
		return bits ^ signBit
	case scalar.FixedBytes, scalar.Bytes:
		var word [8]byte
		copy(word[:], v[len(c.Shared):])
		return binary.BigEndian.Uint64(word[:])
	default:
		return scalar.ZeroExtend(v)
	}
}

// SharedBytes returns what all the values that are not null start with.
func SharedBytes(values []scalar.Cell) []byte {
	var shared []byte
	for _, v := range values {
		switch {
		case v == nil:
		case shared == nil:
			shared = v
		default:
			n := 0
			for n < min(len(shared), len(v)) && shared[n] == v[n] {
				n++
			}
			shared = shared[:n]
		}
	}
	return shared
}

func leastShift(t scalar.Type, values []scalar.Cell) int {
	shift := 0
	for _, v := range values {
		for v != nil && !new(big.Int).Rsh(t.Integer(v), uint(8*shift)).IsInt64() {
			shift++
		}
	}
	return shift
}

func (t *Table) owners() []uint32 {
	if t == nil {
		return nil
	}
	return t.Owners
}

// withOwners returns a copy of a table, which may be nil, in which id i has become owners[i].
func (t *Table) withOwners(owners []uint32) *Table {
	mapped := new(Table)
	if t != nil {
		mapped = &Table{Rows: t.Rows, Columns: t.Columns, Owners: t.Owners, Digest: t.Digest}
	}
	if mapped.Owners == nil {
		mapped.Owners = owners
	} else {
		mapped.Owners = slices.Clone(t.Owners)
		for bucket, id := range t.Owners {
			if id != NoOwner {
				mapped.Owners[bucket] = owners[id]
			}
		}
	}
	content, _ := binary.Append(slices.Clone(mapped.Digest[:]), binary.LittleEndian, mapped.Owners) // words never fail
	mapped.Digest = sha256.Sum256(content)
	return mapped
}
