// Package shuffle partitions streams of batches.
//
// A [Stage] takes batches of any size, on the host or on a device, and hands each partition's rows to a [Sink] in
// right-sized pieces, within a memory budget. Pieces travel as frames to the [Collector] of the rank that owns them.
//
// A [Layout] says how a stream is partitioned already, so that a stage can
// let it pass. A [Sampler] chooses the boundaries of a range scheme from the data, on one worker or on many.
package shuffle
