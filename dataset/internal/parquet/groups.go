package parquet

import (
	"bufio"
	"io"
	"reflect"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// A groupPlace says where a footer describes a row group. All those descriptions together can be larger than the
// memory, so each is decoded only when its rows are read.
type groupPlace struct {
	at, size, columns int
	rows              int64
}

// These methods make it a [thrift.Value] that can only be decoded.

func (groupPlace) Type() thrift.Type                                   { return thrift.STRUCT }
func (groupPlace) EncodeFunc(thrift.EncodeFuncCache) thrift.EncodeFunc { return nil }
func (groupPlace) NullFunc() thrift.NullFunc                           { return nil }

func (groupPlace) DecodeFunc(cache thrift.DecodeFuncCache) thrift.DecodeFunc {
	decode := thrift.DecodeFuncFor[rowGroup[struct{}]](cache)
	return func(r thrift.Reader, v reflect.Value, flags thrift.Flags) error {
		var group rowGroup[struct{}]
		at := r.BytesRead()
		err := decode(r, reflect.ValueOf(&group).Elem(), flags)
		v.Set(reflect.ValueOf(groupPlace{at, r.BytesRead() - at, len(group.Columns), group.NumRows}))
		return err
	}
}

// An encodedGroup is the description of a row group that has been written. It is a [thrift.Value] that can only be
// encoded, so that a footer goes out one row group at a time.
type encodedGroup struct{ content *io.SectionReader }

func (encodedGroup) Type() thrift.Type                                   { return thrift.STRUCT }
func (encodedGroup) DecodeFunc(thrift.DecodeFuncCache) thrift.DecodeFunc { return nil }
func (encodedGroup) NullFunc() thrift.NullFunc                           { return nil }

func (encodedGroup) EncodeFunc(thrift.EncodeFuncCache) thrift.EncodeFunc {
	return func(w thrift.Writer, v reflect.Value, _ thrift.Flags) error {
		content := v.Interface().(encodedGroup).content
		_, err := io.CopyN(w.Writer(), content, content.Size())
		return err
	}
}

// A rowGroup is what a reader needs of a [format.RowGroup].
type rowGroup[Chunk any] struct {
	Columns thrift.Slice[Chunk] `thrift:"1,required"`
	NumRows int64               `thrift:"3,required"`
}

// A columnChunk is what a reader needs of a [format.ColumnChunk].
type columnChunk struct {
	FilePath string `thrift:"1,optional"`
	MetaData struct {
		Codec                 format.CompressionCodec `thrift:"4,required"`
		NumValues             int64                   `thrift:"5,required"`
		TotalUncompressedSize int64                   `thrift:"6,required"`
		DataPageOffset        int64                   `thrift:"9,required"`
		DictionaryPageOffset  int64                   `thrift:"11,optional"`
	} `thrift:"3,optional"`
}

// chunks returns the column chunks of a row group.
func (f *File) chunks(place groupPlace) ([]columnChunk, error) {
	var group rowGroup[columnChunk]
	if err := f.decodeFooter(int64(place.at), int64(place.size), &group); err != nil {
		return nil, err
	}
	if len(group.Columns) != place.columns {
		return nil, corrupt("its footer has changed since it was opened")
	}
	return group.Columns, nil
}

// decodeFooter decodes some bytes of the footer, of which it holds at most a few megabytes at a time.
func (f *File) decodeFooter(at, size int64, into any) error {
	const mostBytes = 4 << 20
	section := io.NewSectionReader(f.encodedFooter, at, size)
	var r thrift.Reader
	if size > mostBytes {
		r = protocol.NewReader(bufio.NewReaderSize(section, blockBytes))
	} else { // which is faster
		whole := make([]byte, size)
		if _, err := io.ReadFull(section, whole); err != nil {
			return corrupt("its footer cannot be read: %v", err)
		}
		r = protocol.NewReaderFromBytes(whole)
	}
	if err := thrift.NewDecoder(r).Decode(into); err != nil {
		return corrupt("its footer cannot be read: %v", err)
	}
	return nil
}
