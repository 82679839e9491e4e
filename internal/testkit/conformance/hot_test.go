package conformance

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/scheme/placement"
)

// A hotTrial has a scheme with hot keys, and what is known of each row from the plain hash and the list of those alone.
type hotTrial struct {
	record arrow.RecordBatch
	spread scheme.Spread
	homes  [][]int // for each row, the partitions that it may be in
}

// newHotTrial makes the keys of so many random rows hot. It reports whether every row has a place.
func newHotTrial(t *testing.T, g arrowgen.Generator, record arrow.RecordBatch, h scheme.Hash, keys int) (tr hotTrial, ok bool) {
	plain, rows := must(h.Bind(record.Schema()))(t), int(record.NumRows())
	tr = hotTrial{record: record, spread: scheme.Spread{Hash: h}}
	hot, hashes := map[uint32][]int{}, make([]uint32, rows)
	for row := range rows {
		key := reference.Key(record, plain.Columns(), row)
		id, err := plain.Route(key...)
		if err != nil {
			return tr, false
		}
		hashes[row], tr.homes = must(plain.Hash(key...))(t), append(tr.homes, []int{int(id)})
	}
	for range keys {
		if hash := hashes[g.IntN(rows)]; hot[hash] == nil {
			hot[hash] = g.Perm(h.Partitions)[:1+g.IntN(min(h.Partitions, 5))]
			tr.spread.Hot = append(tr.spread.Hot, scheme.HotKey{Hash: hash, Partitions: hot[hash]})
		}
	}
	for row, hash := range hashes {
		if hot[hash] != nil {
			tr.homes[row] = hot[hash]
		}
	}
	return tr, true
}

// hotTrialsOfKeys has some key types of every system, alone and in pairs.
func hotTrialsOfKeys(t *testing.T) (trials []hotTrial) {
	common := []arrow.DataType{int64s, utf8, codedAs(int8s, utf8)} // which have code of their own
	for _, system := range append(scheme.Systems(), "") {
		types := typesThatBind(like(system, 1))
		for i := range scaled(12) {
			g := generator(t, 6000+len(trials)+i)
			keys := []arrow.DataType{arrowgen.Pick(g, types...), arrowgen.Pick(g, types...)}
			if i < len(common) && (system != scheme.CuDFLegacy || common[i].ID() != arrow.DICTIONARY) {
				keys[0] = common[i]
			}
			if i%4 != 3 || system == scheme.Iceberg || system == scheme.Kafka {
				keys = keys[:1]
			}
			record := randomRecord(t, g, arrowgen.Pick(g, 100, 100, 300, 1100), keys...)
			h := scheme.Hash{Keys: sequence(len(keys), record.ColumnName), Like: system, Partitions: arrowgen.Pick(g, 1, 7, 256, 1025)}
			if tr, ok := newHotTrial(t, g, record, h, arrowgen.Pick(g, 1, 5, 40)); ok {
				trials = append(trials, tr)
			}
		}
	}
	return trials
}

// skipDetours leaves out the subjects that only take a batch to another subject and back.
func (s *subject) skipDetours() {
	if s.v17 || s.options.Backend == cleave.GPU {
		s.Skip("the way to a backend has no part in a rule")
	}
}

func TestOnlyHotKeysAreSpread(t *testing.T) {
	trials := hotTrialsOfKeys(t)
	forEach(t, func(s *subject) {
		s.skipDetours()
		for i, tr := range trials {
			first := uint64(i) * 0x123456789ABCDEF
			ids := s.route(tr.spread, tr.record, cleave.StartingAt(first))
			for row, id := range ids {
				if !slices.Contains(tr.homes[row], int(id)) {
					s.Fatalf("%+v, %s: row %d is in %d, not in one of %v", tr.spread, tr.record.Schema(), row, id, tr.homes[row])
				}
			}
			s.check(reference.CheckIDs(must(tr.spread.Bind(tr.record.Schema()))(s), first, tr.record, ids, nil, 1))
		}
	})
}

func (tr hotTrial) replicate(t *testing.T) scheme.Replicate {
	return must(tr.spread.Counterpart(scheme.InnerJoin))(t)
}

// wantReplicas checks that each partition has the rows that may be in it, once each and in order. It releases the parts.
func (s *subject) wantReplicas(known answers, trial any, record arrow.RecordBatch, homes [][]int, parts *batch.Parts) {
	s.Helper()
	defer parts.Release()
	moved := must(parts.Batch.Record())(s)
	defer moved.Release()
	if s.agrees(known, trial, moved, parts.Offsets) {
		return
	}
	origins := make([][]int, parts.Len())
	for row, ids := range homes {
		for _, id := range ids {
			origins[id] = append(origins[id], row)
		}
	}
	for id, rows := range origins {
		if parts.Rows(id) != len(rows) {
			s.Fatalf("trial %v, %s: partition %d has %d rows, not %d", trial, record.Schema(), id, parts.Rows(id), len(rows))
		}
	}
	s.check(reference.CheckRows(record, slices.Concat(origins...), moved))
	s.remember(known, trial, moved, parts.Offsets)
}

