package arrowv17_test

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	arrow17 "github.com/apache/arrow/go/v17/arrow"
	array17 "github.com/apache/arrow/go/v17/arrow/array"
	ipc17 "github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/arrowv17"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/internal/testkit/guard"
	"github.com/cleave-go/cleave/internal/testkit/vectors"
	"github.com/cleave-go/cleave/scheme"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The conformance suite has the values. Here it is that the bytes are shared, and last as long as either record.
func TestBuffersAreSharedAndReleased(t *testing.T) {
	g := arrowgen.New(1)
	allocator := guard.New(t, guard.End)
	g.Allocator = allocator
	record := g.Record(50, arrow.BinaryTypes.String, arrow.ListOf(arrow.PrimitiveTypes.Int32))
	var stream bytes.Buffer
	check(t, ipc.NewWriter(&stream, ipc.WithSchema(record.Schema())).Close())
	reader, err := ipc17.NewReader(&stream)
	check(t, err)

	text, live := record.Column(0).Data().Buffers()[2].Bytes(), allocator.Live()
	old, err := arrowv17.Export(record, reader.Schema())
	check(t, err)
	record.Release()
	again, err := arrowv17.Import(old)
	check(t, err)
	defer again.Release()
	old.Release()
	if &again.Column(0).Data().Buffers()[2].Bytes()[0] != &text[0] || allocator.Live() != live {
		t.Errorf("the bytes were copied, or %d of %d buffers freed", live-allocator.Live(), live)
	}
	if _, err := arrowv17.Export(again, arrow17.NewSchema(reader.Schema().Fields()[:1], nil)); err == nil {
		t.Error("a record was exported under another schema")
	}
}

type colour struct{ arrow17.ExtensionBase }

type colourArray struct{ array17.ExtensionArrayBase }

func (*colour) ArrayType() reflect.Type                        { return reflect.TypeFor[colourArray]() }
func (*colour) ExtensionName() string                          { return "example.colour" }
func (*colour) Serialize() string                              { return "srgb" }
func (c *colour) ExtensionEquals(o arrow17.ExtensionType) bool { return o == c }

func (c *colour) Deserialize(arrow17.DataType, string) (arrow17.ExtensionType, error) { return c, nil }

func TestAnExtensionTypeComesBackAsItself(t *testing.T) {
	dataType := &colour{arrow17.ExtensionBase{Storage: arrow17.BinaryTypes.String}}
	plain, err := arrowv17.Export(vectors.Record(t, []string{"utf8"}, []any{"a"}),
		arrow17.NewSchema([]arrow17.Field{{Name: "k0", Type: dataType.Storage, Nullable: true}}, nil))
	check(t, err)
	schema := arrow17.NewSchema([]arrow17.Field{{Name: "k0", Type: dataType}}, nil)
	record := array17.NewRecord(schema, []arrow17.Array{array17.NewExtensionArrayWithStorage(dataType, plain.Column(0))}, 1)

	p, err := arrowv17.New(cleave.Default(), scheme.Hash{Keys: []string{"k0"}, Partitions: 256}, schema)
	check(t, err)
	parts, err := p.Partition(t.Context(), record)
	check(t, err)
	got, ok := parts.Record(60).Column(0).(*colourArray)
	if !ok || !slices.Equal(got.Storage().(*array17.String).ValueBytes(), []byte("a")) {
		t.Errorf("got %v", parts.Record(60))
	}
}

func TestATypeThatOnlyV17Allows(t *testing.T) {
	field := arrow17.Field{Name: "a", Type: arrow17.Null}
	union := arrow17.DenseUnionOf([]arrow17.Field{field, field}, []arrow17.UnionTypeCode{4, 4})
	if _, err := arrowv17.Schema(arrow17.NewSchema([]arrow17.Field{{Type: union}}, nil)); !errors.Is(err, batch.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}
