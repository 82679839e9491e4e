package strictjson_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cleave-go/cleave/internal/strictjson"
)

type file struct {
	Name  string            `json:"name"`
	Count int               `json:"count"`
	Ratio float64           `json:"ratio"`
	On    bool              `json:"on"`
	IDs   []uint16          `json:"ids"`
	Names map[uint8]string  `json:"names"`
	Point *point            `json:"point"`
	Shape *shape            `json:"shape"`
	Later []json.RawMessage `json:"later"`
	Any   any               `json:"any"`
}

type point struct {
	X    int     `json:"x"`
	Note *string `json:"note"`
}

var errPoint = errors.New("bad point")

func (p *point) UnmarshalJSON(data []byte) error {
	type fields point
	if err := strictjson.Struct(data, (*fields)(p)); err != nil {
		return fmt.Errorf("%w: %w", errPoint, err)
	}
	if p.X < 0 {
		return fmt.Errorf("%w: it is negative", errPoint)
	}
	return nil
}

type shape struct {
	name   string
	points []point
	circle struct {
		Radius int `json:"radius"`
	}
}

func (s *shape) UnmarshalJSON(data []byte) (err error) {
	s.name, err = strictjson.Enum(data, map[string]any{"Empty": nil, "Line": &s.points, "Circle": &s.circle})
	return err
}

// lines puts a line break for each |.
func lines(text string) []byte { return []byte(strings.ReplaceAll(text, "|", "\n")) }

func TestMessages(t *testing.T) {
	const cases = `the value must be one of {"Circle": ...}, "Empty", {"Line": ...}`
	for _, c := range [][2]string{
		{``, `line 1: unexpected EOF`},
		{`{|"name": "a"|`, `line 3: unexpected EOF`},
		{`{|"name": "a",|}`, `line 2: invalid character ',' at start of value`},
		{`{}|{}`, `line 2: invalid character '{' after top-level value`},
		{`|[]`, `line 2: the value must be an object, not an array`},
		{`{"count": 4,|"COUNT": 8}`, `line 2: unknown field "COUNT"`},
		{`{"count": 4,|"c\u006funt": 8}`, `line 2: "count" occurs twice`},
		{`{"later": [{"a": 1,|"a": 2}]}`, `line 2: "a" occurs twice`},
		{`{"names": {"1": "a",|"1": "b"}}`, `line 2: "1" occurs twice`},
		{"{|\"name\": \"caf\xe9\"}", `line 2: the text is not UTF-8; save it as UTF-8`},
		{`{|"name": "\ud83d alone"}`, `line 2: invalid surrogate pair "\\ud83d alone" in string`},
		{`{|"name": 7}`, `line 2: "name" must be a string, not a number`},
		{`{"count":|"8"}`, `line 2: "count" must be a whole number that fits 64 bits, not a string`},
		{`{"count": 1.5}`, `line 1: "count" must be a whole number that fits 64 bits, not 1.5`},
		{`{"ratio": true}`, `line 1: "ratio" must be a number, not true`},
		{`{"on": 1}`, `line 1: "on" must be true or false, not a number`},
		{`{"ids": {}}`, `line 1: "ids" must be an array, not an object`},
		{`{"ids": [1,|-1]}`, `line 2: "ids/1" must be a whole number from 0 to 65535, not -1`},
		{`{"ids": [65536]}`, `line 1: "ids/0" must be a whole number from 0 to 65535, not 65536`},
		{`{"names": {"x": "a"}}`, `line 1: "names/x" must be a whole number from 0 to 255, not "x"`},

		{`{|"point": {|"x": 1,|"y": 2}}`, `line 4: in "point": bad point: unknown field "y"`},
		{`{|"point": {|"x": null}}`, `line 3: in "point": bad point: "x" cannot be null`},
		{`{|"point":|{"note": "a"|}}`, `line 3: in "point": bad point: missing field "x"`},
		{`{|"point": {|"x": -1}}`, `line 2: in "point": bad point: it is negative`},
		{`{|"shape": "Line"}`, `line 2: in "shape": ` + cases},
		{`{|"shape": "empty"}`, `line 2: in "shape": ` + cases},
		{`{|"shape": {}}`, `line 2: in "shape": ` + cases},
		{`{|"shape": {"Empty": null}}`, `line 2: in "shape": ` + cases},
		{`{|"shape": {"Line": [], "Circle": {"radius": 1}}}`, `line 2: in "shape": ` + cases},
		{`{|"shape": {"Line":|null}}`, `line 3: in "shape": in "Line": the value cannot be null`},
		{`{|"shape": {"Line": [|null]}}`, `line 3: in "shape": in "Line": "0" cannot be null`},
		{`{|"shape": {|"Circle": {}|}}`, `line 3: in "shape": in "Circle": missing field "radius"`},
		{`{|"shape": {|"Line": [|{"x": 1},|{|"z": 1}]}}`, `line 6: in "shape": in "Line": in "1": bad point: unknown field "z"`},
	} {
		if err := strictjson.Unmarshal(lines(c[0]), new(file)); fmt.Sprint(err) != c[1] {
			t.Errorf("%s\n got %v\nwant %s", c[0], err, c[1])
		}
	}
}

