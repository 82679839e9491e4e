package kernel

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/testkit/guard"
)

// forEachSet runs a test on every set of kernels, with its memory against an unreadable page at each end in turn.
func forEachSet(t *testing.T, test func(t *testing.T, s *Set, memory func(size int) []byte)) {
	for name, s := range map[string]*Set{"go": new(Set), "avx2": AVX2(), "avx512": AVX512()} {
		for _, side := range []guard.Side{guard.End, guard.Start} {
			if s == nil {
				continue
			}
			t.Run(fmt.Sprint(name, "-", side), func(t *testing.T) {
				allocator := guard.New(t, side)
				test(t, s, func(size int) []byte {
					b := allocator.Allocate(size)
					t.Cleanup(func() { allocator.Free(b) })
					return b
				})
			})
		}
	}
}

// skewedIDs has partitions that are empty, short and long, and where each begins once the rows are sorted.
func skewedIDs(ids []uint32, partitions int) (starts []uint32) {
	r := rand.New(rand.NewPCG(uint64(len(ids)), 0))
	starts = make([]uint32, partitions+1)
	for i := range ids {
		ids[i] = r.Uint32N(1+r.Uint32N(1+r.Uint32N(uint32(partitions)))) &^ 4
		starts[ids[i]+1]++
	}
	for p := range partitions {
		starts[p+1] += starts[p]
	}
	return starts[:partitions]
}

// inOrder joins the values of the rows, sorted stably by id.
func inOrder(ids []uint32, partitions int, value func(row int) []byte) []byte {
	parts := make([][]byte, partitions)
	for row, id := range ids {
		parts[id] = append(parts[id], value(row)...)
	}
	return slices.Concat(parts...)
}

func TestScatterer(t *testing.T) {
	forEachSet(t, func(t *testing.T, s *Set, memory func(int) []byte) {
		var scatterer Scatterer
		for _, widths := range [][]int{
			{1},
			{1, 1},
			{2},
			{2, 2},
			{3},
			{3, 3},
			{4},
			{4, 4},
			{8},
			{8, 8},
			{16},
			{16, 16},
			{32},
			{32, 32},
			{33},
			{4, 1},
			{4, 4, 1},
			{8, 1},
			{8, 8, 1},
		} {
			for _, rows := range []int{333, leastChunkedRows + 64} {
				const partitions = 60
				ids := mem.View[uint32](memory(4 * rows))
				starts, strands := skewedIDs(ids, partitions), make([]Strand, len(widths))
				for k, width := range widths {
					strands[k] = Strand{Dst: memory(rows * width), Src: memory(rows * width), Width: width}
					_, _ = rand.NewChaCha8([32]byte{byte(k)}).Read(strands[k].Src)
				}
				for rest := strands; len(rest) > 0; scatterer.End() {
					rest = scatterer.Begin(s, rest, starts, rows)
					chunked := s.lanes > 0 && rows > leastChunkedRows && widths[0]&(widths[0]-1) == 0
					if chunked != (scatterer.chunk > 0) || chunked && len(rest) > 0 {
						t.Errorf("%d rows of %v bytes have chunks of %d, and leave %d strands", rows, widths, scatterer.chunk, len(rest))
					}
					for from := 0; from < rows; from += 1003 {
						scatterer.Move(ids[from:min(from+1003, rows)], from)
					}
				}
				for k, strand := range strands {
					width := strand.Width
					if !bytes.Equal(strand.Dst, inOrder(ids, partitions, func(row int) []byte { return strand.Src[row*width:][:width] })) {
						t.Errorf("of %d rows of %v bytes, strand %d is wrong", rows, widths, k)
					}
				}
			}
		}
	})
}

func TestACrowdOfPartitions(t *testing.T) {
	forEachSet(t, func(t *testing.T, s *Set, memory func(int) []byte) {
		const partitions, rows = leastCrowd, leastCrowd * leastCrowdRows
		var scatterer Scatterer
		ids := make([]uint32, rows)
		starts := skewedIDs(ids, partitions)
		for _, width := range []int{4, 8, 16} {
			var strands []Strand
			for k := range 2 {
				strands = append(strands, Strand{Dst: memory(rows * width), Src: randomBytes(memory(rows*width + k))[k:], Width: width})
			}
			if scatterer.Begin(s, strands, starts, rows); scatterer.crowded != (s.lanes > 0) {
				t.Errorf("of width %d, crowded is %v", width, scatterer.crowded)
			}
			for from := 0; from < rows; from += 5003 {
				scatterer.Move(ids[from:min(from+5003, rows)], from)
			}
			scatterer.End()
			for k, strand := range strands {
				if !bytes.Equal(strand.Dst, inOrder(ids, partitions, func(row int) []byte { return strand.Src[row*width:][:width] })) {
					t.Errorf("of width %d, strand %d is wrong", width, k)
				}
			}
		}
	})
}

func TestManyPartitionsAreStagedOnlyIfTheyCollide(t *testing.T) {
	forEachSet(t, func(t *testing.T, s *Set, memory func(int) []byte) {
		const partitions = 512
		for rowsEach, collide := range map[int]bool{128: true, 136: false} {
			rows, scatterer := partitions*rowsEach, Scatterer{}
			ids, starts := make([]uint32, rows), make([]uint32, partitions)
			for i := range ids {
				ids[i], starts[i%partitions] = uint32(i%partitions), uint32(i%partitions*rowsEach)
			}
			strand := Strand{Dst: memory(4 * rows), Src: memory(4 * rows), Width: 4}
			_, _ = rand.NewChaCha8([32]byte{}).Read(strand.Src)
			scatterer.Begin(s, []Strand{strand}, starts, rows)
			scatterer.Move(ids, 0)
			scatterer.End()
			want := inOrder(ids, partitions, func(row int) []byte { return strand.Src[4*row:][:4] })
			if !bytes.Equal(strand.Dst, want) || (scatterer.chunk > 0) != (collide && s.lanes > 0) {
				t.Errorf("%d rows each, in chunks of %d, are wrong", rowsEach, scatterer.chunk)
			}
		}
	})
}

