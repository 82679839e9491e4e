package cpu

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

// states is the room for the running hashes of a block.
type states[State any] struct {
	seeds  [blockRows]State
	hashes [2][blockRows]State // a key reads one and writes the other
}

// A folder takes a block through its keys, one at a time. Nulls are hashed like values and put right afterwards, which
// keeps the kernels free of branches.
type folder[State any] struct {
	kernel.Hash[State]
	*termRouter
	*states[State]
	seed State
	null func(seed State) State
	// combine is set if the keys are hashed apart. It mixes the hashes of key k into those of the keys before.
	combine func(hashes, before []State, k int)
	// packed, if it is set, hashes int64s as [routing.AsPackedInteger].
	packed func(hashes, seeds []State, words []uint64)
}

func newFolder[State any](r *termRouter, f kernel.Hash[State], room *states[State], seed State) *folder[State] {
	null := []byte(r.term.NullBytes)
	folder := &folder[State]{Hash: f, termRouter: r, states: room, seed: seed}
	folder.null = func(seed State) State { return f.Of(null, seed) }
	if r.term.Fold == routing.ChainValues {
		folder.null = func(seed State) State { return seed }
	}
	if first := r.keys[0]; f.Streams && first.Encoding.Prefix != "" { // it is hashed once, not for each row
		key := *first.Key
		seed, key.Encoding.Prefix = f.Of([]byte(key.Encoding.Prefix), seed), ""
		first.Key = &key
		r.keys = append([]keyColumn{first}, r.keys[1:]...) // a copy, since the other workers have the same list
	}
	fill(room.seeds[:min(r.rows, blockRows)], seed)
	return folder
}

// A finisher makes running hashes what [routing.Term.HashAndBucket] gives, and may overwrite them.
type finisher[State any] func(*termRouter, []State) []uint32

// router returns the router that ends by reducing each block's hashes.
func (f *folder[State]) router(reduce func(ids []uint32, hashes []State), finish finisher[State]) router {
	use := f.onHashes()
	return func(ids []uint32, from int) (err error) {
		before := f.seeds[:len(ids)]
		for k := range f.keys {
			hashes := f.hashes[k%2][:len(ids)]
			if f.keys[k].Type.Nested() {
				err = f.addNested(hashes, before, &f.keys[k], from)
			} else {
				err = f.add(hashes, before, k, from)
			}
			if err != nil {
				return err
			}
			before = hashes
		}
		reduce(ids, before)
		if f.term.NullPartition {
			kernel.Fill(f.kernels, ids, f.room.key.block.nulls, uint32(f.term.Buckets))
		}
		if use != nil {
			use(ids, finish(f.termRouter, before), from)
		}
		return nil
	}
}

func (f *folder[State]) add(hashes, before []State, k, from int) error {
	b, err := f.keys[k].load(f.kernels, &f.room.key, from, len(hashes))
	if err != nil {
		return err
	}
	seeds := before
	if f.combine != nil {
		seeds = f.seeds[:len(hashes)]
	}
	f.hash(hashes, seeds, b)
	switch {
	case b.nulls == nil, f.term.NullPartition && f.term.Hot == nil && f.kept == nil:
	case k == 0 || f.combine != nil:
		kernel.Fill(f.kernels, hashes, b.nulls, f.null(f.seed))
	default:
		b.eachNull(func(row int) { hashes[row] = f.null(seeds[row]) })
	}
	if f.combine != nil {
		f.combine(hashes, before, k)
	}
	return nil
}

// onHashes returns what is done with a block's hashes once they have given it ids, or nil for nothing.
func (r *termRouter) onHashes() func(ids, hashes []uint32, from int) {
	switch lookup := r.term.Lookup(); {
	case r.kept != nil:
		return func(_, hashes []uint32, from int) { copy(r.kept[from:], hashes) }
	case lookup == nil:
		return nil
	case r.term.Hot.Replicates:
		return func(ids, hashes []uint32, _ int) { kernel.Mark(ids, hashes, lookup) }
	default:
		return func(ids, hashes []uint32, from int) {
			r.kernels.Deal(ids, hashes, lookup, r.term.Position+uint64(from))
		}
	}
}

func (r *termRouter) byHash() router {
	switch term, kernels := r.term, r.kernels; {
	case term.Function == routing.FNV1a:
		f := newFolder(r, kernels.FNV1a(), roomFor(&r.room.wide), kernel.FNVBasis)
		reduce := func(ids []uint32, hashes []uint64) { kernels.Modulo64(ids, hashes, uint32(term.Buckets)) }
		return f.router(reduce, (*termRouter).finishWide)
	case term.Function == routing.Murmur3 && term.Fold == routing.Join && len(r.keys) > 1:
		return r.byJoinedMurmur3()
	default:
		return r.narrowFolder().router(r.reduction(), (*termRouter).finishNarrow)
	}
}

func (r *termRouter) finishWide(wide []uint64) []uint32 {
	hashes := r.room.narrow.hashes[0][:len(wide)]
	for i, hash := range wide {
		hashes[i] = uint32(hash)
	}
	return hashes
}

func (r *termRouter) finishJoined(streams []kernel.MurmurStream) []uint32 {
	hashes := r.room.narrow.hashes[0][:len(streams)]
	for i := range streams {
		hashes[i] = streams[i].Sum()
	}
	return hashes
}

