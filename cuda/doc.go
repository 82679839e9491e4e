// Package cuda is a small binding to NVIDIA's driver API.
//
// It loads libcuda.so.1 at run time and needs no CUDA toolkit to build, so one binary runs with or
// without a GPU. Where there is no driver, or the build has no cgo or is not for Linux on amd64 or
// arm64, [Open] returns [ErrNoDriver].
//
// # Contexts
//
// The driver keeps a current context for each OS thread. Everything here that is not a method of
// [Device] and does not open one acts on that context, and so belongs inside [Device.Do]:
//
//	err := device.Do(func() error {
//		if err := stream.CopyToDevice(input, staged); err != nil {
//			return err
//		}
//		if err := kernel.Launch(stream, config, &args); err != nil {
//			return err
//		}
//		return stream.Synchronize()
//	})
//
// Memory, streams, events and modules are plain handles. They may be copied and used from any
// goroutine, and their owner releases each exactly once: there are no finalizers.
//
// # Errors
//
// A failed call wraps the driver's [Result], for [errors.Is] and [errors.As]. A fault in a kernel
// is reported by a later call, usually a Synchronize, and from then on by every call in that context.
package cuda
