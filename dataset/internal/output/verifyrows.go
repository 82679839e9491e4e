package output

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/dataset/internal/input"
	"github.com/cleave-go/cleave/dataset/internal/keys"
	"github.com/cleave-go/cleave/dataset/internal/manifest"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
)

// A rowCheck routes the keys of a split again.
type rowCheck struct {
	stored    []string            // the keys that the files hold
	folders   []input.FolderValue // those that the split's folders give
	bound     *keys.Binding       // of all those, in that order
	mayHold   func(part, row scheme.Label) bool
	levels    levels // of the split's own folders, or of those that it could have had
	inFolders bool
}

func (v *verifier) checkRows(ctx context.Context, m *manifest.Manifest, engine *cleave.Engine) error {
	parts := make([]manifest.Part, len(v.parts))
	for i, part := range v.parts {
		parts[i] = part.Part
	}
	in, err := input.OpenParts(ctx, v.dir, m, parts)
	if err != nil {
		return err
	}
	defer in.Close()
	if m.OmittedKeys != nil {
		return v.sift(ctx, func(i int, part listedPart) error {
			return new(rowCheck).check(ctx, nil, in.Only(i).Select(), part.Part)
		})
	}
	c, err := v.newRowCheck(in, m.Keys)
	if err != nil {
		return err
	}
	plan := c.bound.Plan
	if m.Keys != nil && plan.Fingerprint() != m.Fingerprint {
		v.report(manifest.Name, "its fingerprint is not that of its scheme and keys")
	}
	if c.inFolders = m.Folders != nil; c.inFolders || routing.Of(plan).Hashed {
		if c.levels, err = levelsOf(plan); err != nil {
			return err
		}
	}
	if err := c.allowForPositions(); err != nil {
		return err
	}
	start, err := newRouter(engine, c.bound)
	if err != nil {
		return err
	}
	defer start.Close()
	return v.sift(ctx, func(i int, part listedPart) error {
		if name := m.NewPart(plan, part.Label(), part.Folder(), part.before).Name; name != part.Name {
			return fmt.Errorf("its name should be %s", name)
		}
		r := *start // each file counts its own rows
		return c.check(ctx, &r, in.Only(i).Select(c.stored...), part.Part)
	})
}

// newRowCheck converts keys to the types that a manifest records. If it records none, they were placed as they are.
func (v *verifier) newRowCheck(in *input.Input, types []manifest.KeyType) (c *rowCheck, err error) {
	c = &rowCheck{mayHold: func(part, row scheme.Label) bool { return part == row }}
	for _, key := range types {
		c.stored = append(c.stored, key.Name)
	}
	if types == nil {
		plan, err := v.scheme.Bind(in.Schema)
		if err != nil {
			return nil, err
		}
		for _, column := range plan.Columns() {
			c.stored = append(c.stored, in.Schema.Field(column).Name)
		}
	}
	fields := in.Select(c.stored...).Schema.Fields()
	for _, key := range types {
		if slices.ContainsFunc(fields, func(f arrow.Field) bool { return f.Name == key.Name }) {
			continue
		}
		field, err := key.Field(false)
		if err != nil {
			return nil, err
		}
		folder, err := v.folderOf(key.Name)
		if err != nil {
			return nil, err
		}
		fields, c.folders = append(fields, field), append(c.folders, folder)
	}
	c.bound, err = keys.Rebind(v.scheme, arrow.NewSchema(fields, new(in.Schema.Metadata())), types)
	return c, err
}

// folderOf finds the folder that gives a key which the files lack, in the split's path or where its links lead.
func (v *verifier) folderOf(key string) (input.FolderValue, error) {
	resolved, _ := filepath.EvalSymlinks(v.dir) // the files have just been read there
	for _, dir := range []string{v.dir, resolved} {
		folders, err := outputFolderValues(dir)
		if err != nil {
			return input.FolderValue{}, err
		}
		if at := slices.IndexFunc(folders, func(f input.FolderValue) bool { return f.Key == key }); at >= 0 {
			return folders[at], nil
		}
	}
	return input.FolderValue{}, fmt.Errorf("%w %q in the files of %s; if it was written to a folder named %s=..., move it back",
		scheme.ErrColumn, key, v.dir, key)
}

