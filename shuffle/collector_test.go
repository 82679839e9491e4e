package shuffle_test

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"golang.org/x/sync/errgroup"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
	"github.com/cleave-go/cleave/shuffle/internal/frame"
)

var spilling = shuffle.CollectorOptions{Budget: shuffle.MinBudget}

func wantError(t *testing.T, err, want error, says ...string) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("the error is %v, want %v", err, want)
	}
	for _, text := range says {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("%q does not say %q", err, text)
		}
	}
}

// wantNoRows checks that every way to read a collector fails.
func wantNoRows(t *testing.T, c *shuffle.Collector, want error, says ...string) {
	t.Helper()
	over, cancel := context.WithCancel(t.Context())
	cancel()
	wantError(t, c.Wait(over), want, says...)
	_, err := c.Labels()
	wantError(t, err, want, says...)
	_, err = c.Batch(t.Context(), 0)
	wantError(t, err, want, says...)
	for _, err = range c.Batches(t.Context(), 0) {
		wantError(t, err, want, says...)
	}
}

func TestEveryTypeIsCollectedInOrder(t *testing.T) {
	for seed, payload := range slices.Concat(arrowgen.FlatTypes, arrowgen.OtherTypes) {
		t.Run(payload.String(), func(t *testing.T) {
			g := arrowgen.New(uint64(seed))
			j := job{
				scheme:  arrowgen.Pick[scheme.Scheme](g, scheme.Hash{Keys: []string{"c0"}, Partitions: 7}, scheme.RoundRobin{Partitions: 3}),
				options: shuffle.Options{Engine: openEngine(t, cleave.CPU), Ranks: 1 + g.IntN(3), Target: arrowgen.Pick(g, 200, 3000)},
			}
			for range 1 + g.IntN(3) {
				j.inputs = append(j.inputs, []arrow.RecordBatch{g.Record(g.IntN(2), int64Type, payload), g.Record(g.IntN(900), int64Type, payload)})
			}
			var collectors []*shuffle.Collector
			for rank := range j.options.Ranks {
				collectors = append(collectors, j.collector(t, rank, arrowgen.Pick(g, spilling, shuffle.CollectorOptions{})))
			}
			var receivers errgroup.Group
			for sender := range j.inputs {
				for rank, stream := range j.send(t, sender) {
					receivers.Go(func() error { return collectors[rank].Receive(t.Context(), iotest.HalfReader(bytes.NewReader(stream))) })
				}
			}
			check(t, receivers.Wait())
			j.verify(t, collectors...)
		})
	}
}

func TestFramesComeInAnyOrderAndAgain(t *testing.T) {
	for _, options := range []shuffle.CollectorOptions{{}, spilling} {
		j := narrowJob(t, 3, 8000)
		var frames [][]byte
		for sender := range j.inputs {
			frames = append(frames, j.frames(t, sender)...)
		}
		pieces := int64(len(frames) - len(j.inputs))
		frames = slices.Concat(frames, frames)
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(frames), func(a, b int) { frames[a], frames[b] = frames[b], frames[a] })

		c := j.collector(t, 0, options)
		var receivers errgroup.Group
		for some := range slices.Chunk(frames, 20) {
			receivers.Go(func() error { return receive(t, c, some...) })
		}
		check(t, c.Wait(t.Context()))
		j.verify(t, c) // while repeats may still be coming
		check(t, receivers.Wait())
		j.verify(t, c)
		stats := c.Stats()
		if stats.Rows != 3*8000 || stats.Pieces != pieces || stats.Repeats != pieces || (stats.Spilled > 0) != (options == spilling) {
			t.Errorf("with %+v and %d pieces, the stats are %+v", options, pieces, stats)
		}
	}
}

