package shuffle_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/scheme/distribution"
	"github.com/cleave-go/cleave/shuffle"
	"github.com/cleave-go/cleave/shuffle/internal/frame"
)

func TestEveryCutAndEveryDamagedByteIsNoticed(t *testing.T) {
	j := narrowJob(t, 1, 3)
	whole := j.send(t, 0)[0]
	for at := range whole {
		damaged := slices.Clone(whole)
		damaged[at] ^= 1 << (at % 8)
		c := j.collector(t, 0, shuffle.CollectorOptions{})
		wantError(t, receive(t, c, damaged), shuffle.ErrFrame)
		if err := receive(t, c, whole[:at]); err != nil { // or else it was cut between frames
			wantError(t, err, io.ErrUnexpectedEOF)
		}
		wantNoRows(t, c, shuffle.ErrIncomplete, "invalid frame")
		check(t, receive(t, c, whole))
		j.verify(t, c)
		c.Close()
	}
}

// forged returns a frame with its head changed, and sealed again.
func forged(original []byte, change func(*frame.Head)) []byte {
	head := must(frame.Parse(original))
	change(&head)
	return append(head.Append(nil), original[frame.HeadSize:]...)
}

func TestAHugeFrameIsRefusedFromItsHead(t *testing.T) {
	j := narrowJob(t, 1, 3)
	piece := j.frames(t, 0)[0]
	pool := batch.NewPool()
	j.options.Engine = must(cleave.Open(cleave.Options{Allocator: pool}))
	for _, c := range []struct {
		change func(*frame.Head)
		want   error
	}{
		{func(h *frame.Head) { h.BodySize = 256 << 20 }, batch.ErrLimit},
		{func(h *frame.Head) { h.BodySize = 1 << 47 }, batch.ErrLimit},
		{func(h *frame.Head) { h.HeaderSize = 1<<32 - 1 }, batch.ErrLimit},
		{func(h *frame.Head) { h.BodySize = 1 << 63 }, shuffle.ErrFrame},
	} {
		collector := j.collector(t, 0, shuffle.CollectorOptions{})
		head := bytes.NewReader(forged(piece, c.change)[:frame.HeadSize])
		wantError(t, collector.Receive(t.Context(), io.MultiReader(head, watchedReader{watch: func() { t.Fatal("it read on") }})), c.want)
		wantNoRows(t, collector, c.want)
		if pool.InUse() > 0 {
			t.Errorf("%d bytes were allocated", pool.InUse())
		}
	}
}

func TestAHeadThatLiesIsNoticed(t *testing.T) {
	j := narrowJob(t, 1, 100)
	j.options.Ranks, j.scheme = 2, hashInto(2)
	frames := j.frames(t, 0)
	for says, change := range map[string]func(*frame.Head){
		"does not own":       func(h *frame.Head) { h.Label = 1 },
		"contradict its end": func(h *frame.Head) { h.Number = 99 },
		"does not count":     func(h *frame.Head) { h.Sender = 1 },
		"its head says":      func(h *frame.Head) { h.Rows++ },
		"no sender writes":   func(h *frame.Head) { h.Kind = 9 },
	} {
		c := j.collector(t, 0, spilling)
		_ = receive(t, c, forged(frames[0], change), slices.Concat(frames[1:]...))
		_, err := c.Batch(t.Context(), 0)
		wantError(t, err, err, says)
	}
}

func TestALaterVersionIsNamed(t *testing.T) {
	j := narrowJob(t, 1, 3)
	later := j.send(t, 0)[0]
	later[4] = 2
	wantError(t, receive(t, j.collector(t, 0, spilling), later), shuffle.ErrFrame, "its version is 2")
}

func TestAddChecksAFrameAndKeepsACopy(t *testing.T) {
	j := narrowJob(t, 1, 1000)
	c := j.collector(t, 0, shuffle.CollectorOptions{})
	wantError(t, c.Add(t.Context(), nil), shuffle.ErrFrame)
	must(j.stage(t, 0).SendFrames(t.Context(), streamOf(j.inputs[0]...), func(ctx context.Context, f *shuffle.Frame) error {
		header, body := slices.Clone(f.Header), append([]byte{0}, batch.Bytes(f.Body)...)
		wantError(t, c.Add(ctx, &shuffle.Frame{Header: header, Body: memory.NewBufferBytes(body)}), shuffle.ErrFrame)
		wantError(t, c.Add(ctx, &shuffle.Frame{Header: header[:len(header)-1], Body: f.Body}), shuffle.ErrFrame)
		defer clear(header)
		defer clear(body)
		return c.Add(ctx, &shuffle.Frame{Header: header, Body: memory.NewBufferBytes(body[1:])})
	}))
	j.verify(t, c)
}

func TestAPushedStreamEndsOnlyOnceItIsClosed(t *testing.T) {
	j := narrowJob(t, 1, 1000)
	var sent bytes.Buffer
	w := j.stage(t, 0).Start(t.Context(), shuffle.Layout{}, func(_ context.Context, p shuffle.Piece) error {
		_, err := p.WriteFrame(&sent)
		return err
	})
	for _, record := range j.inputs[0] {
		check(t, w.Write(record))
	}
	if _, err := w.Ends(); err == nil {
		t.Error("a stream that holds rows has an end")
	}
	check(t, w.Close())
	must(must(w.Ends())[0].WriteTo(&sent))
	c := j.collector(t, 0, spilling)
	check(t, c.Receive(t.Context(), &sent))
	j.verify(t, c)
}

