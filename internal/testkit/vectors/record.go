package vectors

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
)

// Keys returns the names that [Record] gives to n columns.
func Keys(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint("k", i)
	}
	return names
}

// Record returns rows of values, spelt as in a vector, as a record in garbage-collected memory.
func Record(t testing.TB, types []string, rows ...[]any) arrow.RecordBatch {
	t.Helper()
	fields, columns := make([]arrow.Field, len(types)), make([]arrow.Array, len(types))
	for k, name := range Keys(len(types)) {
		values := make([]any, len(rows))
		for i, row := range rows {
			values[i] = row[k]
		}
		fields[k] = arrow.Field{Name: name, Type: Type(t, types[k]), Nullable: true}
		columns[k] = column(t, fields[k].Type, values)
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(len(rows)))
}

// Type returns the Arrow type that a vector names.
func Type(t testing.TB, name string) arrow.DataType {
	t.Helper()
	var precision, scale int32
	if _, err := fmt.Sscanf(name, "decimal128(%d,%d)", &precision, &scale); err == nil {
		return &arrow.Decimal128Type{Precision: precision, Scale: scale}
	}
	if dataType, ok := otherSpellings[name]; ok {
		return dataType
	}
	i := slices.IndexFunc(arrowgen.FlatTypes, func(dataType arrow.DataType) bool {
		return strings.ReplaceAll(dataType.String(), " tz=", "") == name
	})
	if i >= 0 {
		return arrowgen.FlatTypes[i]
	}
	dataType := arrowtype.Parse(name)
	if dataType == nil {
		t.Fatalf("unknown type %q", name)
	}
	return dataType
}

var otherSpellings = map[string]arrow.DataType{"uuid": arrowgen.UUID, "serial": arrow.PrimitiveTypes.Int64}

func column(t testing.TB, dataType arrow.DataType, values []any) arrow.Array {
	validity, bits := make([]byte, (len(values)+7)/8), make([]byte, (len(values)+7)/8)
	offsets, data := []int32{0}, []byte{}
	for i, value := range values {
		bitutil.SetBitTo(validity, i, value != nil)
		bitutil.SetBitTo(bits, i, value == true)
		data = append(data, stored(t, dataType, value)...)
		offsets = append(offsets, int32(len(data)))
	}
	buffers := [][]byte{validity, data}
	switch dataType.ID() {
	case arrow.BOOL:
		buffers = [][]byte{validity, bits}
	case arrow.STRING, arrow.BINARY:
		buffers = [][]byte{validity, arrow.GetBytes(offsets), data}
	}
	var wrapped []*memory.Buffer
	for _, b := range buffers {
		wrapped = append(wrapped, memory.NewBufferBytes(b))
	}
	return array.MakeFromData(array.NewData(dataType, len(values), wrapped, nil, array.UnknownNullCount, 0))
}

// stored returns the bytes in which Arrow keeps a value.
func stored(t testing.TB, dataType arrow.DataType, value any) []byte {
	width := dataType.Layout().Buffers[1].ByteWidth
	text, isText := value.(string)
	switch id := dataType.ID(); {
	case id == arrow.BOOL, id == arrow.STRING, id == arrow.BINARY && !isText:
		return []byte(text)
	case !isText:
		return make([]byte, width)
	case id == arrow.BINARY, id == arrow.FIXED_SIZE_BINARY, id == arrow.EXTENSION:
		b, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
		if err != nil {
			t.Fatal(err)
		}
		return b
	}
	number, ok := new(big.Rat).SetString(text)
	if decimal, scaled := dataType.(arrow.DecimalType); ok && scaled {
		number, ok = number.SetString(fmt.Sprint(text, "e", decimal.GetScale()))
	}
	if !ok || !number.IsInt() {
		t.Fatalf("%q is not a %s", text, dataType)
	}
	b := new(big.Int).Mod(number.Num(), new(big.Int).Lsh(big.NewInt(1), uint(8*width))).FillBytes(make([]byte, width))
	slices.Reverse(b)
	return b
}
