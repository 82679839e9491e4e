package cpu

import (
	"encoding/binary"
	"errors"

	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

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
