// Package gorgonia lets a program that uses gorgonia.org/cu partition on its own context, stream and device pointers.
//
// It is built only with the tag "gorgonia", because a program that links cu needs CUDA 12's headers to build, and does
// not start without a driver and a device. With the toolkit's targets/x86_64-linux in $T:
//
//	CGO_CFLAGS="-I$T/include -Wno-deprecated-declarations" CGO_LDFLAGS=-L$T/lib/stubs go build -tags gorgonia
package gorgonia
