package cleave_test

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/internal/testkit/vectors"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func pack(t testing.TB, record arrow.RecordBatch) *batch.Packed {
	return must(cleave.Default().Pack(t.Context(), must(batch.FromRecord(record))(t)))(t)
}

func sealed(header []byte) []byte {
	return binary.LittleEndian.AppendUint32(slices.Clone(header), crc32.ChecksumIEEE(header))
}

// version1 is spelt out from the format's description. It must always open.
func version1(t testing.TB) *batch.Packed {
	header := must(hex.DecodeString(strings.Join([]string{
		"434c5650", "02", // magic, version
		"02", "046b30", "02", "0000", "24", "000000", // one field: k0, nullable, no metadata, utf8, no parts
		"0000", "0000", "04", // no schema or record metadata; two rows
		"02", "00", "02", "18", "04", // one null, no data buffers; 1, 12 and 2 bytes
	}, "")))(t)
	body := make([]byte, 192)
	body[0], body[68], body[72] = 0b01, 2, 2
	copy(body[128:], "hi")
	return &batch.Packed{Header: sealed(header), Body: memory.NewBufferBytes(body)}
}

func TestPackedFormat(t *testing.T) {
	want, record := version1(t), vectors.Record(t, []string{"utf8"}, []any{"hi"}, []any{nil})
	if got := pack(t, record); !slices.Equal(got.Header, want.Header) || !slices.Equal(batch.Bytes(got.Body), batch.Bytes(want.Body)) {
		t.Errorf("packed as %x and %x", got.Header, batch.Bytes(got.Body))
	}
	unpacked := must(cleave.Default().Unpack(t.Context(), want))(t)
	if err := reference.CheckRows(record, []int{0, 1}, must(unpacked.Record())(t)); err != nil {
		t.Error(err)
	}
	if &batch.Bytes(unpacked.Columns[0].Values)[0] != &batch.Bytes(want.Body)[128] {
		t.Error("unpacking copied the body")
	}
}

func TestUnpackRefuses(t *testing.T) {
	for name, test := range map[string]struct {
		damage func(*batch.Packed)
		kind   error
		says   string
	}{
		"no header":      {func(p *batch.Packed) { p.Header = nil }, batch.ErrPacked, "not the header"},
		"a flipped bit":  {func(p *batch.Packed) { p.Header[7] ^= 1 }, batch.ErrPacked, "damaged"},
		"a later format": {func(p *batch.Packed) { p.Header[4] = 4 }, batch.ErrPacked, "version is 2"},
		"a short body":   {func(p *batch.Packed) { p.Body = mem.Slice(p.Body, 0, 191) }, batch.ErrPacked, "191 bytes"},
		"no body":        {func(p *batch.Packed) { p.Body = nil }, batch.ErrPacked, "0 bytes"},
		"a wild offset":  {func(p *batch.Packed) { batch.Bytes(p.Body)[68] = 3 }, batch.ErrMalformed, "row 0"},
		"a lost null":    {func(p *batch.Packed) { batch.Bytes(p.Body)[0] = 3 }, batch.ErrMalformed, "declares 1 nulls"},
	} {
		packed := version1(t)
		test.damage(packed)
		if _, err := cleave.Default().Unpack(t.Context(), packed); !errors.Is(err, test.kind) || !strings.Contains(err.Error(), test.says) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// Whatever unpacks must be safe to read, to move and to pack again.
func FuzzUnpack(f *testing.F) {
	for i, dataType := range slices.Concat(arrowgen.FlatTypes, arrowgen.OtherTypes) {
		packed := pack(f, arrowgen.New(uint64(i)).Record(3, dataType))
		f.Add(packed.Header[:len(packed.Header)-crc32.Size], batch.Bytes(packed.Body))
	}
	f.Fuzz(func(t *testing.T, header, body []byte) {
		engine := cleave.Default()
		packed := &batch.Packed{Header: sealed(header), Body: memory.NewBufferBytes(body)}
		b, err := engine.Unpack(t.Context(), packed)
		if opened, err := reshape.Open(packed); err != nil || mostRows(opened.Rows, opened.Columns...) > 1000 {
			return
		}
		if _, joining := engine.UnpackAll(t.Context(), packed, packed); (joining == nil) != (err == nil) && !errors.Is(joining, batch.ErrOverflow) {
			t.Fatalf("Unpack says %v, but UnpackAll %v", err, joining)
		}
		if err != nil {
			return
		}
		record, ids := must(b.Record())(t), make([]uint32, b.Rows)
		for i := range ids {
			ids[i] = uint32(i % 2)
		}
		parts := must(engine.MoveBatch(t.Context(), b, batch.NewIDs(ids, 2)))(t)
		again := must(engine.Unpack(t.Context(), must(engine.Pack(t.Context(), parts.Batch))(t)))(t)
		if err := reference.CheckMove(record, ids, must(again.Record())(t), parts.Offsets); err != nil {
			t.Fatal(err)
		}
	})
}

// mostRows tells of columns that need no bytes to be very long, and would only slow the fuzzer down.
func mostRows(rows int, columns ...batch.Column) int {
	for _, c := range columns {
		for _, child := range c.Children {
			rows = max(rows, mostRows(child.Len, child.Column))
		}
	}
	return rows
}
