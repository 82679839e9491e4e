package frame

import (
	"fmt"
	"sync"

	"github.com/zeebo/xxh3"
)

// blockSize is a stored format. A body is summed in blocks, since XXH3 is twice as fast in one call as on a stream.
const blockSize = 64 << 10

var blocks = sync.Pool{New: func() any { return new([blockSize]byte) }}

// Sum returns the checksum of a packed header and of a body that lies in some spans. It is the XXH3 of the header, and
// then that of each block of the body, seeded with the one before.
func Sum(header []byte, body ...[]byte) uint64 {
	sum := xxh3.Hash(header)
	joint := blocks.Get().(*[blockSize]byte) // for one that straddles spans
	defer blocks.Put(joint)
	joined := 0
	for _, span := range body {
		for len(span) > 0 {
			if joined == 0 && len(span) >= blockSize {
				sum, span = xxh3.HashSeed(span[:blockSize], sum), span[blockSize:]
				continue
			}
			n := copy(joint[joined:], span)
			joined, span = joined+n, span[n:]
			if joined == blockSize {
				sum, joined = xxh3.HashSeed(joint[:], sum), 0
			}
		}
	}
	if joined > 0 {
		sum = xxh3.HashSeed(joint[:joined], sum)
	}
	return sum
}

// Check reports an error unless the head has the checksum of a packed header and a body.
func (h *Head) Check(header, body []byte) error {
	if h.Kind == DevicePiece {
		body = nil
	}
	return h.compare(Sum(header, body))
}

// withBlock takes one step of [Sum], for a reader that has the body a block at a time.
func (h *Head) withBlock(sum uint64, block []byte) uint64 {
	if h.Kind == DevicePiece {
		return sum
	}
	return xxh3.HashSeed(block, sum)
}

func (h *Head) compare(sum uint64) error {
	if sum != h.Checksum {
		return fmt.Errorf("%w: piece %d of sender %d is damaged", ErrInvalid, h.Number, h.Sender)
	}
	return nil
}
