package output

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/dataset/internal/hive"
	"github.com/cleave-go/cleave/dataset/internal/ipcfile"
	"github.com/cleave-go/cleave/dataset/internal/manifest"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
	"github.com/cleave-go/cleave/scheme"
)

// A level is the folders at one depth of a split, which are named for the values of one term.
type level struct {
	manifest.Folder
	term  *routing.Term
	index int // of its value in a tuple
	key   string
	t     scalar.Type
	guess hive.Guess

	infinity  string // the text of a float that is one
	hasNumber bool   // whether it has any other float

	floats *routing.Key // the column, if it has floats that folders hold as another type

	ordered     map[string]bool // the texts in Order
	lastEntries arrow.ArrayData // from which those were taken
}

// levels are those of a split, from the outermost.
type levels []*level

// levelsOf gives one to each term but the void ones: pyarrow cannot read a folder that is always null.
func levelsOf(plan *scheme.Plan) (all levels, _ error) {
	if routing.Of(plan).Mapping != nil {
		return nil, fmt.Errorf("%w: a worker has no one value for each term, to name its folders; use --layout flat", scheme.ErrInvalid)
	}
	terms := slices.DeleteFunc(slices.Clone(routing.Of(plan).Terms), func(t *routing.Term) bool { return t.Constant && t.Name == "" })
	for index, field := range plan.Fields() { // which those terms have
		term := terms[index]
		if term.Constant {
			continue
		}
		key, err := routing.BindKey(field.Name, arrow.NewSchema([]arrow.Field{field}, nil))
		if err != nil {
			return nil, err
		}
		l := &level{term: term, index: index, key: hive.Key(field.Name), t: key.Type}
		l.Name = field.Name
		l.Column = term.Kind == routing.ByValue && term.Width == 0 && len(term.Keys[0].Path) == 0 && term.Keys[0].Name == l.Name
		l.guess.Lenient = !l.Column
		all = append(all, l)
	}
	return all, nil
}

// holds reports whether folders hold the column of that name.
func (all levels) holds(column string) bool {
	return slices.ContainsFunc(all, func(l *level) bool { return l.Column && l.Name == column })
}

func (all levels) folders() (folders []manifest.Folder) {
	for _, l := range all {
		folders = append(folders, l.Folder)
	}
	return folders
}

// path returns that of the folder of a partition.
func (all levels) path(tuple []any) (_ string, err error) {
	names := make([]string, len(all))
	for i, l := range all {
		var text string
		if names[i], text, err = l.name(tuple[l.index]); err != nil {
			return "", err
		}
		switch {
		case text == "":
		case l.t.IsBytes():
			l.guess.Add(text)
		case strings.HasSuffix(text, "Infinity"):
			l.infinity = text
		default:
			l.hasNumber = true
		}
	}
	return strings.Join(names, "/"), nil
}

// name returns that of the folder for a value, and the value's text.
func (l *level) name(value any) (name, text string, err error) {
	if value == nil {
		return l.key + "=" + hive.Null, "", nil
	}
	cell, err := l.t.FromValue(value)
	if err != nil {
		return "", "", err
	}
	if text = l.spell(cell); l.term.Kind == routing.ByValue {
		err = hive.Check(l.t, cell)
	}
	if err == nil {
		name, err = hive.Name(l.key, text)
	}
	if err != nil {
		return "", "", l.refuse(text, err.Error())
	}
	return name, text, nil
}

func (l *level) spell(cell scalar.Cell) string {
	isPeriod := l.term.Kind == routing.BySlot && l.term.Like == string(scheme.Iceberg) && l.t.Family == scalar.IntegerFamily
	switch {
	case isPeriod && l.term.Months == 12:
		return fmt.Sprintf("%04d", 1970+scalar.SignExtend(cell))
	case isPeriod && l.term.Months == 1:
		years, months := scalar.FloorDivide(scalar.SignExtend(cell), 12)
		return fmt.Sprintf("%04d-%02d", 1970+years, 1+months)
	case isPeriod:
		return time.Unix(scalar.SignExtend(cell)*3600, 0).UTC().Format("2006-01-02-15")
	case l.t.Family == scalar.BinaryFamily && !l.t.UUID && !l.Column:
		return base64.StdEncoding.EncodeToString(cell)
	default:
		return hive.Spell(l.t, cell)
	}
}

func (l *level) refuse(text, reason string) error {
	return fmt.Errorf("%w: the value %.300q of %q cannot name a folder: %s; change it, or use --layout flat, which has no folders",
		scheme.ErrValue, text, l.Name, reason)
}

// checkGuesses fails if readers would misread the values that [levels.path] has been given, taken together.
func (all levels) checkGuesses() error {
	for _, l := range all {
		if text, what, found := l.guess.Misread(); found {
			return l.refuse(text, "like all the others it looks like "+what+", which readers would take it for")
		}
		if l.infinity != "" && !l.hasNumber {
			return l.refuse(l.infinity, "with no other number beside it, DuckDB would take it for a date")
		}
	}
	return nil
}

// noteOrders keeps the entries of the ordered dictionaries that folders hold, since no file does.
func (all levels) noteOrders(record arrow.RecordBatch) error {
	for _, l := range all {
		if !l.Column {
			continue
		}
		data := record.Column(l.term.Keys[0].Column).Data()
		if t, ok := data.DataType().(*arrow.DictionaryType); ok && t.Ordered && !ipcfile.SameBytes(data.Dictionary(), l.lastEntries) {
			if err := l.noteOrder(data.Dictionary()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *level) noteOrder(entries arrow.ArrayData) error {
	if entries.Retain(); l.lastEntries == nil {
		l.ordered = map[string]bool{hive.Null: true}
	} else {
		l.lastEntries.Release()
	}
	l.lastEntries = entries
	for i := range entries.Len() {
		cell, err := l.t.Read(entries, i)
		if err != nil {
			return err
		}
		if cell == nil || hive.Check(l.t, cell) != nil {
			continue
		}
		if text := l.spell(cell); !l.ordered[text] && utf8.ValidString(text) {
			l.ordered[text], l.Order = true, append(l.Order, text)
		}
	}
	return nil
}

func (all levels) release() {
	for _, l := range all {
		if l.lastEntries != nil {
			l.lastEntries.Release()
		}
	}
}