func TestANestedErrorKeepsItsKind(t *testing.T) {
	if err := strictjson.Unmarshal(lines(`{"shape": {"Line": [{}]}}`), new(file)); !errors.Is(err, errPoint) {
		t.Error(err)
	}
}

func TestWithin(t *testing.T) {
	for _, c := range [][2]string{
		{`{|"later": [{},|{|"nam": 1}]}`, `line 4: part: unknown field "nam"`},
		{`{|"later": [|{"point":|{|"x": "1"}}]}`, `line 5: part: in "point": bad point: "x" must be a whole number that fits 64 bits, not a string`},
		{`{"count": 1,|"later": [1]}`, `part: the value must be an object, not a number`}, // which 1 is not known
		{`{"later": [{}]}`, `<nil>`},
	} {
		var f file
		data := lines(c[0])
		if err := strictjson.Unmarshal(data, &f); err != nil {
			t.Fatal(err)
		}
		err := strictjson.Unmarshal(f.Later[len(f.Later)-1], new(file))
		if err != nil {
			err = fmt.Errorf("part: %w", err)
		}
		if got := strictjson.Within(data, err); fmt.Sprint(got) != c[1] || !errors.Is(got, err) {
			t.Errorf("%s\n got %v\nwant %s", c[0], got, c[1])
		}
	}
}

func TestUnmarshalKnown(t *testing.T) {
	var f file
	if err := strictjson.UnmarshalKnown([]byte(`{"count": 4, "COUNT": 8, "more": [null]}`), &f); err != nil || f.Count != 4 {
		t.Errorf("the count is %d, %v", f.Count, err)
	}
	for _, text := range []string{`{"more": 1, "more": 2}`, `{"more": "\udcb0"}`, `{"more": [}`} {
		if strictjson.UnmarshalKnown([]byte(text), &f) == nil {
			t.Errorf("%s is accepted", text)
		}
	}
}

func TestWhatSerdeAllows(t *testing.T) {
	for text, want := range map[string]string{
		` "Empty" `:                                    "Empty",
		`{"Circle": {"radius": 1, "more": 2}}`:         "Circle",
		`{"Line": [{"x": 1}, {"x": 2, "note": null}]}`: "Line",
	} {
		var s shape
		err := s.UnmarshalJSON([]byte(text))
		if err != nil || s.name != want || want == "Line" && !slices.Equal(s.points, []point{{X: 1}, {X: 2}}) {
			t.Errorf("%s: got %+v, %v", text, s, err)
		}
	}
}

// The error must come from the limit on depth, long before the text's missing end.
func TestDeepNestingIsRefused(t *testing.T) {
	for _, field := range []string{"any", "later", "shape", "unknown"} {
		text := `{"` + field + `":` + strings.Repeat(`[{"a":`, 1<<20)
		if err := strictjson.UnmarshalKnown([]byte(text), new(file)); fmt.Sprint(err) != "line 1: exceeded max depth" {
			t.Errorf("%s: %.200v", field, err)
		}
	}
}

func TestALongNameGivesAShortMessage(t *testing.T) {
	long := strings.Repeat("9", 1<<16)
	for _, text := range []string{`{"` + long + `": 1}`, `{"count": ` + long + `}`, `{"names": {"` + long + `": ""}}`} {
		if err := strictjson.Unmarshal([]byte(text), new(file)); err == nil || len(err.Error()) > 200 {
			t.Errorf("%.300v", err)
		}
	}
}

func TestMarshal(t *testing.T) {
	if got, err := strictjson.Marshal([]any{"<é\u2028", []int(nil)}); string(got) != `["<é\u2028",[]]` {
		t.Errorf("got %s, %v", got, err)
	}
	if got, err := strictjson.Marshal("\xFF"); err == nil {
		t.Errorf("got %s", got)
	}
}

func FuzzEveryErrorHasALine(f *testing.F) {
	f.Add([]byte(`{"name":"a","ids":[1],"names":{"1":"a"},"point":{"x":1},"shape":{"Line":[{"x":1}]},"any":[1e9]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := strictjson.Unmarshal(data, new(file)); err != nil && !strings.HasPrefix(err.Error(), "line ") {
			t.Error(err)
		}
	})
}
