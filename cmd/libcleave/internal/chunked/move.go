package chunked

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
)

// Move orders the rows of a source by the caller's ids, which are the one column of another.
func Move(ctx context.Context, rows, column Source, partitions int) (*Result, error) {
	if err := reshape.CheckPartitions(partitions); err != nil {
		return nil, err
	}
	ids, err := readIDs(ctx, column, partitions)
	if err != nil {
		return nil, err
	}
	defer func() { ids.Release() }()

	r := &Result{Schema: rows.Schema, Partitions: partitions, engine: rows.Engine}
	err = r.fill(ctx, rows, func(b *batch.Batch, first int64) (*batch.Parts, error) {
		if int(first)+b.Rows > ids.Rows {
			return nil, fmt.Errorf("%w: there are more rows than the %d ids", batch.ErrIDs, ids.Rows)
		}
		if ids.Device != nil && ids.Device != b.Device {
			host, err := column.Engine.DownloadIDs(ctx, ids)
			if err != nil {
				return nil, err
			}
			ids.Release()
			ids = host
		}
		own := &batch.IDs{Rows: b.Rows, Partitions: partitions, Device: ids.Device}
		if b.Rows > 0 {
			own.Buffer = mem.Slice(ids.Buffer, 4*int(first), 4*b.Rows)
		}
		defer own.Release()
		return rows.Engine.MoveBatch(ctx, b, own)
	})
	if err != nil {
		return nil, err
	}
	if r.Rows < ids.Rows {
		r.Release()
		return nil, fmt.Errorf("%w: %d ids for %d rows", batch.ErrIDs, ids.Rows, r.Rows)
	}
	return r, nil
}

// readIDs returns a column of integers as ids. On a device, those of 32 bits stay there, and the move checks them.
func readIDs(ctx context.Context, column Source, partitions int) (*batch.IDs, error) {
	if t := column.Schema.Field(0).Type; !arrow.IsInteger(t.ID()) {
		return nil, fmt.Errorf("%w: ids must be integers, not %s", batch.ErrUnsupported, t)
	}
	whole, err := column.Whole(ctx)
	if err != nil {
		return nil, err
	}
	defer whole.Release()
	ids := &batch.IDs{Rows: whole.Rows, Partitions: partitions}
	switch c := &whole.Columns[0]; {
	case whole.Rows == 0:
	case whole.Device != nil && c.Width == 4 && c.Nulls == 0 && c.Offset == 0:
		ids.Buffer, ids.Device = mem.Retained(c.Values), whole.Device
	default:
		ids.Buffer, err = hostIDs(ctx, column.Engine, whole, partitions)
	}
	return ids, err
}

// hostIDs returns the one column of a batch as uint32s on the host, all of which it has checked.
func hostIDs(ctx context.Context, engine *cleave.Engine, b *batch.Batch, partitions int) (batch.Buffer, error) {
	record, err := engine.Download(ctx, b)
	if err != nil {
		return nil, err
	}
	defer record.Release()
	column := record.Column(0)
	if column.NullN() > 0 {
		row := 0
		for column.IsValid(row) {
			row++
		}
		return nil, fmt.Errorf("%w: that of row %d is null", batch.ErrIDs, row)
	}
	buffer := batch.NewBuffer(backend.HostOf(engine).Allocator(), 4*b.Rows)
	ids := mem.View[uint32](buffer.Bytes())
	switch c := column.(type) {
	case *array.Int8:
		err = narrow(ids, c.Values(), partitions)
	case *array.Int16:
		err = narrow(ids, c.Values(), partitions)
	case *array.Int32:
		err = narrow(ids, c.Values(), partitions)
	case *array.Int64:
		err = narrow(ids, c.Values(), partitions)
	case *array.Uint8:
		err = narrow(ids, c.Values(), partitions)
	case *array.Uint16:
		err = narrow(ids, c.Values(), partitions)
	case *array.Uint32:
		err = narrow(ids, c.Values(), partitions)
	case *array.Uint64:
		err = narrow(ids, c.Values(), partitions)
	}
	if err != nil {
		buffer.Release()
		return nil, err
	}
	return buffer, nil
}

func narrow[T arrow.IntType | arrow.UintType](ids []uint32, values []T, partitions int) error {
	for row, id := range values {
		if uint64(id) >= uint64(partitions) {
			return fmt.Errorf("%w: row %d has the id %d, and there are %d partitions", batch.ErrIDs, row, id, partitions)
		}
		ids[row] = uint32(id)
	}
	return nil
}
