// Package ipcstream writes one record as an Arrow IPC stream, so that a failure does not look like a success.
//
// Readers take a stream that stops between two messages for a whole one, and Arrow's writer even ends one properly
// after it has failed.
package ipcstream

import (
	"cmp"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// Write writes nothing to w unless the whole record can be encoded, and nothing more once w has failed. Every write but
// the last stops within a part of a message.
func Write(w io.Writer, record arrow.RecordBatch) error {
	schema, err := writableSchema(record.Schema())
	if err != nil {
		return err
	}
	if schema != record.Schema() {
		record = withSchema{record, schema}
	}
	room := rooms.Get().(*[mostPending]byte)
	defer rooms.Put(room)
	small := &boundedBuffer{data: room[:0]}
	if err := encode(small, record); err != nil {
		return err
	}
	out := &oddWriter{w: w, pending: small.data}
	if small.overflowed { // that was only a trial, which copied no values
		out.pending = out.pending[:0]
		if err := encode(out, record); err != nil {
			return err
		}
	}
	return out.send(out.pending)
}

func encode(w io.Writer, record arrow.RecordBatch) error {
	writer := ipc.NewWriter(w, ipc.WithSchema(record.Schema()))
	return cmp.Or(writer.Write(record), writer.Close())
}

// mostPending is the most bytes that are collected for one write.
const mostPending = 32 << 10

var rooms = sync.Pool{New: func() any { return new([mostPending]byte) }}

// A boundedBuffer keeps all that it is given, unless that is over mostPending bytes.
type boundedBuffer struct {
	data       []byte
	overflowed bool
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	b.overflowed = b.overflowed || len(b.data)+len(p) > mostPending
	if !b.overflowed {
		b.data = append(b.data, p...)
	}
	return len(p), nil
}

// An oddWriter cuts a stream only after an odd number of bytes, where no part of a message ends.
type oddWriter struct {
	w       io.Writer
	pending []byte
	sent    int
	err     error
}

func (o *oddWriter) Write(p []byte) (int, error) {
	if len(o.pending)+len(p) <= mostPending || len(p) < 2 {
		o.pending = append(o.pending, p...)
		return len(p), o.err
	}
	head := 1 - (o.sent+len(o.pending))%2
	tail := head + (len(p)-head-1)&^1
	o.pending = append(o.pending, p[:head]...)
	if err := cmp.Or(o.send(o.pending), o.send(p[head:tail])); err != nil {
		return 0, err
	}
	o.pending = append(o.pending[:0], p[tail:]...)
	return len(p), nil
}

func (o *oddWriter) send(p []byte) error {
	if o.err != nil || len(p) == 0 {
		return o.err
	}
	o.err = io.ErrShortWrite // also if w panics, after which Arrow's writer goes on
	n, err := o.w.Write(p)
	o.sent += n
	if err != nil || n >= len(p) {
		o.err = err
	}
	return o.err
}
