package batch_test

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
)

func packedOf(t *testing.T, types ...arrow.DataType) (header, body []byte) {
	t.Helper()
	b, err := batch.FromRecord(arrowgen.New(1).Record(9, types...))
	if err != nil {
		t.Fatal(err)
	}
	packed, err := cleave.Default().Pack(t.Context(), b)
	if err != nil {
		t.Fatal(err)
	}
	return packed.Header, batch.Bytes(packed.Body)
}

func TestReadPackedFindsTheEndsOfEveryType(t *testing.T) {
	for _, dataType := range slices.Concat(arrowgen.FlatTypes, arrowgen.OtherTypes) {
		header, body := packedOf(t, dataType, dataType)
		r := bufio.NewReader(iotest.OneByteReader(bytes.NewReader(slices.Concat(header, body, header, body))))
		for range 2 {
			got, err := batch.ReadPacked(r, memory.DefaultAllocator, len(header)+len(body))
			if err != nil || !bytes.Equal(got.Header, header) || !bytes.Equal(batch.Bytes(got.Body), body) {
				t.Fatalf("%v: got %v, %v", dataType, got, err)
			}
		}
		if _, err := batch.ReadPacked(r, memory.DefaultAllocator, 100); !errors.Is(err, io.EOF) {
			t.Errorf("%v: at the end, %v", dataType, err)
		}
	}
}

func TestReadPackedRefusesWhatIsNotWhole(t *testing.T) {
	header, body := packedOf(t, arrow.ListOf(arrow.BinaryTypes.StringView), arrow.FixedWidthTypes.Timestamp_us)
	whole, failure := slices.Concat(header, body), errors.New("failure")
	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer allocator.AssertSize(t, 0)
	read := func(data []byte, limit int, then ...io.Reader) error {
		r := io.MultiReader(append([]io.Reader{bytes.NewReader(data)}, then...)...)
		_, err := batch.ReadPacked(bufio.NewReader(r), allocator, limit)
		return err
	}
	for n := 1; n < len(whole); n++ {
		if err := read(whole[:n], 1<<20); !errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
			t.Errorf("cut after %d bytes: %v", n, err)
		}
		if err := read(whole[:n], 1<<20, iotest.ErrReader(failure)); !errors.Is(err, failure) || errors.Is(err, batch.ErrPacked) {
			t.Errorf("failing after %d bytes: %v", n, err)
		}
		if err := read(whole, n); !errors.Is(err, batch.ErrLimit) {
			t.Errorf("with a limit of %d: %v", n, err)
		}
	}
	for bit := range 8 * len(header) {
		damaged := slices.Clone(whole)
		damaged[bit/8] ^= 1 << (bit % 8)
		if err := read(damaged, 1<<20); !errors.Is(err, batch.ErrPacked) && !errors.Is(err, batch.ErrLimit) {
			t.Errorf("with bit %d flipped: %v", bit, err)
		}
	}
}
