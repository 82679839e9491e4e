package hive

import (
	"regexp"
	"strconv"
	"time"
)

// A Guess foresees the type that readers will infer for a column of text. If all its values look like numbers, say, they take
// them for that, and 007 comes back as 7. The zero value has seen none.
type Guess struct {
	// Lenient is for a column that only serves to prune, whose values need not come back as long as they stay apart.
	Lenient bool

	unlike, inexact uint   // a bit for each of lookalikes, and of exactForms, that some value is not
	first, changed  string // the first value, and the first with which no exact form was left
}

const (
	month, day = `(0?[1-9]|1[0-2])`, `(0?[1-9]|[12]\d|3[01])`
	date       = `(-?\d{2,}[- ]` + month + `[- ]` + day + `|\d+[-/.]` + month + `[-/.]` + day + `|` + day + `[-/.]` + month + `[-/.]\d+)`
)

// lookalikes match all that any reader might take for another type.
var lookalikes = []struct {
	what    string
	pattern *regexp.Regexp
}{
	{"a number", regexp.MustCompile(`(?i)^\s*[-+]?(0x[0-9a-f_]+|0b[01_]+|(\pN+\.?\pN*|\.\pN+)(e[-+]?\d+)?[df]?|inf|infinity|nan)\s*$`)},
	{"a boolean", regexp.MustCompile(`(?i)^(true|false)$`)},
	{"a date", regexp.MustCompile(`(?i)^\s*(` + date + `((\s+|T)\d{1,2}(:?\d.*)?| \(BC\))?|\d{8}T\d{4}.*|epoch|-?inf(inity)?)\s*$`)},
	{"a time", regexp.MustCompile(`^\s*\d{1,2}:\d{1,2}(:\d{1,2}(\.\d+)?)?\s*$`)},
}

// exactForms are the spellings that such a type gives back, if all the values have the same one.
var exactForms = []func(g *Guess, text string) bool{
	func(_ *Guess, text string) bool { return plainInteger.MatchString(text) },
	func(_ *Guess, text string) bool { return text == "true" || text == "false" },
	func(_ *Guess, text string) bool {
		day, err := time.Parse(time.DateOnly, text)
		return err == nil && day.Year() > 0 // DuckDB spells the year 0 as 1 BC
	},
	func(_ *Guess, text string) bool {
		f, _ := strconv.ParseFloat(text, 64)
		return plainFraction.MatchString(text) && spellFloat(f, strconv.FormatFloat(f, 'f', -1, 64)) == text
	},
	func(g *Guess, text string) bool {
		return g.Lenient && digits.MatchString(text) && len(text) == len(g.first)
	},
}

var (
	plainInteger  = regexp.MustCompile(`^(0|-?[1-9]\d{0,37})$`)
	plainFraction = regexp.MustCompile(`^-?\d+\.\d+$`)
	digits        = regexp.MustCompile(`^\d{1,38}$`)
)

// Add takes in a value that is neither null nor empty.
func (g *Guess) Add(text string) {
	if g.first == "" {
		g.first = text
	}
	for i, kind := range lookalikes {
		if g.unlike>>i&1 == 0 && !kind.pattern.MatchString(text) {
			g.unlike |= 1 << i
		}
	}
	for i, isExact := range exactForms {
		if g.inexact>>i&1 == 0 && !isExact(g, text) {
			g.inexact |= 1 << i
		}
	}
	if g.changed == "" && g.inexact == 1<<len(exactForms)-1 {
		g.changed = text
	}
}

// Misread returns a value that some reader would change, and what it would be taken for.
func (g *Guess) Misread() (text, what string, found bool) {
	for i, kind := range lookalikes {
		if g.changed != "" && g.unlike>>i&1 == 0 {
			return g.changed, kind.what, true
		}
	}
	return "", "", false
}
