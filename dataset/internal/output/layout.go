package output

import (
	"fmt"
	"slices"

	"github.com/cleave-go/cleave/dataset/internal/keys"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
)

// A Layout says where a split puts the files of a partition. Package dataset describes them.
type Layout string

// The layouts.
const (
	Flat    Layout = "flat"
	Folders Layout = "folders"
)

// levelsFor returns those of a layout, or of a scheme's own if that is empty. They are nil for a flat one.
func levelsFor(layout Layout, s scheme.Scheme, plan *scheme.Plan) (levels, error) {
	switch {
	case layout == Folders, layout == "" && prefersFolders(s, routing.Of(plan)):
		return levelsOf(plan)
	case layout == Flat, layout == "":
		return nil, nil
	default:
		return nil, fmt.Errorf("unknown layout %q; it must be %q or %q", layout, Flat, Folders)
	}
}

func prefersFolders(s scheme.Scheme, plan *routing.Plan) bool {
	if first := keys.ManifestOf(s); first != nil {
		return first.Folders != nil
	}
	switch s.(type) {
	case scheme.Composed, *scheme.Composed, scheme.Named, *scheme.Named:
		isForeign := func(t *routing.Term) bool { return t.Like != string(scheme.Iceberg) && !t.Constant }
		return plan.Hashed || !slices.ContainsFunc(plan.Terms, isForeign)
	default:
		return plan.Hashed
	}
}

// withBareVoids returns a scheme whose void terms name no column, so that it also binds to files that lack those.
func withBareVoids(s scheme.Scheme, plan *scheme.Plan) (_ scheme.Scheme, err error) {
	terms, ok := s.(scheme.Composed)
	if !ok {
		return s, nil
	}
	terms = slices.Clone(terms)
	for k, term := range routing.Of(plan).Terms {
		if term.Constant && err == nil {
			terms[k], err = scheme.Parse([]byte(`{"version": 1, "kind": "void"}`))
		}
	}
	return terms, err
}
