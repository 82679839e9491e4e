package textfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
)

func TestTextIsReadUpToItsLimit(t *testing.T) {
	for _, size := range []int{0, 1, 511, 512, 513, 5000} {
		text := strings.Repeat("abc", size)[:size]
		for _, wrap := range []func(io.Reader) io.Reader{func(r io.Reader) io.Reader { return r }, iotest.HalfReader} {
			if got, err := Read(wrap(strings.NewReader(text)), size); string(got) != text || err != nil {
				t.Errorf("got %d bytes of %d, and %v", len(got), size, err)
			}
			if _, err := Read(wrap(strings.NewReader(text+"d")), size); !errors.Is(err, ErrTooLong) {
				t.Errorf("one byte past %d: %v", size, err)
			}
		}
	}
}

func TestAFileThatIsTooLongIsNotRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "text")
	if err := os.WriteFile(path, []byte("abcd"), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for _, r := range []io.ReadSeeker{file, strings.NewReader("abcd")} {
		_, err := Read(r, 3)
		if at, _ := r.Seek(0, io.SeekCurrent); !errors.Is(err, ErrTooLong) || at != 0 {
			t.Errorf("%T: %v, after %d bytes", r, err, at)
		}
		_, _ = r.Seek(1, io.SeekStart)
		if got, err := Read(r, 3); string(got) != "bcd" {
			t.Errorf("%T: the rest is %q, %v", r, got, err)
		}
	}
}

func TestByteOrderMarks(t *testing.T) {
	for _, text := range []string{"é", "\xEF\xBB\xBFé", "\xFF\xFE\xE9\x00", "\xFE\xFF\x00\xE9"} {
		if got, err := Read(strings.NewReader(text), 10); string(got) != "é" {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func TestAReaderThatEndsTooSoonIsAnError(t *testing.T) {
	_, err := Read(io.MultiReader(strings.NewReader("text"), iotest.ErrReader(io.ErrUnexpectedEOF)), 10)
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Error(err)
	}
}
