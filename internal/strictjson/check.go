package strictjson

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// Check refuses what encoding/json would quietly read as something else: bytes that are not UTF-8, half of a surrogate
// pair, and a name that occurs twice in one object, at any depth.
func Check(data []byte) error {
	if !utf8.Valid(data) || !json.Valid(data) {
		return errors.New("the text is not JSON in UTF-8")
	}
	var open []map[string]bool // the names so far of each object that has not ended
	var last []byte            // string, with its quotes
	for at := 0; at < len(data); at++ {
		switch data[at] {
		case '{':
			open = append(open, map[string]bool{})
		case '}':
			open = open[:len(open)-1]
		case '"':
			size, err := stringSize(data[at:])
			if err != nil {
				return err
			}
			last, at = data[at:at+size], at+size-1
		case ':':
			var name string
			_ = json.Unmarshal(last, &name) // it is a valid string
			if open[len(open)-1][name] {
				return fmt.Errorf("%q occurs twice", name)
			}
			open[len(open)-1][name] = true
		}
	}
	return nil
}

const escapeSize = len(`\u0000`)

// stringSize measures the string with which valid JSON starts.
func stringSize(data []byte) (int, error) {
	at := 1
	for data[at] != '"' {
		switch unit := codeUnit(data[at:]); {
		case !utf16.IsSurrogate(unit):
			if data[at] == '\\' {
				at++
			}
			at++
		case utf16.DecodeRune(unit, codeUnit(data[at+escapeSize:])) == utf8.RuneError:
			return 0, fmt.Errorf("%s is only half of a character", data[at:at+escapeSize])
		default:
			at += 2 * escapeSize
		}
	}
	return at + 1, nil
}

// codeUnit returns the UTF-16 unit that is escaped at the start of the rest of a string, or 0 if none is.
func codeUnit(rest []byte) rune {
	if rest[0] != '\\' || rest[1] != 'u' {
		return 0
	}
	unit, _ := strconv.ParseUint(string(rest[2:escapeSize]), 16, 16) // valid JSON has four digits there
	return rune(unit)
}
