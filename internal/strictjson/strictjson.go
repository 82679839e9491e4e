// Package strictjson is cleave's one way to read JSON. Names are case-sensitive and may not repeat, the text must be
// valid Unicode, and nesting has a limit. Errors are worded for someone who edits the file, and give its line.
//
// An UnmarshalJSON method that calls this package has its lines counted from the start of the whole file. A part that is
// set aside and decoded later needs [Within] for that.
package strictjson

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxSize is the most bytes in a JSON file. It is the limit to give to textfile.Read.
const MaxSize = 256 << 20

// Unmarshal decodes one of cleave's own formats, in which an unknown name is an error.
func Unmarshal(data []byte, into any) error {
	return explain(data, json.Unmarshal(data, into, json.RejectUnknownMembers(true)))
}

// UnmarshalKnown is [Unmarshal] for a reader that wants only some of an object's members.
func UnmarshalKnown(data []byte, into any) error { return explain(data, json.Unmarshal(data, into)) }

// UnmarshalMetadata is [UnmarshalKnown] for what another tool has noted about a table, and would read back: the last of a
// repeated name counts, and invalid Unicode is replaced. To refuse such a text would hide all else that it says.
func UnmarshalMetadata(data []byte, into any) error {
	return json.Unmarshal(data, into, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// Marshal writes the forms of other systems: a nil slice is [], and nothing is escaped for HTML. A string that is not
// UTF-8 is an error.
func Marshal(value any) ([]byte, error) { return json.Marshal(value, jsontext.EscapeForJS(true)) }