// allowForPositions widens mayHold. A split does not record where a row stood in its input, so under a round-robin term
// the row may be in any partition that agrees with its keys on the other terms.
func (c *rowCheck) allowForPositions() (err error) {
	plan := routing.Of(c.bound.Plan)
	if !plan.ByPosition() || len(plan.Terms) == 1 {
		return nil
	}
	if plan.Hashed { // its labels have no digits, so only checkValues can tell
		c.mayHold = func(_, _ scheme.Label) bool { return true }
		return nil
	}
	byKeys := func(combined scheme.Label) int64 { // with 0 as the digit of each round-robin term
		number, weight := int64(combined), int64(1)
		for k, term := range slices.Backward(plan.Terms) {
			if term.Kind == routing.ByPosition {
				number -= number / weight % plan.Radixes[k] * weight
			}
			weight *= plan.Radixes[k]
		}
		return number
	}
	mapped, ok := c.bound.Scheme.(scheme.Mapped)
	if !ok {
		c.mayHold = func(part, row scheme.Label) bool { return byKeys(part) == byKeys(row) }
		return nil
	}
	// A worker's label has no digits, so the rows are routed without the mapping.
	owned := map[[2]int64]bool{}
	for id := range mapped.Mapping.Partitions() {
		owned[[2]int64{int64(mapped.Mapping.Owner(id)), byKeys(scheme.Label(id))}] = true
	}
	c.mayHold = func(part, row scheme.Label) bool { return owned[[2]int64{int64(part), byKeys(row)}] }
	c.bound.Scheme = mapped.Scheme
	c.bound.Plan, err = mapped.Scheme.Bind(c.bound.Schema)
	return err
}

func (c *rowCheck) check(ctx context.Context, r *router, in *input.Input, part manifest.Part) error {
	var rows int64
	var firstTuple []any
	err := in.Each(ctx, func(record arrow.RecordBatch) error {
		rows += record.NumRows()
		if len(c.stored) == 0 { // as under round-robin alone, there are no keys to check
			return nil
		}
		return c.checkRecord(ctx, r, record, part, &firstTuple)
	})
	if err == nil && rows != part.Rows {
		return fmt.Errorf("it has %d rows, not %d", rows, part.Rows)
	}
	return err
}

func (c *rowCheck) checkRecord(ctx context.Context, r *router, record arrow.RecordBatch, part manifest.Part, firstTuple *[]any) error {
	columns, first := slices.Clip(record.Columns()), r.rows
	for _, folder := range c.folders {
		dataType := c.bound.Schema.Field(len(columns)).Type
		column, err := input.FolderColumn(folder.Value, dataType, int(record.NumRows()), memory.NewGoAllocator())
		if err != nil {
			return err
		}
		columns = append(columns, column)
	}
	ids, err := r.route(ctx, columns, record.NumRows(), memory.DefaultAllocator)
	if err != nil {
		return err
	}
	defer ids.Release()
	checked := map[uint32]bool{}
	for row, id := range ids.Values() {
		if row > 0 && (id == ids.Values()[row-1] || checked[id]) {
			continue
		}
		checked[id] = true
		if err := c.checkValues(ids.Tuple(int(id)), part.Folder(), firstTuple); err != nil {
			return fmt.Errorf("row %d is misplaced: %w", first+int64(row), err)
		}
		if label := c.bound.Plan.Label(int(id), ids.Slots); !c.mayHold(part.Label(), label) {
			return fmt.Errorf("row %d is misplaced: it belongs in partition %s", first+int64(row), label)
		}
	}
	return nil
}

// checkValues compares those of a row with its file's folder or, if that has none, with those of its first row.
func (c *rowCheck) checkValues(tuple []any, folder string, first *[]any) error {
	if *first == nil {
		*first = tuple
	}
	names := strings.Split(folder, "/")
	for depth, l := range c.levels {
		value := tuple[l.index]
		switch {
		case l.term.Kind == routing.ByPosition:
		case c.inFolders:
			name, _, err := l.name(value)
			if err != nil {
				return err
			}
			if len(names) != len(c.levels) || names[depth] != name {
				return fmt.Errorf("it belongs beneath %s", name)
			}
		case fmt.Sprintf("%#v", value) != fmt.Sprintf("%#v", (*first)[l.index]):
			return fmt.Errorf("its %s is not that of the first row", l.Name)
		}
	}
	return nil
}
