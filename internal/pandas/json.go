package pandas

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/cleave-go/cleave/internal/strictjson"
)

// Python writes NaN and the infinities as bare words, which JSON lacks. They are parsed as strings that start with this.
const numberMark = `\u0000number `

var (
	stringOrWord = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)
	markedWord   = regexp.MustCompile(`"` + regexp.QuoteMeta(numberMark) + `([-\w]+)"`)
)

// Parse returns the zero value unless text is a T: metadata that is not what it should be reads as empty.
func Parse[T any](text json.RawMessage) (v T) {
	if len(text) == 0 || strictjson.UnmarshalMetadata(text, &v) != nil {
		return *new(T)
	}
	return v
}

// ParseObject returns the members of an object that Python may have written, or nil if the text is none. Pass any text
// that is made of them to [RestoreNumbers].
func ParseObject(text string) map[string]json.RawMessage {
	if strings.Contains(text, "NaN") || strings.Contains(text, "Infinity") {
		text = stringOrWord.ReplaceAllStringFunc(text, func(token string) string {
			if token[0] == '"' {
				return token
			}
			return `"` + numberMark + token + `"`
		})
	}
	return Parse[map[string]json.RawMessage]([]byte(text))
}

// RestoreNumbers writes NaN and the infinities as Python does.
func RestoreNumbers(text string) string { return markedWord.ReplaceAllString(text, "$1") }
