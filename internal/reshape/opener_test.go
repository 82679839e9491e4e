package reshape

import (
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/arrowtype"
)

func packedWith(t *testing.T, dataType arrow.DataType) *batch.Packed {
	field := arrow.Field{Name: "a", Type: dataType}
	column, err := batch.NewColumn(field)
	if err != nil {
		t.Fatal(err)
	}
	header, _, _ := Describe(&batch.Batch{Schema: arrow.NewSchema([]arrow.Field{field}, nil), Columns: []batch.Column{column}})
	return &batch.Packed{Header: header}
}

func TestARefusedTypeIsGivenItsCause(t *testing.T) {
	_, err := Open(packedWith(t, &arrow.Decimal128Type{Precision: 99}))
	if !errors.Is(err, batch.ErrPacked) || !strings.Contains(err.Error(), "precision") {
		t.Errorf("got %v", err)
	}
}

type faultyExtension struct{ arrow.ExtensionType }

func (faultyExtension) Deserialize(arrow.DataType, string) (arrow.ExtensionType, error) {
	panic("a bug")
}

func TestAnExtensionsPanicIsNotBlamedOnTheHeader(t *testing.T) {
	faulty := faultyExtension{arrowtype.Extension("example.faulty", "", arrow.PrimitiveTypes.Int8)}
	if err := arrow.RegisterExtensionType(faulty); err != nil {
		t.Fatal(err)
	}
	defer func() {
		if cause := recover(); cause != "a bug" {
			t.Errorf("the panic is %v", cause)
		}
		if err := arrow.UnregisterExtensionType(faulty.ExtensionName()); err != nil {
			t.Error(err)
		}
	}()
	_, err := Open(packedWith(t, faulty))
	t.Errorf("got %v", err)
}
