package kernel

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/cleave-go/cleave/internal/mem"
)

const laneSeats = 7

// placesOf gives each row the next place of the seat that its id names.
func placesOf(ids []uint32, memory func(int) []byte) (places []Place, rows [laneSeats]int) {
	places = mem.View[Place](memory(8 * len(ids)))
	for i, id := range ids {
		places[i] = PlaceOf(int(id), rows[id])
		rows[id]++
	}
	return places, rows
}

func randomBytes(b []byte) []byte {
	_, _ = rand.NewChaCha8([32]byte{byte(len(b))}).Read(b)
	return b
}

// buffersFor returns a buffer of each size, and a function that joins them.
func buffersFor(size func(seat int) int, memory func(int) []byte) (Buffers, func() []byte) {
	buffers := make(Buffers, laneSeats)
	for seat := range buffers {
		buffers[seat] = memory(mem.Padded(size(seat) + 1))[:size(seat)]
	}
	return buffers, func() []byte { return slices.Concat(buffers...) }
}

func TestLane(t *testing.T) {
	forEachSet(t, func(t *testing.T, s *Set, memory func(int) []byte) {
		ids := make([]uint32, 3001)
		skewedIDs(ids, laneSeats)
		places, rows := placesOf(ids, memory)
		for _, width := range []int{1, 2, 3, 4, 8, 16, 32, 40} {
			for _, chunk := range []int{0, 64, 512} {
				for columns := 1; columns == 1 || columns == 2 && Pairs(width); columns++ {
					l := s.NewLane(width, columns, chunk)
					l.Reserve(laneSeats)
					var src [2][]byte
					var dst [2]Buffers
					var joined [2]func() []byte
					for k := range 2 {
						src[k] = randomBytes(memory(len(ids)*width + k))[k:]
						dst[k], joined[k] = buffersFor(func(seat int) int { return rows[seat] * width }, memory)
					}
					for from, n := 0, 1; from < len(ids); from, n = from+n, 2*n {
						l.Move(places[from:min(from+n, len(ids))], dst, [2][]byte{src[0][from*width:], src[1][from*width:]})
					}
					for seat := range laneSeats {
						l.Drain(seat, rows[seat], dst)
					}
					for k := range columns {
						if !bytes.Equal(joined[k](), inOrder(ids, laneSeats, func(row int) []byte { return src[k][row*width:][:width] })) {
							t.Errorf("column %d of %d, of width %d, in chunks of %d is wrong", k, columns, width, chunk)
						}
					}
				}
			}
		}
	})
}

func TestStringLane(t *testing.T) {
	forEachSet(t, func(t *testing.T, s *Set, memory func(int) []byte) {
		for _, longest := range []int{0, 3, 30, 70, 900} {
			for _, chunk := range []int{0, 64, 512} {
				testStringLane[int32](t, s, memory, longest, chunk)
				testStringLane[int64](t, s, memory, longest, chunk)
			}
		}
	})
}

func testStringLane[O Offset](t *testing.T, s *Set, memory func(int) []byte, longest, chunk int) {
	ids, offsets, starts := make([]uint32, 1500), []O{5}, []O(nil)
	skewedIDs(ids, laneSeats)
	var sizes [laneSeats]int
	r := rand.New(rand.NewPCG(1, 2))
	for i, id := range ids {
		length := r.IntN(longest + 1)
		if i%100 == 99 {
			length *= 9
		}
		offsets, starts = append(offsets, offsets[i]+O(length)), append(starts, O(sizes[id]))
		sizes[id] += length
	}
	data, width := randomBytes(memory(int(offsets[len(ids)]))), int(unsafe.Sizeof(O(0)))
	places, rows := placesOf(ids, memory)
	dstOffsets, joinedOffsets := buffersFor(func(seat int) int { return rows[seat] * width }, memory)
	dstBytes, joinedBytes := buffersFor(func(seat int) int { return sizes[seat] }, memory)
	l, dst := NewStringLane[O](s, chunk, 2*chunk), [2]Buffers{dstOffsets, dstBytes}
	l.Reserve(laneSeats)
	for from := 0; from < len(ids); from += 500 {
		l.Move(places[from:][:500], dst, Strings[O]{offsets[from:], data})
	}
	for seat := range laneSeats {
		l.Drain(seat, rows[seat], dst)
	}
	wantOffsets := inOrder(ids, laneSeats, func(row int) []byte { return mem.View[byte](starts[row : row+1]) })
	wantBytes := inOrder(ids, laneSeats, func(row int) []byte { return data[offsets[row]:offsets[row+1]] })
	if !bytes.Equal(joinedOffsets(), wantOffsets) || !bytes.Equal(joinedBytes(), wantBytes) {
		t.Errorf("strings of up to %d bytes, with %T offsets, in chunks of %d are wrong", longest, O(0), chunk)
	}
}
