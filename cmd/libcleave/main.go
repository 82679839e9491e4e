// Libcleave is cleave as a C library. cleave.h is its interface, and `make libcleave` builds it.
package main

import "log"

// A shared library needs a main function, and never runs it.
func main() { log.Fatal("libcleave is a library: build it with -buildmode=c-shared") }
