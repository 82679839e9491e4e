// Package arrowc takes batches in and out through Arrow's C Data Interface and C Device Data Interface, without copying
// them. It needs cgo, and links no other implementation of those interfaces.
//
// A batch travels as a struct array, with a child for each column. [Schema], [Array] and [DeviceArray] are laid out as
// the C structs, so (*arrowc.Array)(unsafe.Pointer(p)) converts a pointer to one.
//
// The interfaces carry no buffer sizes, so an import trusts lengths, null counts and the last offset of each string
// column. The other offsets and indices are checked against those, by whoever follows them.
//
// On every device, the sizes of a view column's data buffers are in host memory, like the structs themselves.
package arrowc