func TestShortPartitions(t *testing.T) {
	forEachSet(t, func(t *testing.T, s *Set, memory func(int) []byte) {
		for width := 1; width <= 32; width *= 2 {
			const rows = 1024
			ids, scatterer := mem.View[uint32](memory(4*rows)), Scatterer{}
			starts, strands := skewedIDs(ids, manyPartitions), make([]Strand, 3)
			for k := range strands {
				strands[k] = Strand{Dst: memory(rows * width), Src: memory(rows * width), Width: width}
				_, _ = rand.NewChaCha8([32]byte{byte(k)}).Read(strands[k].Src)
			}
			for rest := strands; len(rest) > 0; scatterer.End() {
				rest = scatterer.Begin(s, rest, starts, rows)
				scatterer.Move(ids[:lookAhead/2], 0)
				scatterer.Move(ids[lookAhead/2:], lookAhead/2)
			}
			for k, strand := range strands {
				want := inOrder(ids, manyPartitions, func(row int) []byte { return strand.Src[row*width:][:width] })
				if !bytes.Equal(strand.Dst, want) || !scatterer.short {
					t.Errorf("strand %d of %d bytes is wrong; taken as short: %v", k, width, scatterer.short)
				}
			}
		}
	})
}

func TestFill(t *testing.T) {
	forEachSet(t, func(t *testing.T, s *Set, memory func(int) []byte) {
		for _, rows := range []int{1, 63, 64, 100, 128, 1000} {
			r := rand.New(rand.NewPCG(uint64(rows), 0))
			got, want := mem.View[uint32](memory(4*rows)), make([]uint32, rows)
			bitmap := mem.View[uint64](memory((rows + 63) / 64 * 8))
			clear(bitmap)
			for i := range got {
				if got[i], want[i] = uint32(i), uint32(i); r.IntN(2) == 0 {
					want[i], bitmap[i/64] = 0xFFC00001, bitmap[i/64]|1<<(i%64)
				}
			}
			Fill(s, got, nil, 7)
			if Fill(s, got, bitmap, 0xFFC00001); !slices.Equal(got, want) {
				t.Errorf("%d rows: got %x, want %x", rows, got, want)
			}
		}
	})
}

func TestStrings(t *testing.T) {
	for name, length := range map[string]func(row int) int{
		"long": func(row int) int { return row * 37 % 139 },
		// The last whole vectors end 32 bytes before the data does, with strings that take a wide move to read nothing.
		"empty near the end": func(row int) int {
			if row < 576 {
				return 70
			}
			return row / 608
		},
		"mostly short": func(row int) int { return row * 37 % []int{139, 1, 34, 9, 17, 2, 9}[row%7] },
	} {
		t.Run(name, func(t *testing.T) {
			forEachSet(t, func(t *testing.T, s *Set, memory func(int) []byte) {
				testStrings[int32](t, s, memory, length)
				testStrings[int64](t, s, memory, length)
			})
		})
	}
}

func testStrings[O Offset](t *testing.T, s *Set, memory func(int) []byte, length func(row int) int) {
	const rows, partitions = 640, 9
	offsetsOf := func() []O { return mem.View[O](memory(len(mem.View[byte](make([]O, rows+1))))) }
	ids, src := mem.View[uint32](memory(4*rows)), Strings[O]{Offsets: offsetsOf()}
	starts := skewedIDs(ids, partitions)
	src.Offsets[0] = 0
	for i := range rows {
		src.Offsets[i+1] = src.Offsets[i] + O(length(i))
	}
	src.Data = memory(int(src.Offsets[rows]))
	_, _ = rand.NewChaCha8([32]byte{}).Read(src.Data)

	limit, cursors, size := make([]int, partitions), make([]Cursor[O], partitions), 0
	if bad := Measure(s, limit, ids, src); bad != -1 {
		t.Fatalf("string %d is said to be bad", bad)
	}
	for p := range partitions {
		cursors[p], size = Cursor[O]{O(size), O(starts[p])}, size+limit[p]
		limit[p] = size
	}
	dst := Strings[O]{offsetsOf(), memory(size)}
	dst.Offsets[rows] = O(size)
	MoveStrings(s, dst, src, ids, cursors, limit)
	line := func(c Strings[O], row int) []byte {
		return fmt.Appendf(nil, "%x\n", c.Data[c.Offsets[row]:c.Offsets[row+1]])
	}
	got := inOrder(make([]uint32, rows), 1, func(row int) []byte { return line(dst, row) })
	if !bytes.Equal(got, inOrder(ids, partitions, func(row int) []byte { return line(src, row) })) {
		t.Error("the strings are wrong")
	}

	// These wrap around, so that every difference looks positive.
	greatest := O(1<<(8*len(mem.View[byte]([]O{0}))-1) - 1)
	copy(src.Offsets[40:], []O{greatest, ^greatest + 100, -1, 0})
	if bad := Measure(s, limit, ids, src); bad != 39 {
		t.Errorf("the first bad string is said to be %d", bad)
	}
}