// finishNarrow makes the last inversion of a CRC. The other running hashes of 32 bits need nothing.
func (r *termRouter) finishNarrow(hashes []uint32) []uint32 {
	if r.term.Function == routing.CRC32 {
		for i, hash := range hashes {
			hashes[i] = ^hash
		}
	}
	return hashes
}

var narrowFunctions = [...]func(*kernel.Set) kernel.Hash[uint32]{
	routing.Murmur3:      (*kernel.Set).Murmur3,
	routing.SparkMurmur3: (*kernel.Set).Spark,
	routing.Murmur2:      (*kernel.Set).Murmur2,
	routing.CRC32:        (*kernel.Set).CRC32,
	routing.RowIDBits:    (*kernel.Set).RowIDBits,
}

// narrowFolder is for the rules whose running hash has 32 bits.
func (r *termRouter) narrowFolder() *folder[uint32] {
	term, seed := r.term, r.term.Seed
	if term.Function == routing.CRC32 {
		seed = ^seed
	}
	f := newFolder(r, narrowFunctions[term.Function](r.kernels), &r.room.narrow, seed)
	if term.Function == routing.Murmur3 {
		f.packed = r.kernels.Murmur3Packed
	}
	switch term.Fold {
	case routing.Chain:
		f.null = func(seed uint32) uint32 { return f.Of(nil, seed^routing.NullSalt) }
	case routing.Combine, routing.CombineWithSeed:
		f.null = func(uint32) uint32 { return math.MaxUint32 }
		f.combine = func(hashes, before []uint32, k int) {
			if k > 0 || term.Fold == routing.CombineWithSeed {
				r.kernels.Combine(hashes, before, hashes)
			}
		}
	}
	return f
}

func (r *termRouter) byJoinedMurmur3() router {
	f := newFolder(r, r.kernels.JoinedMurmur3(), roomFor(&r.room.joined), kernel.NewMurmurStream(r.term.Seed))
	f.packed = func(streams, seeds []kernel.MurmurStream, words []uint64) {
		for i, word := range words {
			streams[i] = seeds[i].Packed(word)
		}
	}
	reduce := r.reduction()
	sumAndReduce := func(ids []uint32, streams []kernel.MurmurStream) { reduce(ids, r.finishJoined(streams)) }
	return f.router(sumAndReduce, (*termRouter).finishJoined)
}

func (r *termRouter) reduction() func(ids, hashes []uint32) {
	n := uint32(r.term.Buckets)
	modulus := kernel.NewModulus(n)
	switch r.term.Reduction {
	case routing.Scale:
		return func(ids, hashes []uint32) { r.kernels.Scale(ids, hashes, n) }
	case routing.SignedModulo:
		modulus = modulus.Signed()
	case routing.MaskedModulo:
		modulus.Keep = math.MaxInt32
	}
	if r.term.Function == routing.CRC32 {
		modulus.Flip = math.MaxUint32 // the CRC's last inversion
	}
	return func(ids, hashes []uint32) { r.kernels.Modulo(ids, hashes, modulus) }
}

// errReference stands for a [reshape.ReferenceError] until the row is known.
var errReference = errors.New("bad reference")

// addNested chains a struct or a list into each row's hash, one value at a time.
func (f *folder[State]) addNested(hashes, before []State, k *keyColumn, from int) error {
	for i := range hashes {
		hashes[i] = before[i]
		switch err := f.addItem(&hashes[i], k, from+i); {
		case errors.Is(err, errReference):
			return reshape.ReferenceError(k.column, from+i)
		case err != nil:
			return k.blame(from+i, err)
		}
	}
	return nil
}

func (f *folder[State]) addItem(hash *State, k *keyColumn, row int) error {
	if !k.Type.Nested() {
		return f.addValue(hash, k, row)
	}
	row = k.locate(row)
	switch {
	case row == badRow:
		return errReference
	case row == nullRow || k.isNull(row):
		*hash = f.null(*hash)
		return nil
	case k.Type.Class == scalar.List:
		return f.addList(hash, k, row)
	}
	for i := range k.children {
		if err := f.addItem(hash, &k.children[i], row); err != nil {
			return err
		}
	}
	return nil
}

func (f *folder[State]) addList(hash *State, k *keyColumn, row int) error {
	start, end, ok := k.extent(row, k.items)
	if !ok {
		return errReference
	}
	if f.term.Fold == routing.Chain {
		f.room.encoded = binary.LittleEndian.AppendUint64(f.room.encoded[:0], uint64(end-start))
		*hash = f.Of(f.room.encoded, *hash)
	}
	for element := start; element < end; element++ {
		if err := f.addItem(hash, &k.children[0], element); err != nil {
			return err
		}
	}
	return nil
}

func (f *folder[State]) addValue(hash *State, k *keyColumn, row int) error {
	stored, ok := k.value(row)
	if !ok {
		return errReference
	}
	if err := k.Check(stored); err != nil {
		return err
	}
	switch {
	case stored == nil:
		*hash = f.null(*hash)
	case k.Encoding.Form == routing.AsStored:
		*hash = f.Of(stored, *hash)
	default:
		f.room.encoded = k.Append(f.room.encoded[:0], stored)
		*hash = f.Of(f.room.encoded, *hash)
	}
	return nil
}
