package scheme

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// ParseTerms reads a list of terms as people write one, such as "day(created), bucket(16, user_id), country".
//
//	col, identity(col)                         [Value]
//	year(col), month(col), day(col), hour(col) [Time]; also years, months, days, hours, date and date_hour
//	bucket(N, col)                             [Hash] like [Iceberg]
//	truncate(W, col)                           [Value] with Truncate
//	hash(N, col, ...)                          [Hash]
//	void(col)                                  null for every row; the column is not read
//
// A function may be in any case, and its number may come last. A column's name is exact, but for blanks around it. Put it
// in "double", 'single' or `back` quotes if it has a comma or a bracket, or could be taken for the number. Within those, a
// quote is written twice.
func ParseTerms(text string) (Composed, error) {
	var terms Composed
	for s := (scanner{text}); ; {
		start := s.rest
		term, err := s.term()
		if err == nil && s.rest != "" && !s.take(",") {
			err = fmt.Errorf("expected a comma before %.40q", s.rest)
		}
		if err != nil {
			return nil, fmt.Errorf("%w: in %.80q: %w", ErrInvalid, strings.TrimSpace(start), err)
		}
		if err := Validate(term); err != nil {
			return nil, fmt.Errorf("in %.80q: %w", strings.Trim(strings.TrimSuffix(start, s.rest), " ,"), err)
		}
		if terms = append(terms, term); s.rest == "" {
			break
		}
	}
	if err := terms.validate(); err != nil {
		return nil, err
	}
	return terms, nil
}

// A scanner holds the text that has not been read.
type scanner struct{ rest string }

// take reads a sign if that comes next, and the blanks around it.
func (s *scanner) take(sign string) bool {
	rest, found := strings.CutPrefix(strings.TrimSpace(s.rest), sign)
	s.rest = strings.TrimSpace(rest)
	return found
}

func (s *scanner) term() (Scheme, error) {
	first, err := s.word()
	if err != nil || !s.take("(") {
		return Value{Key: first.text}, err
	}
	var arguments []word
	for more := true; more; more = s.take(",") {
		argument, err := s.word()
		if err != nil {
			return nil, err
		}
		arguments = append(arguments, argument)
	}
	if !s.take(")") {
		return nil, errors.New("a closing bracket is missing")
	}
	return call(strings.ToLower(first.text), arguments)
}

// A word is a name or a number.
type word struct {
	text   string
	quoted bool
}

const quotes = "\"'`"

// word reads one, which may be a path whose names are quoted one by one.
func (s *scanner) word() (w word, _ error) {
	for s.rest = strings.TrimSpace(s.rest); s.rest != "" && strings.Contains(quotes, s.rest[:1]); {
		name, err := s.quoted()
		w = word{w.text + name, true}
		if err != nil || !s.take(".") {
			return w, err
		}
		w.text += "."
	}
	end := strings.IndexAny(s.rest, ",()")
	if end < 0 {
		end = len(s.rest)
	}
	for _, quote := range quotes {
		if dot := strings.Index(s.rest[:end], "."+string(quote)); dot >= 0 {
			w.text, s.rest = w.text+s.rest[:dot+1], s.rest[dot+1:]
			rest, err := s.word()
			return word{w.text + rest.text, true}, err
		}
	}
	bare := strings.TrimSpace(s.rest[:end])
	if bare == "" {
		return w, errors.New("a column's name is missing")
	}
	w.text, s.rest = w.text+bare, s.rest[end:]
	return w, nil
}

// quoted reads from a quote to its match.
func (s *scanner) quoted() (string, error) {
	quote := s.rest[:1]
	var parts []string
	for strings.HasPrefix(s.rest, quote) {
		part, rest, closed := strings.Cut(s.rest[1:], quote)
		if !closed {
			return "", fmt.Errorf("a closing %s is missing", quote)
		}
		parts, s.rest = append(parts, part), rest
	}
	return strings.Join(parts, quote), nil
}

func (w word) isNumber() bool {
	_, err := strconv.Atoi(w.text)
	return !w.quoted && !errors.Is(err, strconv.ErrSyntax)
}

// call returns the term that a function makes of its arguments.
func call(function string, arguments []word) (Scheme, error) {
	if of := ofColumn[function]; of != nil {
		if len(arguments) != 1 {
			return nil, fmt.Errorf("%s takes one column", function)
		}
		return of(arguments[0].text), nil
	}
	of, usage := ofNumber[function], fmt.Errorf("%s takes a whole number and a column, as in %[1]s(16, id)", function)
	if of == nil && function != "hash" {
		return nil, fmt.Errorf("%q is none of year, month, day, hour, bucket, truncate, hash, identity and void; "+
			"if the bracket is part of a column's name, put that in quotes", function)
	}
	var numbers, columns []string
	for _, argument := range arguments {
		if argument.isNumber() {
			numbers = append(numbers, argument.text)
		} else {
			columns = append(columns, argument.text)
		}
	}
	switch {
	case len(numbers) > 1:
		return nil, fmt.Errorf("%w; if a number is a column's name, put it in quotes", usage)
	case len(numbers) == 0 || len(columns) == 0 || of != nil && len(columns) > 1:
		return nil, usage
	}
	n, err := strconv.Atoi(numbers[0])
	switch {
	case err != nil || n < 1:
		return nil, fmt.Errorf("%s is out of range for %s", numbers[0], function)
	case of == nil:
		return Hash{Keys: columns, Partitions: n}, nil
	}
	return of(n, columns[0]), nil
}

// Iceberg's transforms, by all the names that its specification and Spark have for them.
var (
	ofColumn = map[string]func(key string) Scheme{
		"identity": func(key string) Scheme { return Value{Key: key} },
		"void":     func(key string) Scheme { return void{key} },
		"year":     Year.of, "years": Year.of,
		"month": Month.of, "months": Month.of,
		"day": Day.of, "days": Day.of, "date": Day.of,
		"hour": Hour.of, "hours": Hour.of, "date_hour": Hour.of,
	}
	ofNumber = map[string]func(n int, key string) Scheme{
		"bucket":   func(n int, key string) Scheme { return Hash{Keys: []string{key}, Partitions: n, Like: Iceberg} },
		"truncate": func(n int, key string) Scheme { return Value{key, n} },
	}
)

func (p Period) of(key string) Scheme { return Time{key, p} }
