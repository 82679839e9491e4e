package scheme

import (
	"bytes"
	"slices"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
	"github.com/cleave-go/cleave/scheme/mongreldb"
)

// The parts of MongrelDB's key encoding, which orders keys as their bytes.
var (
	mongrelNull      = tagOf(mongreldb.Null())
	mongrelBool      = tagOf(mongreldb.Bool(false))
	mongrelInt       = tagOf(mongreldb.Int(0))
	mongrelTimestamp = tagOf(mongreldb.TimestampMicros(0))
	mongrelText      = tagOf(mongreldb.Text(""))
	mongrelBytes     = tagOf(mongreldb.Bytes(nil))
	mongrelEnd       = string(mongreldb.Encode(mongreldb.Text(""))[1:]) // of a string
)

// tagOf returns the byte that starts the encoding of every value of v's kind.
func tagOf(v mongreldb.Value) string { return string(mongreldb.Encode(v)[:1]) }

func encodeMongrel(_ *Hash, k *routing.Key) bool {
	ordered := routing.Sized(routing.AsBigEndian, 8)
	ordered.Flip = 1 << 63
	switch t := k.Type; t.Family {
	case scalar.BoolFamily:
		k.Encoding = routing.Sized(routing.AsBigEndian, 1).Between(mongrelBool, "")
	case scalar.IntegerFamily:
		k.EncodeInt64(ordered.Between(mongrelInt, ""))
	case scalar.TimestampFamily:
		k.EncodeInt64(ordered.Between(mongrelTimestamp, "").Scaled(t.Unit.Exponent - microseconds))
		return t.Unit.Exponent >= microseconds
	case scalar.TextFamily:
		k.Encoding = routing.As(routing.AsEscaped).Between(mongrelText, mongrelEnd)
	case scalar.BinaryFamily:
		k.Encoding = routing.As(routing.AsEscaped).Between(mongrelBytes, mongrelEnd)
	default:
		return false
	}
	return true
}

// boundariesOf turns ascending byte strings into rows, such that a row of keys is not below rows[i] exactly when its
// encoding is not below cuts[i]. So a range over encoded keys is searched like any other, and no row is ever encoded.
// The cuts that lie above every key are left out.
func boundariesOf(keys []routing.Key, cuts []mongreldb.Key) (rows []routing.Row) {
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
func ceilingRow(keys []routing.Key, cut []byte) (routing.Row, bool) {
	if len(cut) == 0 || len(keys) == 0 {
		return make(routing.Row, len(keys)), len(cut) == 0
	}
	c, found := ceiling(&keys[0], cut)
	if !found {
		return nil, false
	}
	encoded := []byte(mongrelNull)
	if c != nil {
		encoded = keys[0].Append(nil, c)
	}
	if !bytes.HasPrefix(cut, encoded) {
		return append(routing.Row{c}, make(routing.Row, len(keys)-1)...), true
	}
	if rest, found := ceilingRow(keys[1:], cut[len(encoded):]); found {
		return append(routing.Row{c}, rest...), true
	}
	next, _ := increment(encoded) // no encoding is all FF
	c, found = ceiling(&keys[0], next)
	return append(routing.Row{c}, make(routing.Row, len(keys)-1)...), found
}

// ceiling returns the least value whose encoding starts cut or is not below it.
func ceiling(k *routing.Key, cut []byte) (scalar.Cell, bool) {
	switch {
	case k.From == nil && cut[0] <= mongrelNull[0]:
		return nil, true
	case k.Type.Class == scalar.Null:
		return nil, false
	case k.Type.IsBytes():
		return ceilingString(k, cut)
	default:
		return ceilingInteger(k, cut)
	}
}

func ceilingInteger(k *routing.Key, cut []byte) (scalar.Cell, bool) {
	reaches := func(v int64) bool {
		encoded := k.Append(nil, scalar.WordCell(uint64(v), k.Type.Width))
		return bytes.Compare(encoded, cut[:min(len(cut), len(encoded))]) >= 0
	}
	least, most := k.Type.Extremes()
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
	return scalar.WordCell(uint64(low), k.Type.Width), reaches(low)
}

func ceilingString(k *routing.Key, cut []byte) (scalar.Cell, bool) {
	tag, c := k.Encoding.Prefix[0], scalar.Cell{}
	for i := 1; cut[0] == tag && i < len(cut); i++ {
		if cut[i] != 0 {
			c = append(c, cut[i])
			continue
		}
		i++ // to the byte that says what this zero means
		if i == len(cut) || cut[i] == 0 {
			break
		}
		c = append(c, 0)
		if cut[i] != 0xFF {
			break
		}
	}
	width := k.Type.Width
	switch {
	case cut[0] > tag:
		return nil, false
	case k.Type.Class == scalar.Bytes:
		return c, true
	case len(c) > width:
		return increment(c[:width])
	default:
		return append(c, make(scalar.Cell, width-len(c))...), true
	}
}

// increment adds one to a big-endian number, and returns false if that overflows.
func increment(number []byte) (scalar.Cell, bool) {
	number = slices.Clone(number)
	for i := len(number) - 1; i >= 0; i-- {
		number[i]++
		if number[i] != 0 {
			return number, true
		}
	}
	return nil, false
}
