package cuda

const streamNonBlocking = 1

// A Stream is a queue of device work that runs in order, some time after it is queued. The memory
// that the work uses must be left alone until then. Copying or setting zero bytes does nothing.
//
// Its value is the CUstream, so Stream(handle) wraps a stream of another library, and the zero
// value is the default stream.
type Stream uintptr

// NewStream creates a stream that does not synchronise with the default stream.
func NewStream() (Stream, error) { return query[Stream]("cuStreamCreate", streamNonBlocking) }

// Destroy releases the stream without waiting. Its queued work still runs.
func (s Stream) Destroy() error { return call("cuStreamDestroy_v2", uint64(s)) }

// Synchronize waits for all the work queued so far.
func (s Stream) Synchronize() error { return call("cuStreamSynchronize", uint64(s)) }

// Record makes e stand for the work queued so far, in place of what it stood for before.
func (s Stream) Record(e Event) error { return call("cuEventRecord", uint64(e), uint64(s)) }

// Wait holds back later work until the work that e now stands for is done. The host does not wait.
func (s Stream) Wait(e Event) error { return call("cuStreamWaitEvent", uint64(s), uint64(e)) }

// CopyToDevice queues a copy of all of src to dst.
func (s Stream) CopyToDevice(dst DevicePtr, src Pinned) error {
	return s.write("cuMemcpyHtoDAsync_v2", uint64(dst), src.address(), src.Len())
}

// CopyToHost queues a copy from src that fills dst.
func (s Stream) CopyToHost(dst Pinned, src DevicePtr) error {
	return s.write("cuMemcpyDtoHAsync_v2", dst.address(), uint64(src), dst.Len())
}

// Copy queues a copy of size bytes between two device ranges that do not overlap.
func (s Stream) Copy(dst, src DevicePtr, size int) error {
	return s.write("cuMemcpyDtoDAsync_v2", uint64(dst), uint64(src), size)
}

// Memset queues the setting of size bytes at dst to value.
func (s Stream) Memset(dst DevicePtr, value byte, size int) error {
	return s.write("cuMemsetD8Async", uint64(dst), uint64(value), size)
}

func (s Stream) write(symbol string, dst, src uint64, size int) error {
	if size == 0 {
		return nil
	}
	if err := checkSize(size); err != nil {
		return err
	}
	return call(symbol, dst, src, uint64(size), uint64(s))
}
