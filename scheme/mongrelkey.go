package scheme

import (
	"bytes"
	"slices"

	"github.com/cleave-go/cleave/scheme/mongreldb"
)

// The tags of MongrelDB's key encoding, which orders keys as their bytes.
const (
	mongrelNull      = "\x01"
	mongrelBool      = "\x02"
	mongrelInt       = "\x03"
	mongrelTimestamp = "\x04"
	mongrelText      = "\x05"
	mongrelBytes     = "\x06"
	mongrelEnd       = "\x00\x00"
)

func encodeMongrel(_ *Hash, k *Key) bool {
	ordered := sized(AsBigEndian, 8)
	ordered.Flip = 1 << 63
	switch t := k.Type; t.family {
	case boolFamily:
		k.Encoding = sized(AsBigEndian, 1).between(mongrelBool, "")
	case integerFamily:
		k.encodeInt64(ordered.between(mongrelInt, ""))
	case timestampFamily:
		k.encodeInt64(ordered.between(mongrelTimestamp, "").scaled(t.unit.exponent - microseconds))
		return t.unit.exponent >= microseconds
	case textFamily:
		k.Encoding = as(AsEscaped).between(mongrelText, mongrelEnd)
	case binaryFamily:
		k.Encoding = as(AsEscaped).between(mongrelBytes, mongrelEnd)
	default:
		return false
	}
	return true
}

// boundariesOf turns ascending byte strings into rows, such that a row of keys is not below rows[i] exactly when its
// encoding is not below cuts[i]. So a range over encoded keys is searched like any other, and no row is ever encoded.
// The cuts that lie above every key are left out.
func boundariesOf(keys []Key, cuts []mongreldb.Key) (rows []Row) {
	for _, cut := range cuts {
		row, found := ceilingRow(keys, cut)
		if !found {
			break
		}
		rows = append(rows, row)
	}
	return rows
}

// ceilingRow returns the least row whose encoding is not below cut. Null is the least value of each key.
func ceilingRow(keys []Key, cut []byte) (Row, bool) {
	if len(cut) == 0 || len(keys) == 0 {
		return make(Row, len(keys)), len(cut) == 0
	}
	c, found := keys[0].ceiling(cut)
	if !found {
		return nil, false
	}
	encoded := []byte(mongrelNull)
	if c != nil {
		encoded = keys[0].Append(nil, c)
	}
	if !bytes.HasPrefix(cut, encoded) {
		return append(Row{c}, make(Row, len(keys)-1)...), true
	}
	if rest, found := ceilingRow(keys[1:], cut[len(encoded):]); found {
		return append(Row{c}, rest...), true
	}
	next, _ := increment(encoded) // no encoding is all FF
	c, found = keys[0].ceiling(next)
	return append(Row{c}, make(Row, len(keys)-1)...), found
}

// ceiling returns the least value whose encoding starts cut or is not below it.
func (k *Key) ceiling(cut []byte) (cell, bool) {
	switch {
	case k.From == nil && cut[0] <= mongrelNull[0]:
		return nil, true
	case k.Type.Class == Null:
		return nil, false
	case k.Type.isBytes():
		return k.ceilingString(cut)
	default:
		return k.ceilingInteger(cut)
	}
}

func (k *Key) ceilingInteger(cut []byte) (cell, bool) {
	reaches := func(v int64) bool {
		encoded := k.Append(nil, wordCell(uint64(v), k.Type.Width))
		return bytes.Compare(encoded, cut[:min(len(cut), len(encoded))]) >= 0
	}
	least, most := k.Type.extremes()
	low, high := least.Int64(), most.Int64()
	if k.Domain.Bounded() {
		low, high = int64(k.Domain.Min.Lo), int64(k.Domain.Max.Lo)
	}
	for low < high {
		if middle := low + int64(uint64(high-low)/2); reaches(middle) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return wordCell(uint64(low), k.Type.Width), reaches(low)
}

func (k *Key) ceilingString(cut []byte) (cell, bool) {
	tag, c := k.Encoding.Prefix[0], cell{}
	for i := 1; cut[0] == tag && i < len(cut); i++ {
		if cut[i] != 0 {
			c = append(c, cut[i])
			continue
		}
		if i++; i == len(cut) || cut[i] == 0 {
			break
		}
		if c = append(c, 0); cut[i] != 0xFF {
			break
		}
	}
	switch width := k.Type.Width; {
	case cut[0] > tag:
		return nil, false
	case k.Type.Class == Bytes:
		return c, true
	case len(c) > width:
		return increment(c[:width])
	default:
		return append(c, make(cell, width-len(c))...), true
	}
}

// increment adds one to a big-endian number, and returns false if that overflows.
func increment(number []byte) (cell, bool) {
	number = slices.Clone(number)
	for i := len(number) - 1; i >= 0; i-- {
		if number[i]++; number[i] != 0 {
			return number, true
		}
	}
	return nil, false
}