func TestSlotsAreCollected(t *testing.T) {
	days := func(first int) []arrow.RecordBatch {
		return []arrow.RecordBatch{recordOf(fromJSON(t, arrow.FixedWidthTypes.Date32, `[-3, null, 5, -3, 4]`), ints(5, func(i int) int64 { return int64(first + i) }))}
	}
	j := job{scheme.Time{Key: "key", Period: scheme.Day}, shuffle.Options{Engine: openEngine(t, cleave.CPU), Ranks: 2}, [][]arrow.RecordBatch{days(0), days(5)}}
	collectors := []*shuffle.Collector{j.collector(t, 0, spilling), j.collector(t, 1, spilling)}
	for sender := range j.inputs {
		for rank, stream := range j.send(t, sender) {
			check(t, receive(t, collectors[rank], stream))
		}
	}
	j.verify(t, collectors...)
	for rank, want := range [][]scheme.Label{{4, scheme.NullLabel}, {-3, 5}} {
		if got := must(collectors[rank].Labels()); !slices.Equal(got, want) {
			t.Errorf("rank %d has %v, want %v", rank, got, want)
		}
	}
}

func TestPartitionsByValueAreNamed(t *testing.T) {
	cities := func(list string) []arrow.RecordBatch {
		return []arrow.RecordBatch{recordOf(fromJSON(t, arrow.BinaryTypes.String, list))}
	}
	inputs := [][]arrow.RecordBatch{cities(`["Oslo", null, "Oslo"]`), cities(`["Lima", "Oslo"]`)}
	j := job{must(scheme.ParseTerms("key")), shuffle.Options{Engine: openEngine(t, cleave.CPU), Ranks: 1}, inputs}
	c := j.collector(t, 0, spilling)
	check(t, receive(t, c, j.send(t, 0)[0], j.send(t, 1)[0]))
	rows := map[any]int{}
	for _, label := range must(c.Labels()) {
		b := must(c.Batch(t.Context(), label))
		rows[must(c.Tuple(t.Context(), label))[0]] = b.Rows
		b.Release()
	}
	if want := (map[any]int{"Oslo": 3, "Lima": 1, nil: 1}); !maps.Equal(rows, want) {
		t.Errorf("the partitions are %v, want %v", rows, want)
	}

	first, second := j.frames(t, 0)[0], j.frames(t, 1)[:2]
	collide := func(h *frame.Head) { h.Label = must(frame.Parse(first)).Label }
	c = j.collector(t, 0, spilling)
	wantError(t, receive(t, c, first, forged(second[0], collide), forged(second[1], collide)), scheme.ErrCollision)
}

func TestABatchHasOnlyMetadataThatAllItsRowsHad(t *testing.T) {
	tagged := func(tag string) []arrow.RecordBatch {
		r := narrow(10, ascending)
		return []arrow.RecordBatch{array.NewRecordBatchWithMetadata(r.Schema(), r.Columns(), 10, arrow.MetadataFrom(map[string]string{"tag": tag}))}
	}
	for second, want := range map[string]int{"a": 1, "b": 0} {
		for _, onDevice := range []bool{false, true} {
			j := job{hashInto(1), shuffle.Options{Engine: openEngine(t, cleave.CPU), Ranks: 1}, [][]arrow.RecordBatch{tagged("a"), tagged(second)}}
			c := j.collector(t, 0, shuffle.CollectorOptions{OnDevice: onDevice})
			check(t, receive(t, c, j.send(t, 0)[0], j.send(t, 1)[0]))
			b := must(c.Batch(t.Context(), 0))
			if b.Metadata.Len() != want {
				t.Errorf("rows tagged a and %s have %v", second, b.Metadata)
			}
			b.Release()
		}
	}
}

