package ipcfile

import "encoding/binary"

// A cover is spans that hold some scattered stretches of an array or a buffer. One that starts within a gap after the
// last span joins that, so that they are read at once.
type cover struct {
	gap   int64
	spans []span
	size  int64 // of them all
}

// add returns where a stretch starts once the spans lie end to end.
func (v *cover) add(at, size int64) int64 {
	if n := len(v.spans); n == 0 || at < v.spans[n-1].At || at-v.spans[n-1].At-v.spans[n-1].Size > v.gap {
		v.spans = append(v.spans, span{At: at})
	}
	last := &v.spans[len(v.spans)-1]
	before := v.size - last.Size
	last.Size = max(last.Size, at-last.At+size)
	v.size = before + last.Size
	return before + at - last.At
}

// ints are signed integers of up to 8 bytes.
type ints struct {
	bytes []byte
	width int
}

func (v ints) len() int { return len(v.bytes) / v.width }

func (v ints) at(i int) int64 {
	var word [8]byte
	copy(word[8-v.width:], v.bytes[i*v.width:])
	return int64(binary.LittleEndian.Uint64(word[:])) >> (64 - 8*v.width)
}

func (v ints) set(i int, value int64) {
	copy(v.bytes[i*v.width:][:v.width], binary.LittleEndian.AppendUint64(make([]byte, 0, 8), uint64(value)))
}
