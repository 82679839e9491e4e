// Package tally records which frames have reached one rank, and so which attempt of each sender counts: the first
// that has come whole.
package tally

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/shuffle/internal/frame"
)

// ErrMismatch marks a sender that contradicts the receiver, or itself.
var ErrMismatch = errors.New("a sender does not fit the shuffle")

// A Tally is not safe for concurrent use, but once it is complete [Tally.Counts] may be called at any time.
type Tally struct {
	senders  int
	attempts map[attemptID]*attempt
	latest   map[uint64]*attempt // of each sender
	tuples   map[uint64]uint64   // of each label that is a hash
	winners  map[uint64]*attempt
}

type attemptID struct {
	sender  uint64
	attempt uint64
}

// An attempt is what has come of one run of a sender's stream.
type attempt struct {
	id      uint64
	numbers map[uint64]uint64 // a bit for each piece, 64 to an entry
	pieces  uint64
	beyond  uint64 // the highest number, plus one
	rows    int64
	counts  uint64 // sums up the rows of each partition, however they were cut into pieces
	ended   bool
	total   uint64 // the pieces that were sent, if it has ended
}

// New returns an empty tally.
func New(senders int) *Tally {
	return &Tally{
		senders:  senders,
		attempts: map[attemptID]*attempt{}, latest: map[uint64]*attempt{}, winners: map[uint64]*attempt{},
		tuples: map[uint64]uint64{},
	}
}

// Complete reports whether every sender has an attempt that has come whole.
func (t *Tally) Complete() bool { return len(t.winners) == t.senders }

// Wants reports whether a frame is a piece that is new, and may yet count.
func (t *Tally) Wants(h *frame.Head) bool {
	a := t.attempts[attemptID{h.Sender, h.Attempt}]
	return h.Kind != frame.End && t.winners[h.Sender] == nil && (a == nil || !a.has(h.Number))
}

// Counts reports whether a piece that was wanted has not lost to another attempt.
func (t *Tally) Counts(h *frame.Head) bool {
	winner := t.winners[h.Sender]
	return winner == nil || winner.id == h.Attempt
}

// Totals returns the rows and the pieces of the attempts that have come whole.
func (t *Tally) Totals() (rows, pieces int64) {
	for _, a := range t.winners {
		rows, pieces = rows+a.rows, pieces+int64(a.pieces)
	}
	return rows, pieces
}

// Note records a frame, wanted or not, of a sender in range.
func (t *Tally) Note(h *frame.Head) error {
	if h.Tuple != 0 {
		if cmp.Or(t.tuples[h.Label], h.Tuple) != h.Tuple {
			return fmt.Errorf("%w: sender %d has other values than another for label %d", routing.ErrCollision, h.Sender, h.Label)
		}
		t.tuples[h.Label] = h.Tuple
	}
	id := attemptID{h.Sender, h.Attempt}
	a := t.attempts[id]
	if a == nil {
		a = &attempt{id: h.Attempt, numbers: map[uint64]uint64{}}
		t.attempts[id], t.latest[h.Sender] = a, a
	}
	if !a.add(h) {
		return fmt.Errorf("%w: the pieces of sender %d contradict its end", ErrMismatch, h.Sender)
	}
	if !a.ended || a.pieces < a.total {
		return nil
	}
	winner := t.winners[h.Sender]
	if winner == nil {
		t.winners[h.Sender] = a
	} else if winner.counts != a.counts { // other ranks may have settled on a, and the job's rows would be of both
		return fmt.Errorf("%w: two attempts of sender %d ended, but with other rows: %d and %d for this rank",
			ErrMismatch, h.Sender, winner.rows, a.rows)
	}
	return nil
}

func (a *attempt) has(number uint64) bool { return a.numbers[number/64]>>(number%64)&1 != 0 }

// add reports whether the frame agrees with those before it.
func (a *attempt) add(h *frame.Head) bool {
	switch {
	case h.Kind == frame.End && a.ended:
		return a.total == h.Number
	case h.Kind == frame.End:
		a.ended, a.total = true, h.Number
	case !a.has(h.Number):
		a.numbers[h.Number/64] |= 1 << (h.Number % 64)
		a.pieces++
		a.beyond = max(a.beyond, h.Number+1)
		a.rows += int64(h.Rows)
		a.counts += h.Rows * xxh3.HashSeed(nil, h.Label)
	}
	return !a.ended || a.beyond <= a.total
}

// Missing says what the first few senders that are not whole still owe.
func (t *Tally) Missing() string {
	const mostNamed = 4
	var owed []string
	for sender := uint64(0); int(sender) < t.senders && len(owed) < mostNamed; sender++ {
		if t.winners[sender] == nil {
			owed = append(owed, fmt.Sprintf("sender %d %s", sender, t.latest[sender].owes()))
		}
	}
	if more := t.senders - len(t.winners) - len(owed); more > 0 {
		owed = append(owed, fmt.Sprintf("%d more are not whole", more))
	}
	return strings.Join(owed, "; ")
}

func (a *attempt) owes() string {
	switch {
	case a == nil:
		return "has sent nothing"
	case !a.ended:
		return "has not ended"
	default:
		return fmt.Sprintf("has ended, but %d of its %d pieces are missing, from piece %d", a.total-a.pieces, a.total, a.firstGap())
	}
}

func (a *attempt) firstGap() uint64 {
	for entry := uint64(0); ; entry++ {
		if absent := ^a.numbers[entry]; absent != 0 {
			return 64*entry + uint64(bits.TrailingZeros64(absent))
		}
	}
}
