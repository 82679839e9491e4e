package reshape

import (
	"unsafe"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
)

// A view is Arrow's. A string of up to layout.MaxInline bytes lies in the three fields after its size.
type view struct{ size, prefix, buffer, offset uint32 }

func viewAt(views []byte, i int) *view { return &mem.View[view](views)[i] }

// bytes returns the string, given the buffer in which it lies if it is long.
func (v *view) bytes(data []byte) []byte {
	if v.size <= layout.MaxInline {
		return mem.View[byte](unsafe.Slice(v, 1))[4:][:v.size]
	}
	return data[v.offset:][:v.size]
}

// long is all ones if the string lies outside the view. A branch on that would often be mispredicted.
func (v *view) long() int64 { return (layout.MaxInline - int64(v.size)) >> 63 }

func (v *view) exceeds(limits []int64) bool {
	long := v.long()
	return (int64(v.offset)+int64(v.size))&long > limits[min(int64(v.buffer)&long, int64(len(limits)-1))]
}

// allWithin is a quick test that takes no notice of nulls, under which a view may be anything.
func allWithin(views []view, limits []int64) bool {
	for i := range views {
		if views[i].exceeds(limits) {
			return false
		}
	}
	return true
}

// hostViews is a Viewed column from its row 0.
type hostViews struct {
	views    []view
	validity []byte
	offset   int
}

func viewsOf(c *batch.Column) hostViews {
	return hostViews{mem.View[view](batch.Bytes(c.Values))[c.Offset:], batch.Bytes(c.Validity), c.Offset}
}

// at returns a zero view for a null.
func (h *hostViews) at(row int64) view {
	v, keep := &h.views[row], ^uint32(0)
	if bit := uint(h.offset) + uint(row); h.validity != nil {
		keep = -uint32(h.validity[bit/8] >> (bit % 8) & 1)
	}
	return view{v.size & keep, v.prefix & keep, v.buffer & keep, v.offset & keep}
}

func (h *host) MeasureViews(sizes Ints, views Views, blame Blame) {
	least := noRow
	for i := 0; i < len(views.Columns) && h.err == nil; i++ {
		from, n, origin := views.Bounds[i], views.Bounds[i+1]-views.Bounds[i], views.Origins[i]
		if row := measureViews(sizes.Slice(from, n), views.Columns[i], views.Rows.Slice(from, n).Plus(origin)); row != noRow {
			least = min(least, row-origin)
		}
	}
	h.convict(least, blame)
}

func measureViews(sizes Ints, c *batch.Column, rows Ints) (least int) {
	// A view's fields are signed, so nothing past 2 GiB counts. The last limit is for every buffer that is missing.
	limits := make([]int64, len(c.Data)+1)
	for i, data := range c.Data {
		limits[i] = min(int64(mem.Len(data)), 1<<31-1)
	}
	var room block
	column := viewsOf(c)
	if rows.counts() && sizes.Buffer == nil && allWithin(column.views[rows.Base:][:rows.Len], limits) {
		return noRow
	}
	least = noRow
	for from := 0; from < rows.Len; from += blockSize {
		some := load(room[:min(blockSize, rows.Len-from)], rows, from)
		for i, row := range some {
			v := column.at(row)
			if v.exceeds(limits) {
				least = min(least, int(row))
			}
			some[i] = int64(v.size) & v.long()
		}
		if sizes.Buffer != nil {
			write(sizes, from, some)
		}
	}
	return least
}

func (h *host) CopyViews(dst, data batch.Buffer, views Views, ends, shifts Ints) {
	for k, c := range views.Columns {
		first, rows := views.Bounds[k], views.Rows.Plus(views.Origins[k])
		h.divide(views.Bounds[k+1]-first, func(from, to int) {
			from, n := first+from, to-from
			out := mem.View[view](batch.Bytes(dst))[from:][:n]
			copyViews(out, batch.Bytes(data), c, rows.Slice(from, n), wordsOf(ends)[from:], shifts.Slice(from, n))
		})
	}
}

// copyViews lists the long strings of each block before it copies them, and so never branches on a view's size.
func copyViews(dst []view, data []byte, c *batch.Column, rows Ints, ends []int64, shifts Ints) {
	var room, long block
	for from, column := 0, viewsOf(c); from < len(dst); from += blockSize {
		n, found := min(blockSize, len(dst)-from), int64(0)
		out := dst[from:][:n]
		for i, row := range load(room[:n], rows, from) {
			out[i], long[found] = column.at(row), int64(i)
			found -= out[i].long()
		}
		if found == 0 {
			continue
		}
		fetchStrings(out, long[:found], c.Data)
		shifts := load(room[:n], shifts, from)
		for _, i := range long[:found] {
			v := &out[i]
			start := ends[from+int(i)] - int64(v.size)
			copy(data[start:], batch.Bytes(c.Data[v.buffer])[v.offset:][:v.size])
			v.buffer, v.offset = 0, uint32(start+shifts[i])
		}
	}
}

// fetchStrings brings the strings of some long views into the cache. Moved rows have them in no order, and this loop
// waits for many at once, where a copy waits for each.
//
//go:noinline
func fetchStrings(views []view, long []int64, data []batch.Buffer) (sum byte) {
	for _, i := range long {
		v := &views[i]
		bytes := batch.Bytes(data[v.buffer])
		sum += bytes[v.offset] + bytes[v.offset+v.size-1]
	}
	return sum
}