func TestASenderThatFailsSendsNoEnd(t *testing.T) {
	j, broken := narrowJob(t, 1, 1000), errors.New("broken")
	for _, want := range []error{broken, context.Canceled} {
		ctx, cancel := context.WithCancel(t.Context())
		source := shuffle.FromRecords(func(yield func(arrow.RecordBatch, error) bool) {
			if yield(j.inputs[0][0], nil) && errors.Is(want, broken) {
				yield(nil, broken)
			}
			cancel()
		})
		var sent bytes.Buffer
		_, err := j.stage(t, 0).Send(ctx, source, []io.Writer{&sent})
		wantError(t, err, want)
		c := j.collector(t, 0, spilling)
		check(t, c.Receive(t.Context(), &sent))
		wantNoRows(t, c, shuffle.ErrIncomplete)
	}
}

func TestABatchThatIsHandedOnIsCutToFit(t *testing.T) {
	record := narrow(100_000, ascending)
	exchange := distribution.Exchange{Outputs: 2, Schema: record.Schema()}
	stage := must(shuffle.NewExchange(exchange, shuffle.Options{Budget: shuffle.MinBudget, Engine: openEngine(t, cleave.CPU)}))
	c := must(stage.NewCollector(shuffle.CollectorOptions{}))
	defer c.Close()
	must(stage.SendFrames(t.Context(), streamOf(record), c.Add))
	for output := range scheme.Label(2) {
		b := must(c.Batch(t.Context(), output))
		got := must(b.Record())
		if !array.RecordEqual(got, record) {
			t.Errorf("output %d differs from the input", output)
		}
		got.Release()
		b.Release()
	}
}

// FuzzReceive checks that no bytes make a collector panic, leak or yield an unsound batch. With reseal, the checksums
// are put right, so that the fuzzer gets past them.
func FuzzReceive(f *testing.F) {
	record := recordOf(ints(9, ascending), texts(9, func(i int) string { return "abcdefghi"[i:] }), lists(9, func(i int) int { return i % 3 }))
	stage := newStage(f, hashInto(2), record.Schema(), shuffle.Options{})
	var seed bytes.Buffer
	must(stage.Send(f.Context(), streamOf(record), []io.Writer{&seed}))
	f.Add(seed.Bytes(), false)
	f.Add(slices.Repeat(seed.Bytes(), 2), true)
	f.Fuzz(func(t *testing.T, data []byte, reseal bool) {
		if reseal {
			data = resealed(data)
		}
		allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
		defer allocator.AssertSize(t, 0)
		options := shuffle.Options{Engine: must(cleave.Open(cleave.Options{Allocator: allocator}))}
		c := must(newStage(t, hashInto(2), record.Schema(), options).NewCollector(spilling))
		defer c.Close()
		_ = receive(t, c, data)
		labels, err := c.Labels()
		if err != nil {
			return
		}
		var rows int64
		for _, label := range labels {
			b, err := c.Batch(t.Context(), label)
			if err != nil {
				return
			}
			got := must(b.Record())
			for row := range b.Rows {
				valuesOf(got, row)
			}
			rows += got.NumRows()
			got.Release()
			b.Release()
		}
		if rows != c.Stats().Rows {
			t.Errorf("it yields %d rows of %d", rows, c.Stats().Rows)
		}
	})
}

func resealed(data []byte) []byte {
	const sumAt = frame.HeadSize - 8
	data = slices.Clone(data)
	for rest := data; len(rest) >= frame.HeadSize; {
		binary.LittleEndian.PutUint64(rest[sumAt:], frame.Sum(rest[:sumAt]))
		head, err := frame.Parse(rest)
		if err != nil || head.Size() > int64(len(rest)) {
			break
		}
		header := rest[frame.HeadSize:][:head.HeaderSize]
		if len(header) >= 4 {
			binary.LittleEndian.PutUint32(header[len(header)-4:], crc32.ChecksumIEEE(header[:len(header)-4]))
		}
		head.Checksum = frame.Sum(header, rest[frame.HeadSize+len(header):head.Size()])
		head.Append(rest[:0])
		rest = rest[head.Size():]
	}
	return data
}

// The file has the frames of this job, as version 1 wrote them. It must never be written again.
func TestStoredFramesOpen(t *testing.T) {
	j := job{hashInto(2), shuffle.Options{Engine: openEngine(t, cleave.CPU), Ranks: 1, Name: "stored"}, [][]arrow.RecordBatch{
		{recordOf(ints(9, ascending), texts(9, func(i int) string { return "abcdefghi"[i:] }))},
	}}
	c := j.collector(t, 0, spilling)
	check(t, receive(t, c, must(os.ReadFile("testdata/version1.frames"))))
	j.verify(t, c)
}
