package arrowtype

import (
	"strings"
	"testing"
)

// The names are those of docs/schemes.md, and are stored in users' files.
func TestNamesComeBack(t *testing.T) {
	for name := range strings.FieldsSeq(`null bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64
		decimal32(9,2) decimal64(18,0) decimal128(38,-3) decimal256(76,10) date32 date64 time32[s] time64[us] duration[ms]
		timestamp[ns] timestamp[us,Asia/Kolkata] utf8 large_utf8 binary large_binary fixed_size_binary[16]`) {
		if parsed := Parse(name); parsed == nil || Name(parsed) != name {
			t.Errorf("%s is parsed as %v", name, parsed)
		}
	}
	for name := range strings.FieldsSeq(`int int8[s] list struct decimal128 decimal128(9) duration[ms,UTC] timestamp[h]
		fixed_size_binary fixed_size_binary[1,2] utf8(`) {
		if parsed := Parse(name); parsed != nil {
			t.Errorf("%s is parsed as %v", name, parsed)
		}
	}
}