func TestSchemasThatAreEqualFit(t *testing.T) {
	sender := func(item string, keys ...string) job {
		field := arrow.Field{Name: item, Type: int64Type, Nullable: true}
		schema := arrow.NewSchema([]arrow.Field{
			{Name: "key", Type: int64Type, Metadata: arrow.NewMetadata(keys, keys)}, {Name: "b", Type: arrow.ListOfField(field)},
		}, nil)
		record := array.NewRecordBatch(schema, []arrow.Array{ints(1, ascending), fromJSON(t, schema.Field(1).Type, "[[1]]")}, 1)
		return job{hashInto(1), shuffle.Options{Engine: openEngine(t, cleave.CPU), Ranks: 1}, [][]arrow.RecordBatch{{record}}}
	}
	own := sender("item", "x", "y")
	c := own.collector(t, 0, spilling)
	check(t, receive(t, c, sender("element", "y", "x").send(t, 0)[0]))
	own.verify(t, c)
}

func TestRowsOfTwoAttemptsNeverMix(t *testing.T) {
	for _, options := range []shuffle.CollectorOptions{{}, spilling} {
		j := narrowJob(t, 2, 8000)
		dead := j
		dead.inputs = [][]arrow.RecordBatch{j.inputs[1], j.inputs[0]} // so that any row of it would show
		lost, retry := dead.frames(t, 0), j.frames(t, 0)
		lost = lost[:len(lost)-1]

		c := j.collector(t, 0, options)
		check(t, receive(t, c, slices.Concat(lost[:len(lost)/2], retry[1:], j.frames(t, 1), lost)...))
		wantNoRows(t, c, shuffle.ErrIncomplete, "sender 0 has ended, but 1 of its", "from piece 0")
		check(t, receive(t, c, retry[0]))
		j.verify(t, c)
	}
}

func TestAttemptsThatBothEndMustAgree(t *testing.T) {
	reversed := func(j job) job {
		j.inputs = [][]arrow.RecordBatch{slices.Clone(j.inputs[0])}
		slices.Reverse(j.inputs[0])
		return j
	}
	byKey := narrowJob(t, 1, 1000)
	shorter, other, byPosition := byKey, byKey, byKey
	other.inputs = narrowJob(t, 2, 1000).inputs[1:]
	shorter.inputs = [][]arrow.RecordBatch{byKey.inputs[0][1:]}
	byPosition.scheme = scheme.RoundRobin{Partitions: 3}
	recut := byPosition
	recut.options.Target = 300
	for name, c := range map[string]struct {
		first, second job
		want          error
	}{
		"the same rows":                {byKey, byKey, nil},
		"in another order":             {byKey, reversed(byKey), nil},
		"fewer":                        {byKey, shorter, shuffle.ErrMismatch},
		"as many others":               {byKey, other, shuffle.ErrMismatch},
		"by position":                  {byPosition, byPosition, nil},
		"by position, in other pieces": {byPosition, recut, nil},
	} {
		t.Run(name, func(t *testing.T) {
			collector := c.first.collector(t, 0, shuffle.CollectorOptions{})
			wantError(t, receive(t, collector, c.first.send(t, 0)[0], c.second.send(t, 0)[0]), c.want)
			if c.want == nil {
				c.first.verify(t, collector)
			} else {
				wantNoRows(t, collector, c.want, "two attempts of sender 0")
			}
		})
	}
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	j := narrowJob(t, 7, 1000)
	c := j.collector(t, 0, shuffle.CollectorOptions{})
	unended, gapped := j.frames(t, 1), j.frames(t, 2)
	check(t, receive(t, c, slices.Concat(j.frames(t, 0), unended[:len(unended)-1], gapped[:5], gapped[7:])...))
	wantNoRows(t, c, shuffle.ErrIncomplete, "sender 1 has not ended; sender 2 has ended, but 2 of its",
		"missing, from piece 5; sender 3 has sent nothing; sender 4 has sent nothing; 2 more")
}

