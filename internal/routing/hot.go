package routing

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/cleave-go/cleave/internal/mem"
)

// MaxHotKeys keeps a [Lookup], whose cells grow with the square of its keys, within a few MiB.
const MaxHotKeys = 4096

// A HotKey gives the rows that have a hash other buckets than its own.
//
// Keys are never compared. Another key with the same 32 bits is treated alike on both sides of a join, and so still meets
// its equals.
type HotKey struct {
	Hash    uint32   // the low bits of [Term.Hash]
	Buckets []uint32 // ascending
}

// Hot is the hot keys of a ByHash term.
//
// If they are spread, each of their rows is dealt to one of its key's buckets: see [Lookup.Deal]. If they are replicated
// it goes to all, which no one id can say. A backend then routes it to a mark, from the term's Partitions up, and
// [Term.Marked] has the ids for which that stands.
type Hot struct {
	Keys       []HotKey // in the order of their hashes
	Replicates bool
	Table      *Table // with the lookup that the backends run; nil if there are no keys

	marked [][]uint32 // by mark
}

// WithHot returns a ByHash term that has no owners with some hot keys, whose hashes differ. It takes over the list.
func (t *Term) WithHot(keys []HotKey, replicates bool) *Term {
	slices.SortFunc(keys, func(a, b HotKey) int { return cmp.Compare(a.Hash, b.Hash) })
	hot, routed := &Hot{Keys: keys, Replicates: replicates}, slices.Clone(keys)
	for i, key := range keys {
		if replicates && len(key.Buckets) > 1 {
			routed[i].Buckets = []uint32{uint32(t.Partitions + len(hot.marked))}
			hot.marked = append(hot.marked, key.Buckets)
		}
	}
	if len(keys) > 0 {
		hot.Table = newLookup(routed).table()
	}
	with := *t
	with.Hot = hot
	return &with
}

// withOwners is for [Term.WithOwners]. It adds an owner for each mark, which follows the new ids as it did the old.
func (h *Hot) withOwners(owners []uint32, partitions int) (*Hot, []uint32) {
	mapped, extended := *h, slices.Clip(owners)
	mapped.marked = make([][]uint32, len(h.marked))
	for mark, ids := range h.marked {
		var owned []uint32
		for _, id := range ids {
			owned = append(owned, owners[id])
		}
		slices.Sort(owned)
		mapped.marked[mark], extended = slices.Compact(owned), append(extended, uint32(partitions+mark))
	}
	return &mapped, extended
}

// Bare returns a ByHash term with neither hot keys nor owners, whose ids are its buckets.
func (t *Term) Bare() *Term {
	bare := *t
	bare.Hot, bare.Table, bare.labels, bare.Partitions = nil, nil, nil, t.Buckets
	if t.NullPartition {
		bare.Partitions++
	}
	return &bare
}

// Lookup returns the table of the term's hot keys, or nil if it has none.
func (t *Term) Lookup() *Lookup {
	if t.Hot == nil || t.Hot.Table == nil {
		return nil
	}
	return t.Hot.Table.Lookup
}

// Marked returns the ids for which a mark stands.
func (t *Term) Marked(mark uint32) []uint32 { return t.Hot.marked[int(mark)-t.Partitions] }

// Spreads reports whether the plan deals the rows of each hot key out among its partitions.
func (p *Plan) Spreads() bool { return p.HasHot() && !p.Replicates() }

// Replicates reports whether the plan sends the rows of each hot key to all its partitions.
func (p *Plan) Replicates() bool { return p.HasHot() && p.Terms[0].Hot.Replicates }

// HasHot reports whether the plan does either, however few its hot keys. It then has one term.
func (p *Plan) HasHot() bool { return p.Terms[0].Hot != nil }

// OnlyID is [Plan.EveryID] for a key that must have just one.
func (p *Plan) OnlyID(values ...any) (uint32, error) {
	switch ids, err := p.EveryID(values...); {
	case err != nil:
		return 0, err
	case len(ids) > 1:
		return 0, fmt.Errorf("%w: it is hot, and has %d partitions; LocateAll gives them", ErrValue, len(ids))
	default:
		return ids[0], nil
	}
}