func TestHotKeysAreReplicated(t *testing.T) {
	trials := slices.DeleteFunc(hotTrialsOfKeys(t), func(tr hotTrial) bool { return tr.spread.Hash.Partitions != 7 })
	add := func(rows, hotKeys int, payload ...arrow.DataType) {
		g := generator(t, 7000+len(trials))
		columns := []arrow.ArrayData{integers(rows, func(i int) int64 { return int64(i) }).Column(0).Data()}
		for _, column := range randomRecord(t, g, rows, payload...).Columns() {
			columns = append(columns, column.Data())
		}
		record := recordOf(columns...)
		t.Cleanup(func() { mem.ReleaseAll(record.Columns()); record.Release() })
		tr, _ := newHotTrial(t, g, record, hashInto(arrowgen.Pick(g, 7, 7, 2000)), hotKeys)
		trials = append(trials, tr)
	}
	for _, payload := range thinned(slices.Concat(arrowgen.FlatTypes, arrowgen.OtherTypes)) {
		add(150, 2, payload)
		add(30, 10, payload) // copies are made in another way if they are many
	}
	add(0, 0, utf8)
	add(1, 1, utf8)
	add(scaled(35_000), 400, int64s, utf8, arrow.FixedWidthTypes.Boolean) // enough to be shared among threads
	known := answers{}
	forEach(t, func(s *subject) {
		s.skipDetours()
		for i, tr := range trials {
			s.wantReplicas(known, i, tr.record, tr.homes, must(s.tryPartition(tr.replicate(t), tr.record))(s))
		}
	})
}

func TestHotKeysArePackedAndMapped(t *testing.T) {
	g := arrowgen.New(1)
	tr, _ := newHotTrial(t, g, randomRecord(t, g, 500, int8s, utf8), hashOfFirst(8), 5)
	tr.spread.Hot[0].Partitions = []int{0, 1, 3, 6}
	mapping := must(placement.New([]placement.Worker{10, 10, 20, 10, 20, 30, 30, 30}))(t)
	owners, plan := mapping.Outputs(), must(tr.spread.Bind(tr.record.Schema()))(t)
	homes := sequence(len(tr.homes), func(row int) (ids []int) {
		for _, label := range must(plan.LocateAll(reference.Key(tr.record, plan.Columns(), row)...))(t) {
			if id := int(owners[label]); !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
		return ids
	})
	known := answers{}
	forEachPacker(t, func(s *subject) {
		s.checkPartitionPacked(tr.spread, tr.record, 3)
		s.checkPartitionPacked(tr.replicate(t), tr.record, 3)
		s.wantReplicas(known, 0, tr.record, homes, must(s.tryPartition(scheme.Mapped{Scheme: tr.replicate(t), Mapping: mapping}, tr.record))(s))
		ids := s.route(tr.spread, tr.record)
		s.wantIDs(scheme.Mapped{Scheme: tr.spread, Mapping: mapping}, tr.record, sequence(len(ids), func(row int) uint32 { return owners[ids[row]] })...)
	})
}

// everywhere sends the rows whose int64 keys are below a count to each of so many partitions.
func everywhere(t *testing.T, keys, partitions int) scheme.Replicate {
	r := scheme.Replicate{Hash: hashInto(partitions), Join: scheme.InnerJoin}
	plan := must(r.Hash.Bind(integers(0, nil).Schema()))(t)
	r.Hot = sequence(keys, func(key int) scheme.HotKey {
		return scheme.HotKey{Hash: must(plan.Hash(key))(t), Partitions: sequence(partitions, func(i int) int { return i })}
	})
	return r
}

func TestWhatReplicationRefuses(t *testing.T) {
	keys := fromJSON(t, int64s, `[0, 0, 0]`)
	const long = 1 << 20
	heavy := array.NewData(utf8, 3, []*memory.Buffer{nil, bufferOf[int32](0, 0, long, long), bufferOf(make([]uint8, long)...)}, nil, 0, 0)
	forEachPacker(t, func(s *subject) {
		if _, err := s.tryRoute(everywhere(t, 1, 4), recordOf(keys)); !errors.Is(err, scheme.ErrInvalid) {
			s.Errorf("routing gives %v", err)
		}
		s.wantFault(errorOf(s.tryPartition(everywhere(t, 1, 2048), recordOf(keys, heavy))), batch.ErrOverflow, "k1", batch.NoRow)
		for _, b := range brokenArrays(t) { // the row is the batch's own, not a copy's
			_, err := s.tryPartition(everywhere(t, 1, 4), recordOf(keys, b.data))
			s.wantFault(err, batch.ErrMalformed, strings.Replace(b.column, "k0", "k1", 1), b.row)
		}
	})
}

func TestCostsDoNotGrowWithTheHotKeys(t *testing.T) {
	e := openCounted(t)
	record := recordOf(integers(600, func(i int) int64 { return int64(i) }).Column(0).Data(), cycling(t, utf8, 600, `"a"`, "null"))
	b := must(e.Upload(t.Context(), record))(t)
	defer b.Release()
	costBy := func(s scheme.Scheme) cost {
		p := must(e.New(s, b.Schema))(t)
		defer p.Close()
		return costOf(t, func() (*batch.Parts, error) { return p.PartitionBatch(t.Context(), b) })
	}
	one, many := everywhere(t, 1, 4), everywhere(t, 500, 4)
	if plain, spread := costBy(many.Hash), costBy(scheme.Spread{Hash: many.Hash, Hot: many.Hot}); plain != spread {
		t.Errorf("spreading costs %+v, and the plain hash %+v", spread, plain)
	}
	if a, b := costBy(one), costBy(many); a.waits != b.waits || b.launches > a.launches || b.allocations > 0 {
		t.Errorf("replicating one key costs %+v, and many %+v", a, b)
	}
}
