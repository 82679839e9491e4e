package kernel

import (
	"encoding/binary"

	"github.com/cleave-go/cleave/internal/layout"
)

// CopyViews sets dst to the strings of the views at some places. The views are sources[0], which must have those
// places, and their buffers follow. It gives up if a view points outside its buffer, or if dst is too small.
// It may leave anything in dst.Data after the strings.
func (s *Set) CopyViews(dst Strings[int32], places []uint64, sources [][]byte) (ok bool) {
	offsets := dst.Offsets[:len(places)+1]
	offsets[0] = 0
	for i := 0; i < len(places); i++ {
		if s.copyViews != nil && len(dst.Data) >= overread {
			i += s.copyViews(dst.Data, offsets[i:], places[i:], sources)
		}
		if i == len(places) {
			break
		}
		// The assembly leaves a view that is bad, or too near the end of a buffer to be copied in whole vectors.
		// A branch on whether the string lies within its view would often be mispredicted.
		view, room := sources[0][16*places[i]:][:16], dst.Data[offsets[i]:]
		size, reference := uint64(binary.LittleEndian.Uint32(view)), binary.LittleEndian.Uint64(view[8:])
		long := uint64(int64(layout.MaxInline-size) >> 63)
		source, start := (reference&0xFFFFFFFF+1)&long, reference>>32&long|(16*places[i]+4)&^long
		if source >= uint64(len(sources)) || reference&long>>63 != 0 ||
			start+size > uint64(len(sources[source])) || size > uint64(len(room)) {
			return false
		}
		offsets[i+1] = offsets[i] + int32(copy(room, sources[source][start:][:size]))
	}
	return true
}
