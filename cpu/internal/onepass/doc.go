// Package onepass moves routed rows straight into their partitions' open pieces, within a memory budget.
//
// A [Stream] takes a batch apart into flat columns, and gives those to a filler a window of rows at a time. The filler
// finds each row's place once, opening, growing and closing pieces as it goes. Its lanes then take the columns to those
// places, on other threads if there are any, while the next window is routed and placed. Only placing decides what is
// in a piece, so pieces are the same for any window, thread count and instruction set.
//
// On Zen 1, these designs are no faster: placing and moving in one loop, storing directly with prefetches instead of
// through chunks, sorting a window and gathering it, prefetching the chunks, and narrower counters.
package onepass
