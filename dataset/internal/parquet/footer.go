package parquet

import (
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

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
