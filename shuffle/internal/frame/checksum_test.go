package frame_test

import (
	"slices"
	"testing"

	"github.com/cleave-go/cleave/shuffle/internal/frame"
)

func TestTheChecksumDoesNotDependOnTheSpans(t *testing.T) {
	const want = 0x362b0f5fb153369a // from libxxhash 0.8
	body := make([]byte, 200_000)
	for i := range body {
		body[i] = byte(i % 251)
	}
	for _, span := range []int{1, 1000, 65_535, 65_536, 70_000, len(body)} {
		if got := frame.Sum([]byte("header"), slices.Collect(slices.Chunk(body, span))...); got != want {
			t.Errorf("in spans of %d it is %#x", span, got)
		}
	}
}
