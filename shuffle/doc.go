// Package shuffle partitions streams of batches.
//
// A [Sampler] chooses the boundaries of a range scheme from the data, on one worker or on many.
package shuffle
