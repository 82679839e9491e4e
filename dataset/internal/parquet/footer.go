package parquet

import (
	"bufio"
	"io"
	"reflect"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/cleave-go/cleave/dataset/internal/stash"
)

// footer is that of a file that is read or written.
type footer = footerWith[groupPlace]

// footerWith is [format.FileMetaData] with our own schema elements, and a choice of what is kept of a row group.
type footerWith[Group any] struct {
	Version             int32                            `thrift:"1,required"`
	Schema              thrift.Slice[schemaElement]      `thrift:"2,required"`
	NumRows             int64                            `thrift:"3,required"`
	RowGroups           thrift.Slice[Group]              `thrift:"4,required"`
	KeyValueMetadata    thrift.Slice[format.KeyValue]    `thrift:"5,optional"`
	CreatedBy           string                           `thrift:"6,optional"`
	ColumnOrders        thrift.Slice[format.ColumnOrder] `thrift:"7,optional"`
	EncryptionAlgorithm format.EncryptionAlgorithm       `thrift:"8,optional"`
}

// A schemaElement is a [format.SchemaElement] that can have the field id 0, from which DuckDB counts.
type schemaElement struct {
	Type           thrift.Null[format.Type]              `thrift:"1,optional"`
	TypeLength     thrift.Null[int32]                    `thrift:"2,optional"`
	RepetitionType thrift.Null[repetition]               `thrift:"3,optional"`
	Name           string                                `thrift:"4,required"`
	NumChildren    thrift.Null[int32]                    `thrift:"5,optional"`
	ConvertedType  thrift.Null[deprecated.ConvertedType] `thrift:"6,optional"`
	Scale          thrift.Null[int32]                    `thrift:"7,optional"`
	Precision      thrift.Null[int32]                    `thrift:"8,optional"`
	FieldID        thrift.Null[int32]                    `thrift:"9,optional"`
	LogicalType    format.LogicalType                    `thrift:"10,optional"`
}

// A groupPlace says where a row group is described. All those descriptions together can be larger than the memory, so
// each is decoded only when its rows are read, and waits in a stash once they are written.
type groupPlace struct {
	stash.Extent
	stash   *stash.Stash // nil if the extent is one of a footer that is being read
	columns int
	rows    int64
}

// These methods make it a [thrift.Value].

func (groupPlace) Type() thrift.Type         { return thrift.STRUCT }
func (groupPlace) NullFunc() thrift.NullFunc { return nil }

func (groupPlace) DecodeFunc(cache thrift.DecodeFuncCache) thrift.DecodeFunc {
	decode := thrift.DecodeFuncFor[rowGroup[struct{}]](cache)
	return func(r thrift.Reader, v reflect.Value, flags thrift.Flags) error {
		var group rowGroup[struct{}]
		at := r.BytesRead()
		err := decode(r, reflect.ValueOf(&group).Elem(), flags)
		extent := stash.Extent{At: int64(at), Size: int64(r.BytesRead() - at)}
		v.Set(reflect.ValueOf(groupPlace{Extent: extent, columns: len(group.Columns), rows: group.NumRows}))
		return err
	}
}

func (groupPlace) EncodeFunc(thrift.EncodeFuncCache) thrift.EncodeFunc {
	return func(w thrift.Writer, v reflect.Value, _ thrift.Flags) error {
		place := v.Interface().(groupPlace)
		_, err := io.CopyN(w.Writer(), place.stash.Open(place.Extent), place.Size)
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
	if err := f.decodeFooter(place.At, place.Size, &group); err != nil {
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
