package mongreldb

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"
)

// A Key is a list of encoded values. Keys compare as bytes, in the order of their values.
type Key []byte

const (
	signBit = 1 << 63
	// A string's own zero bytes are escaped, so that two zeros can end it.
	zero        = "\x00"
	escapedZero = "\x00\xFF"
	endOfString = "\x00\x00"
)

// Encode returns the key of the values.
func Encode(values ...Value) Key {
	key := Key{}
	for _, v := range values {
		key = v.appendTo(key)
	}
	return key
}

func (v Value) appendTo(k Key) Key {
	k = append(k, byte(v.kind)+1)
	switch v.kind {
	case kindBool:
		return append(k, byte(v.number))
	case kindInt, kindTimestamp:
		return binary.BigEndian.AppendUint64(k, uint64(v.number)^signBit)
	case kindText, kindBytes:
		k = append(k, strings.ReplaceAll(v.bytes, zero, escapedZero)...)
		return append(k, endOfString...)
	default:
		return k
	}
}

// Decode is the inverse of [Encode].
func (k Key) Decode() ([]Value, error) {
	var values []Value
	for rest := k; len(rest) > 0; {
		v, size, fault := decodeValue(rest)
		if fault != "" {
			return nil, fmt.Errorf("%w: the value at byte %d %s", ErrMalformedKey, len(k)-len(rest), fault)
		}
		values = append(values, v)
		rest = rest[size:]
	}
	return values, nil
}

// decodeValue returns the value with which k starts and its size, or else what is wrong with it.
func decodeValue(k Key) (v Value, size int, fault string) {
	v.kind = kind(k[0] - 1)
	switch v.kind {
	case kindNull:
		return Null(), 1, ""
	case kindBool:
		if len(k) < 2 || k[1] > 1 {
			return v, 0, "is neither true nor false"
		}
		return Bool(k[1] == 1), 2, ""
	case kindInt, kindTimestamp:
		if len(k) < 9 {
			return v, 0, "is cut short"
		}
		v.number = int64(binary.BigEndian.Uint64(k[1:]) ^ signBit)
		return v, 9, ""
	case kindText, kindBytes:
		return decodeString(v.kind, k)
	default:
		return v, 0, fmt.Sprintf("has the unknown tag %#02x", k[0])
	}
}

func decodeString(kind kind, k Key) (v Value, size int, fault string) {
	body, rest, ended := bytes.Cut(k[1:], []byte(endOfString))
	escaped := string(body)
	decoded := strings.ReplaceAll(escaped, escapedZero, zero)
	switch {
	case !ended:
		return v, 0, "has no terminator"
	case strings.Count(escaped, zero) != strings.Count(escaped, escapedZero):
		return v, 0, "has a zero byte that is not escaped"
	case kind == kindText && !utf8.ValidString(decoded):
		return v, 0, "is not UTF-8"
	default:
		return Value{kind: kind, bytes: decoded}, len(k) - len(rest), ""
	}
}

// slotKey returns the routed key of a hash slot.
func slotKey(slot uint64) Key { return binary.BigEndian.AppendUint64(nil, slot) }

// String returns the key in hexadecimal.
func (k Key) String() string { return hex.EncodeToString(k) }

// MarshalText writes the key in hexadecimal.
func (k Key) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads hexadecimal of either case.
func (k *Key) UnmarshalText(text []byte) error {
	decoded, err := hex.AppendDecode(Key{}, text)
	if err != nil {
		return fmt.Errorf("%w: %.40q is not pairs of hexadecimal digits", ErrMalformedKey, text)
	}
	*k = decoded
	return nil
}
