package stash

import (
	"bytes"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/cleave-go/cleave/dataset/internal/blame"
)

func TestShortReadsSeeWhatWasLastStored(t *testing.T) {
	s := NewForShortReads(func() (*os.File, error) { return os.CreateTemp(t.TempDir(), "") }, new(blame.Witness))
	defer s.Close()
	source := rand.NewChaCha8([32]byte{})
	for _, size := range []int{1000, 5<<20 + 1, 3 << 20} {
		want, got := make([]byte, size), make([]byte, 301)
		_, _ = source.Read(want)
		s.Reset()
		extent, err := s.Add(want)
		for at := 0; at < size && err == nil; at += 300 {
			some := got[:min(len(got), size-at)]
			if _, err = s.Open(extent).ReadAt(some, int64(at)); !bytes.HasPrefix(want[at:], some) {
				t.Fatalf("of %d bytes, those from %d differ", size, at)
			}
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}
