package kernel

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
)

func TestCopyViews(t *testing.T) {
	forEachSet(t, func(t *testing.T, s *Set, memory func(int) []byte) {
		const rows = 300
		sources := [][]byte{memory(16 * rows), memory(100), memory(1000)}
		for k, source := range sources {
			_, _ = rand.NewChaCha8([32]byte{byte(k)}).Read(source)
		}
		fields, r := mem.View[[4]uint32](sources[0]), rand.New(rand.NewPCG(1, 2))
		places, want, ends := make([]uint64, rows), []byte{}, []int32{0}
		for i, place := range r.Perm(rows) {
			size, view := i%101, sources[0][16*place:]
			value := view[4:]
			binary.LittleEndian.PutUint32(view, uint32(size))
			if buffer := r.IntN(2); size > layout.MaxInline {
				start := r.IntN(len(sources[1+buffer]) - size + 1)
				fields[place][2], fields[place][3], value = uint32(buffer), uint32(start), sources[1+buffer][start:]
			}
			want = append(want, value[:size]...)
			places[i], ends = uint64(place), append(ends, int32(len(want)))
		}
		dst := Strings[int32]{mem.View[int32](memory(4 * (rows + 1))), memory(len(want))}
		if !s.CopyViews(dst, places, sources) || !bytes.Equal(dst.Data, want) || !slices.Equal(dst.Offsets, ends) {
			t.Error("the strings are wrong")
		}
		if s.CopyViews(Strings[int32]{dst.Offsets, dst.Data[1:]}, places, sources) {
			t.Error("it filled memory that is a byte short")
		}
		for _, stray := range [][4]uint32{{13, 0, 2, 0}, {13, 0, 1<<32 - 1, 0}, {13, 0, 0, 88}, {13, 0, 1, 1<<32 - 1}, {1 << 31, 0, 1, 0}} {
			if fields[places[50]] = stray; s.CopyViews(dst, places, sources) {
				t.Errorf("it followed the view %v", stray)
			}
		}
	})
}