func TestAForeignSenderIsRefused(t *testing.T) {
	own := narrowJob(t, 2, 10)
	own.options.Ranks = 2
	int32s := recordOf(ints(1, ascending), fromJSON(t, arrow.PrimitiveTypes.Int32, "[1]"))
	for name, c := range map[string]struct {
		change func(*job)
		want   error
		says   string
	}{
		"a column's type": {func(j *job) { j.inputs = [][]arrow.RecordBatch{{int32s}, {int32s}} }, shuffle.ErrMismatch, "schema"},
		"no rows":         {func(j *job) { j.inputs = [][]arrow.RecordBatch{{int32s.NewSlice(0, 0)}, {}} }, shuffle.ErrMismatch, "schema"},
		"the count":       {func(j *job) { j.scheme = hashInto(5) }, shuffle.ErrMismatch, "fingerprint"},
		"the seed":        {func(j *job) { j.scheme = scheme.Hash{Keys: []string{"key"}, Partitions: 4, Seed: 1} }, shuffle.ErrMismatch, "fingerprint"},
		"the key":         {func(j *job) { j.scheme = scheme.Hash{Keys: []string{"b"}, Partitions: 4} }, shuffle.ErrMismatch, "fingerprint"},
		"round-robin":     {func(j *job) { j.scheme = scheme.RoundRobin{Partitions: 4} }, shuffle.ErrMismatch, "fingerprint"},
		"the ranks":       {func(j *job) { j.options.Ranks = 3 }, shuffle.ErrMismatch, "2 ranks"},
		"the senders":     {func(j *job) { j.inputs = j.inputs[:1] }, shuffle.ErrMismatch, "2 senders"},
		"the owners":      {func(j *job) { j.options.Owners = owners(0, 0, 1, 1) }, shuffle.ErrMismatch, "owners"},
		"the name":        {func(j *job) { j.options.Name = "other" }, shuffle.ErrFrame, "name"},
	} {
		t.Run(name, func(t *testing.T) {
			foreign := own
			c.change(&foreign)
			collector := own.collector(t, 0, shuffle.CollectorOptions{})
			wantError(t, receive(t, collector, foreign.send(t, 0)[0]), c.want, c.says)
			wantNoRows(t, collector, c.want, c.says)
		})
	}
	wantError(t, receive(t, own.collector(t, 0, spilling), own.send(t, 0)[1]), shuffle.ErrFrame, "for rank 1")
}

func TestOnlyOwnPartitionsCanBeRead(t *testing.T) {
	j := narrowJob(t, 1, 1)
	j.scheme, j.options.Ranks = scheme.Hash{Keys: []string{"key"}, Partitions: 6, Like: scheme.Picodata}, 2
	c := j.collector(t, 0, spilling)
	check(t, receive(t, c, j.send(t, 0)[0]))
	if got := must(c.Labels()); !slices.Equal(got, []scheme.Label{1, 3, 5}) {
		t.Errorf("rank 0 has %v", got)
	}
	for label, says := range map[scheme.Label]string{0: "no partition", 7: "no partition", scheme.NullLabel: "no partition", 2: "rank 1"} {
		_, err := c.Batch(t.Context(), label)
		wantError(t, err, shuffle.ErrOptions, says)
	}
}

func TestByDefaultAStringOutlivesItsCollector(t *testing.T) {
	j := job{hashInto(1), shuffle.Options{Ranks: 1}, [][]arrow.RecordBatch{{recordOf(texts(1, func(int) string { return "kept" }))}}}
	c := j.collector(t, 0, shuffle.CollectorOptions{})
	check(t, receive(t, c, j.send(t, 0)[0]))
	b := must(c.Batch(t.Context(), 0))
	record := must(b.Record())
	text := record.Column(0).(*array.String).Value(0)
	record.Release()
	b.Release()
	c.Close()
	if text != "kept" {
		t.Errorf("it became %q", text)
	}
}

func TestClosingEndsAReadWithAnError(t *testing.T) {
	j := narrowJob(t, 1, 20_000)
	c := j.collector(t, 0, spilling)
	check(t, receive(t, c, j.send(t, 0)[0]))
	var last error
	for _, last = range c.Batches(t.Context(), 0) {
		c.Close()
	}
	wantError(t, last, cleave.ErrClosed)
	wantNoRows(t, c, cleave.ErrClosed)
}