// EveryID returns the ids that the rows of one key can get under a plan that has hot keys, ascending.
func (p *Plan) EveryID(values ...any) ([]uint32, error) {
	if err := p.CheckCount(values); err != nil {
		return nil, err
	}
	t := p.Terms[0]
	hash, bucket, err := t.HashAndBucket(values...)
	if err != nil {
		return nil, err
	}
	ids := []uint32{bucket}
	if i, found := slices.BinarySearchFunc(t.Hot.Keys, hash, func(k HotKey, h uint32) int { return cmp.Compare(k.Hash, h) }); found {
		ids = slices.Clone(t.Hot.Keys[i].Buckets)
	}
	if owners := t.Owners(); owners != nil {
		for i, bucket := range ids {
			ids[i] = owners[bucket]
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// A Lookup finds a hot key with one probe: the top bits of hash * Multiplier, less Shift, give each its own cell.
type Lookup struct {
	Cells             []Cell
	Lists             []uint32 // for each key, its count of buckets and then those
	Multiplier, Shift uint32
}

// A Cell has a key's hash, and where its own list starts. An empty one has a hash that leads elsewhere, and the first list.
type Cell struct{ Hash, List uint32 }

// DrawStep is what each row of a stream adds to the last one's draw. Its high half is the golden ratio's fraction, by
// which rows that follow each other, or recur with any period, cover the range evenly. Its low half is that of the root
// of 2, which does the same for streams that start 2^32 rows apart.
const DrawStep = 0x9E3779B9_6A09E667

// Deal returns the bucket of the row at a position in its stream, given its hash and the bucket of that.
func (l *Lookup) Deal(hash, bucket uint32, position uint64) uint32 {
	cell := &l.Cells[l.indexOf(hash)]
	if cell.Hash != hash {
		return bucket
	}
	pick, _ := bits.Mul64(position*DrawStep, uint64(l.Lists[cell.List]))
	return l.Lists[cell.List+1+uint32(pick)]
}

func (l *Lookup) indexOf(hash uint32) uint32 { return hash * l.Multiplier >> l.Shift }

func newLookup(keys []HotKey) *Lookup {
	l := separate(keys)
	l.Cells = make([]Cell, 1<<(32-l.Shift))
	l.Cells[0].Hash = 1 << 31 // an odd multiplier leaves it as it is, and leaves 0 for the other cells
	for _, key := range keys {
		l.Cells[l.indexOf(key.Hash)] = Cell{key.Hash, uint32(len(l.Lists))}
		l.Lists = append(append(l.Lists, uint32(len(key.Buckets))), key.Buckets...)
	}
	return l
}

// separate draws multipliers until one gives each key its own cell. It starts with so few cells that it expects about
// six pairs of keys to share one, and doubles them whenever it has long been out of luck.
func separate(keys []HotKey) *Lookup {
	const keyPairsPerCell, tries = 6, 2000
	random := rand.NewPCG(0, 0)
	for width := bits.Len(uint(max(len(keys), len(keys)*len(keys)/2/keyPairsPerCell))); ; width++ {
		l, takenBy := &Lookup{Shift: uint32(32 - width)}, make([]uint16, 1<<width)
		for try := uint16(1); try <= tries; try++ {
			l.Multiplier = uint32(random.Uint64()) | 1
			collides := func(key HotKey) bool {
				cell := &takenBy[l.indexOf(key.Hash)]
				taken := *cell == try
				*cell = try
				return taken
			}
			if !slices.ContainsFunc(keys, collides) {
				return l
			}
		}
	}
}

func (l *Lookup) table() *Table {
	digest := sha256.New()
	digest.Write([]byte("lookup"))
	for _, part := range []any{l.Multiplier, l.Shift, l.Lists} {
		_ = binary.Write(digest, binary.LittleEndian, part) // fixed-size values, to a writer that never fails
	}
	digest.Write(mem.View[byte](l.Cells))
	return &Table{Lookup: l, Digest: [sha256.Size]byte(digest.Sum(nil))}
}
