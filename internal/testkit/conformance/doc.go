// Package conformance is one test suite for every way of partitioning: each CPU path on one thread and on several,
// the GPU with host and with resident data, and the Arrow v17 adapter. All must give the same bytes, and leak nothing.
//
// Results, and most inputs, lie against unreadable pages in poisoned memory. CLEAVE_TEST_PATH names a CPU path that
// must be among the subjects, and leaves out the other vector path. CLEAVE_TEST_DEVICE does likewise for the GPU.
package conformance
