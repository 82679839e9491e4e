package keys

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/dataset/internal/input"
	"github.com/cleave-go/cleave/dataset/internal/manifest"
	"github.com/cleave-go/cleave/dataset/internal/parquet"
	"github.com/cleave-go/cleave/dataset/internal/unify"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/scheme"
)

// parquetReaders has the systems that hash a Parquet column otherwise than the Arrow array that we make of it. Each
// function changes the description of a flat type to what the system reads.
var parquetReaders = map[scheme.System]func(*manifest.KeyType, arrow.Field){
	scheme.Spark: func(k *manifest.KeyType, f arrow.Field) {
		k.AsInteger = f.Type.ID() == arrow.DURATION
		if f.Type.ID() == arrow.DATE64 {
			k.Type = arrowtype.Name(arrow.FixedWidthTypes.Date32)
		}
	},
	scheme.CuDF:       readLikeCuDF,
	scheme.CuDFLegacy: readLikeCuDF,
}

func readLikeCuDF(k *manifest.KeyType, f arrow.Field) {
	stamp, isStamp := f.Type.(*arrow.TimestampType)
	switch {
	case isStamp && parquet.IsInt96(f):
		k.Type = arrowtype.Name(&arrow.TimestampType{Unit: arrow.Nanosecond})
	case isStamp:
		k.Type = arrowtype.Name(&arrow.TimestampType{Unit: max(stamp.Unit, arrow.Millisecond), TimeZone: stamp.TimeZone})
	case f.Type.ID() == arrow.DATE64:
		k.Type = arrowtype.Name(arrow.FixedWidthTypes.Date32)
	}
}

func isCuDF(system scheme.System) bool { return system == scheme.CuDF || system == scheme.CuDFLegacy }

// asRead returns the keys with the types that their systems give them. Where the input or the output is Parquet, those
// are the types that they read from Parquet.
func asRead(ctx context.Context, in *input.Input, keys []key, output manifest.Format) (read []key, err error) {
	fromParquet := in.HasParquet()
	for _, k := range keys {
		found, _ := in.Schema.FieldsByName(k.Name)
		adjust := parquetReaders[k.system]
		if !fromParquet && output != manifest.Parquet {
			adjust = nil
		}
		k.KeyType = manifest.KeyTypeOf(found[0], adjust)
		decimal, isDecimal := arrowtype.Values(found[0].Type).(arrow.DecimalType)
		switch {
		case isCuDF(k.system) && isDecimal && fromParquet:
			k.Type, err = storedDecimal(ctx, in, k.Name, decimal)
		case k.system == scheme.Spark && unify.IsCollated(in.Schema.Metadata(), k.Name):
			err = fmt.Errorf("%w: key column %q has a collation, which Spark hashes by; cast it to a plain string in Spark",
				scheme.ErrType, k.Name)
		}
		if err != nil {
			return nil, err
		}
		read = append(read, k)
	}
	return read, nil
}

// storedDecimal spells the narrowest type of decimal that is as wide as the column is in any Parquet file.
func storedDecimal(ctx context.Context, in *input.Input, column string, t arrow.DecimalType) (string, error) {
	narrowest, err := arrow.NarrowestDecimalType(t.GetPrecision(), t.GetScale())
	if err != nil {
		return "", fmt.Errorf("%w: key column %q: %w", scheme.ErrType, column, err)
	}
	stored, err := in.DecimalBytes(ctx, column)
	bytes := narrowest.BitWidth() / 8
	for bytes < min(stored, arrow.Decimal256SizeBytes) {
		bytes *= 2
	}
	return fmt.Sprintf("decimal%d(%d,%d)", 8*bytes, t.GetPrecision(), t.GetScale()), err
}

// DecimalBytes returns those in which a column must be stored for cuDF to hash it as it was placed, or 0 if any will do.
func (b *Binding) DecimalBytes(column string) int {
	for _, k := range b.keys {
		if k.Name != column || !isCuDF(k.system) {
			continue
		}
		if decimal, ok := arrowtype.Parse(k.Type).(arrow.DecimalType); ok {
			return decimal.BitWidth() / 8
		}
	}
	return 0
}
