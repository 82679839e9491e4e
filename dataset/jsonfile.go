package dataset

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/tailscale/hujson"

	"github.com/cleave-go/cleave/internal/strictjson"
	"github.com/cleave-go/cleave/internal/textfile"
	"github.com/cleave-go/cleave/scheme"
)

// readJSON parses a file that may have been edited, and so have a byte order mark, comments and trailing commas.
func readJSON[T any](path string, parse func([]byte) (T, error)) (parsed T, err error) {
	data, err := readText(path)
	const longestEdited = 1 << 20 // that parser builds a tree, and has no bound on its recursion
	if len(data) <= longestEdited && !json.Valid(data) && isShallow(data) {
		if standard, err := hujson.Standardize(data); err == nil {
			data = standard
		}
	}
	if err == nil {
		parsed, err = parse(data)
	}
	if err != nil {
		return parsed, &FileError{path, err}
	}
	return parsed, nil
}

// bracketOrText matches a bracket, or a string or a comment, in which brackets do not count.
var bracketOrText = regexp.MustCompile(`[][{}]|"(?:[^"\\]|\\.)*"?|//.*|(?s:/\*.*?(?:\*/|$))`)

// isShallow reports whether lists and objects nest no deeper than any scheme needs.
func isShallow(data []byte) bool {
	const deepest = 1000
	for depth := 0; depth <= deepest; {
		token := bracketOrText.FindIndex(data)
		if token == nil {
			return true
		}
		switch data[token[0]] {
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
		data = data[token[1]:]
	}
	return false
}

func readText(path string) ([]byte, error) {
	if err := checkLocal(path); err != nil {
		return nil, err
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer f.Close()
	data, err := textfile.Read(f, strictjson.MaxSize)
	if errors.Is(err, textfile.ErrTooLong) {
		kind := scheme.ErrLimit
		if filepath.Base(path) == ManifestName {
			kind = ErrManifest
		}
		return nil, fmt.Errorf("%w: it may have at most %d MiB", kind, strictjson.MaxSize>>20)
	}
	return data, withoutPath(err)
}
