package dataset

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"iter"
	"os"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
)

// A spill keeps the pieces of all partitions in one nameless file. Each piece says where its partition's previous one
// is, so memory does not grow with their number. One goroutine adds pieces; any may read those that were flushed.
type spill struct {
	engine    *cleave.Engine
	allocator memory.Allocator
	file      *os.File
	buffered  *bufio.Writer
	size      int64
}

// An extent is where a piece is: the extent of the one before, then its packed header and body. It is zero for none.
type extent struct{ At, Header, Body int64 }

var extentSize = int64(binary.Size(extent{}))

func (e extent) size() int64 { return extentSize + e.Header + e.Body }

// A chain is the spilled pieces of one partition.
type chain struct {
	last        extent
	rows, bytes int64
}

func newSpill(dir string, engine *cleave.Engine, allocator memory.Allocator) (*spill, error) {
	file, err := namelessFile(dir)
	if err != nil {
		return nil, err
	}
	return &spill{engine: engine, allocator: allocator, file: file, buffered: bufio.NewWriterSize(file, 256<<10)}, nil
}

func (s *spill) add(to *chain, packed *batch.Packed, rows int) error {
	_ = binary.Write(s.buffered, binary.LittleEndian, to.last) // the last write repeats any error
	_, _ = s.buffered.Write(packed.Header)
	_, err := s.buffered.Write(batch.Bytes(packed.Body))
	e := extent{s.size, int64(len(packed.Header)), int64(batch.Len(packed.Body))}
	*to = chain{e, to.rows + int64(rows), to.bytes + e.size()}
	s.size += e.size()
	return err
}

// groups returns the pieces of a chain in order, in groups that stay within the given bytes or have one piece.
func (s *spill) groups(c chain, bytes int64) ([][]extent, error) {
	var extents []extent
	previous := make([]byte, extentSize)
	for e := c.last; e != (extent{}); {
		extents = append(extents, e)
		if _, err := s.file.ReadAt(previous, e.At); err != nil {
			return nil, err
		}
		if _, err := binary.Decode(previous, binary.LittleEndian, &e); err != nil {
			return nil, err
		}
	}
	var groups [][]extent
	var room int64
	for _, e := range slices.Backward(extents) {
		if room < e.size() {
			groups, room = append(groups, nil), bytes
		}
		groups[len(groups)-1], room = append(groups[len(groups)-1], e), room-e.size()
	}
	return groups, nil
}

// load returns some pieces, which the caller releases even after an error.
func (s *spill) load(ctx context.Context, extents []extent) (pieces []*batch.Batch, _ error) {
	for _, e := range extents {
		body := memory.NewResizableBuffer(s.allocator)
		body.Resize(int(e.Body))
		packed := batch.Packed{Header: make([]byte, e.Header), Body: body}
		_, headerErr := s.file.ReadAt(packed.Header, e.At+extentSize)
		_, bodyErr := s.file.ReadAt(body.Bytes(), e.At+extentSize+e.Header)
		var piece *batch.Batch
		err := errors.Join(headerErr, bodyErr)
		if err == nil {
			piece, err = s.engine.Unpack(ctx, &packed)
		}
		if packed.Release(); err != nil {
			return pieces, err
		}
		pieces = append(pieces, piece)
	}
	return pieces, nil
}

// drain yields the pieces of a chain, which cannot be read again.
func (s *spill) drain(ctx context.Context, c chain) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		turn := func(one []extent) bool {
			pieces, err := s.load(ctx, one)
			defer release(pieces)
			var record arrow.RecordBatch
			if s.discard(one); err == nil {
				record, err = pieces[0].Record()
			}
			if err == nil {
				defer record.Release()
			}
			return yield(record, err) && err == nil
		}
		singles, err := s.groups(c, 0)
		if err != nil {
			yield(nil, err)
			return
		}
		for _, one := range singles {
			if !turn(one) {
				return
			}
		}
	}
}

// discard gives back the space of pieces that will not be read again, where that is worth a system call.
func (s *spill) discard(extents []extent) {
	for _, e := range extents {
		if e.size() >= 64<<10 {
			discardRange(s.file, e.At, e.size())
		}
	}
}
