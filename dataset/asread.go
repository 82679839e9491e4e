package dataset

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/dataset/internal/parquet"
	"github.com/cleave-go/cleave/dataset/internal/unify"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/scheme"
)

// parquetReaders has the systems that hash a Parquet column otherwise than the Arrow array that we make of it. Each
// function changes the description of a flat type to what the system reads.
var parquetReaders = map[scheme.System]func(*KeyType, arrow.Field){
	scheme.Spark: func(k *KeyType, f arrow.Field) {
		k.AsInteger = f.Type.ID() == arrow.DURATION
		if f.Type.ID() == arrow.DATE64 {
			k.Type = arrowtype.Name(arrow.FixedWidthTypes.Date32)
		}
	},
	scheme.CuDF:       readLikeCuDF,
	scheme.CuDFLegacy: readLikeCuDF,
}

func readLikeCuDF(k *KeyType, f arrow.Field) {
	switch stamp, isStamp := f.Type.(*arrow.TimestampType); {
	case isStamp && parquet.IsInt96(f):
		k.Type = arrowtype.Name(&arrow.TimestampType{Unit: arrow.Nanosecond})
	case isStamp:
		k.Type = arrowtype.Name(&arrow.TimestampType{Unit: max(stamp.Unit, arrow.Millisecond), TimeZone: stamp.TimeZone})
	case f.Type.ID() == arrow.DATE64:
		k.Type = arrowtype.Name(arrow.FixedWidthTypes.Date32)
	}
}

func isCuDF(system scheme.System) bool { return system == scheme.CuDF || system == scheme.CuDFLegacy }

// keysAsRead returns the types that a system gives to the named columns. Where the input or the output is Parquet,
// they are those that it reads from that.
func (in *Input) keysAsRead(
	ctx context.Context, system scheme.System, names []string, output Format,
) ([]KeyType, error) {
	fromParquet := slices.ContainsFunc(in.files, func(f *file) bool { return f.container == parquetFile })
	adjust := parquetReaders[system]
	if !fromParquet && output != Parquet {
		adjust = nil
	}
	keys := make([]KeyType, len(names))
	for i, name := range names {
		found, ok := in.schema.FieldsByName(name)
		if !ok {
			return nil, fmt.Errorf("%w %q", scheme.ErrColumn, name)
		}
		keys[i] = keyTypeOf(found[0], adjust)
		var err error
		switch decimal, isDecimal := arrowtype.Values(found[0].Type).(arrow.DecimalType); {
		case isCuDF(system) && isDecimal && fromParquet:
			keys[i].Type, err = in.storedDecimal(ctx, name, decimal)
		case system == scheme.Spark && isCollated(in.schema.Metadata(), name):
			err = fmt.Errorf("%w: key column %q has a collation, which Spark hashes by; cast it to a plain string in Spark",
				scheme.ErrType, name)
		}
		if err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// storedDecimal spells the narrowest type of decimal that is as wide as the column is in any Parquet file.
func (in *Input) storedDecimal(ctx context.Context, column string, t arrow.DecimalType) (string, error) {
	narrowest, err := arrow.NarrowestDecimalType(t.GetPrecision(), t.GetScale())
	if err != nil {
		return "", fmt.Errorf("%w: key column %q: %w", scheme.ErrType, column, err)
	}
	bytes := narrowest.BitWidth() / 8
	err = in.eachFile(ctx, func(f *file) error {
		if f.container != parquetFile {
			return nil
		}
		return f.withParquet(func(p *parquet.File) error {
			stored, err := p.DecimalBytes(column)
			for bytes < min(stored, arrow.Decimal256SizeBytes) {
				bytes *= 2
			}
			return err
		})
	})
	return fmt.Sprintf("decimal%d(%d,%d)", 8*bytes, t.GetPrecision(), t.GetScale()), err
}

// isCollated reports whether Spark has noted a collation for a column, or for any string within it.
func isCollated(metadata arrow.Metadata, column string) bool {
	var schema struct{ Fields []json.RawMessage }
	text, _ := metadata.GetValue(unify.SparkSchemaKey)
	_ = json.Unmarshal([]byte(text), &schema) // Spark ignores a schema that it cannot parse
	return slices.ContainsFunc(schema.Fields, func(text json.RawMessage) bool {
		var field struct{ Name string }
		return json.Unmarshal(text, &field) == nil && field.Name == column &&
			strings.Contains(string(text), `"__COLLATIONS":`)
	})
}
