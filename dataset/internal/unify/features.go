package unify

import (
	"bytes"
	"encoding/json"

	"github.com/apache/arrow-go/v18/arrow"
)

const huggingFaceKey = "huggingface"

func (t *Table) addFeatures(f *file) {
	info := parse[object](parseObject(valueOf(f.metadata, huggingFaceKey))["info"])
	if features := info["features"]; features != nil {
		t.features.add(f, features, func() object { return parse[object](features) })
	}
}

// describeFeatures keeps only the features of Hugging Face's metadata. The rest is sizes, and a fingerprint under which
// results are cached, none of which is true of a part.
func (t *Table) describeFeatures(m *metadata, fields []arrow.Field) error {
	if t.features.known == nil {
		return nil
	}
	var members [][]byte // in the order of the columns, which a map would lose
	for _, field := range fields {
		found := t.features.of(field, fields)
		err := checkMeaning(found, func(entry json.RawMessage) string {
			if bytes.Contains(entry, []byte(`"ClassLabel"`)) {
				return "the labels " + canonical(string(entry))
			}
			return ""
		})
		if err != nil {
			return err
		}
		if entries := fitting(found, field); len(entries) > 0 {
			members = append(members, bytes.Join([][]byte{encode(field.Name), entries[0]}, []byte(":")))
		}
	}
	m.set(huggingFaceKey, `{"info":{"features":{`+string(bytes.Join(members, []byte(",")))+`}}}`)
	return nil
}
