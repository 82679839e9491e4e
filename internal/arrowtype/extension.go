package arrowtype

import (
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// The keys of the metadata that makes a field's type an extension.
const (
	ExtensionNameKey       = "ARROW:extension:name"
	ExtensionParametersKey = "ARROW:extension:metadata"
)

// Extension returns the extension type that has the given name and serialised parameters. If the program has
// registered none that takes them, the result is a stand-in that carries them along unchanged.
func Extension(name, parameters string, storage arrow.DataType) arrow.ExtensionType {
	if registered := arrow.GetExtensionType(name); registered != nil {
		if t, err := registered.Deserialize(storage, parameters); err == nil {
			return t
		}
	}
	return &extension{arrow.ExtensionBase{Storage: storage}, name, parameters}
}

type extension struct {
	arrow.ExtensionBase
	name, parameters string
}

type extensionArray struct{ array.ExtensionArrayBase }

func (e *extension) ExtensionName() string { return e.name }
func (e *extension) String() string        { return "extension<" + e.name + ">" }
func (e *extension) Serialize() string     { return e.parameters }
func (*extension) ArrayType() reflect.Type { return reflect.TypeFor[extensionArray]() }

func (e *extension) ExtensionEquals(other arrow.ExtensionType) bool {
	return e.name == other.ExtensionName() && e.parameters == other.Serialize() && arrow.TypeEqual(e.Storage, other.StorageType())
}

func (e *extension) Deserialize(storage arrow.DataType, parameters string) (arrow.ExtensionType, error) {
	return &extension{arrow.ExtensionBase{Storage: storage}, e.name, parameters}, nil
}
