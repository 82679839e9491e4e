package kernel

import (
	"github.com/cleave-go/cleave/internal/mem"
)

// A Place is where a row goes: a seat, which holds one piece, and a row of that piece.
type Place uint64

// PlaceOf returns a row of a seat.
func PlaceOf(seat, row int) Place { return Place(seat)<<32 | Place(row) }

// Seat returns the place's seat.
func (p Place) Seat() int { return int(p >> 32) }

// Row returns the place's row in its seat.
func (p Place) Row() int { return int(uint32(p)) }

// A Room is what is left of a partition's open piece. The zero Room has none.
type Room struct {
	Next, End Place
}

// Rooms has a [Room] for each partition. Where rows have strings, each is followed by the bytes that are left for
// each string column, and then by the bits that the piece may still gain.
type Rooms struct {
	stride int
	words  []int64
}

const roomWords = 2

// NewRooms returns rooms that are all full.
func NewRooms(partitions, stringColumns int) Rooms {
	stride := roomWords + stringColumns + min(stringColumns, 1)
	return Rooms{stride, make([]int64, partitions*stride)}
}

// Of returns a partition's room, and the words that follow it, which are nil without strings.
func (r Rooms) Of(partition int) (room *Room, left []int64) {
	words := r.words[partition*r.stride:][:r.stride]
	if len(words) > roomWords {
		left = words[roomWords:]
	}
	return &mem.View[Room](words)[0], left
}

// Place gives row i, which has no strings, the next place in the room of ids[i]. It stops at the first row that has no
// room, and returns how many it has placed.
func (s *Set) Place(places []Place, ids []uint32, rooms Rooms) (placed int) {
	places = places[:len(ids)]
	if n := s.whole(len(ids)); n > 0 {
		placed = s.place(mem.View[uint64](places), ids[:n], rooms.words)
	}
	for all := mem.View[Room](rooms.words); placed < len(ids); placed++ {
		room := &all[ids[placed]]
		if room.Next == room.End {
			break
		}
		places[placed] = room.Next
		room.Next++
	}
	return placed
}

// Lengths gives the length of each string of a column whose offsets are sound.
type Lengths struct {
	Offsets []byte
	Width   int // of an offset
}

// Of returns the length of a row.
func (l Lengths) Of(row int) int64 {
	if l.Width == 4 {
		offsets := mem.View[int32](l.Offsets)
		return int64(offsets[row+1] - offsets[row])
	}
	offsets := mem.View[int64](l.Offsets)
	return offsets[row+1] - offsets[row]
}

// PlaceStrings is [Set.Place] for rows of rowBits and any strings that they have, which start at row from of the columns.
func (s *Set) PlaceStrings(places []Place, ids []uint32, rooms Rooms, columns []Lengths, from int, rowBits int64) int {
	places = places[:len(ids)]
	var placed int
	switch n := s.whole(len(ids)); {
	case len(columns) == 0:
		return s.Place(places, ids, rooms)
	case s.lanes == 0 || len(ids) == 0:
		placed = placeStringsInGo(places, ids, rooms, columns, from, rowBits)
	case n > 0 && len(columns) == 1 && columns[0].Width == 4:
		offsets := mem.View[int32](columns[0].Offsets)[from:][:n+1]
		placed = s.placeOneString(mem.View[uint64](places), ids[:n], rooms.words, offsets, rowBits)
		if placed == n {
			return n + s.PlaceStrings(places[n:], ids[n:], rooms, columns, from+n, rowBits)
		}
	default:
		placed = s.placeStrings(mem.View[uint64](places), ids, rooms.words, mem.View[[4]uintptr](columns), from, rowBits)
	}
	if placed < len(ids) { // the row that did not fit has been charged all the same
		_, left := rooms.Of(int(ids[placed]))
		charge(left, columns, from+placed, rowBits, -1)
	}
	return placed
}

func placeStringsInGo(places []Place, ids []uint32, rooms Rooms, columns []Lengths, from int, rowBits int64) int {
	for i, id := range ids {
		room, left := rooms.Of(int(id))
		if !charge(left, columns, from+i, rowBits, 1) || room.Next == room.End {
			return i
		}
		places[i] = room.Next
		room.Next++
	}
	return len(ids)
}

// charge takes a row from what is left so many times, and reports whether there was enough.
func charge(left []int64, columns []Lengths, row int, rowBits, times int64) bool {
	var signs int64
	for k, c := range columns {
		length := c.Of(row)
		left[k] -= times * length
		rowBits, signs = rowBits+8*length, signs|left[k]
	}
	left[len(columns)] -= times * rowBits
	return signs|left[len(columns)] >= 0
}
