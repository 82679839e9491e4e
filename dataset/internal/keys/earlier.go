package keys

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/dataset/internal/cast"
	"github.com/cleave-go/cleave/dataset/internal/input"
	"github.com/cleave-go/cleave/dataset/internal/local"
	"github.com/cleave-go/cleave/dataset/internal/manifest"
	"github.com/cleave-go/cleave/scheme"
)

// An earlierSplit is the scheme of a split. Another table's keys must meet those of that split.
type earlierSplit struct {
	scheme.Scheme
	path     string // of the manifest
	manifest *manifest.Manifest
}

// ReadScheme reads a scheme file, or the scheme in a manifest or in the folder of a split.
func ReadScheme(path string) (scheme.Scheme, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, manifest.Name)
	}
	s, m, err := manifest.ReadScheme(path)
	switch {
	case err != nil:
		return nil, err
	case m == nil, m.Keys == nil && m.Fingerprint == "" && m.Folders == nil: // there are no keys to meet
		return s, nil
	default:
		return &earlierSplit{s, path, m}, nil
	}
}

// ManifestOf returns that of the split whose scheme s is, or nil.
func ManifestOf(s scheme.Scheme) *manifest.Manifest {
	if first, ok := s.(*earlierSplit); ok {
		return first.manifest
	}
	return nil
}

// Bind refuses keys that would not meet the split's.
func (s *earlierSplit) Bind(schema *arrow.Schema) (*scheme.Plan, error) {
	plan, err := s.Scheme.Bind(schema)
	if err != nil || s.hasFingerprintOf(plan) {
		return plan, err
	}
	// A duration that was placed as an integer meets only one of the same unit, which a plan does not show.
	if types := s.manifest.Keys; types != nil && !slices.ContainsFunc(types, manifest.KeyType.HasIntegerDurations) {
		if first, err := Rebind(s.Scheme, schema, types); err == nil && first.Plan.Meets(plan) {
			return plan, nil
		}
	}
	return nil, fmt.Errorf("%w: these keys would not meet those of %s, whose types differ; dataset.Split and "+
		"dataset.Route convert them", scheme.ErrType, s.path)
}

// hasFingerprintOf is false for a plan with a round-robin term, whose empty fingerprint says nothing of its keys.
func (s *earlierSplit) hasFingerprintOf(plan *scheme.Plan) bool {
	return s.manifest.Fingerprint != "" && s.manifest.Fingerprint == plan.Fingerprint()
}

// keysThatMeet returns the input's keys, with the split's types where their own would not meet those.
func (s *earlierSplit) keysThatMeet(ctx context.Context, in *input.Input, output manifest.Format) (_ []key, err error) {
	types := s.manifest.Keys
	if types == nil && s.manifest.Folders == nil { // one in folders has none only if its scheme has none
		if types, err = s.recoverKeys(ctx, in.Schema); err != nil {
			_, missing := keysOf(s.Scheme, in.Schema)
			return nil, cmp.Or(missing, err)
		}
	}
	theirs, err := recordedKeys(s.Scheme, in.Schema, types)
	if errors.Is(err, manifest.Err) {
		err = local.At(s.path, err)
	}
	if err != nil {
		return nil, err
	}
	own, err := asRead(ctx, in, theirs, output)
	if err != nil {
		return nil, err
	}
	for i, k := range theirs {
		var ok bool
		if theirs[i].KeyType, ok = k.NamedAs(own[i].KeyType); !ok {
			return nil, s.mismatch(own[i].KeyType, k.KeyType)
		}
		if s.manifest.Keys == nil && k.calendar == rebaseCalendar { // such a split was placed without rebasing
			theirs[i].calendar = refuseCalendar
		}
	}
	return s.keepOwnTypes(in.Schema, own, theirs)
}

// keepOwnTypes starts from the split's keys, and lets each column keep its own type where that moves no row.
func (s *earlierSplit) keepOwnTypes(schema *arrow.Schema, own, theirs []key) ([]key, error) {
	b, err := newBinding(s.Scheme, schema, theirs)
	if err != nil {
		return nil, err
	}
	first := b.Plan
	for i, k := range own {
		placed := b.keys[i].KeyType
		if k.Equal(placed) || k.Type == arrow.Null.Name() || k.HasIntegerDurations() || placed.HasIntegerDurations() {
			continue
		}
		kept := slices.Clone(b.keys)
		for j := range kept { // a scheme may name a column twice
			if kept[j].Name == k.Name {
				kept[j].KeyType = k.KeyType
			}
		}
		if other, err := newBinding(s.Scheme, schema, kept); err == nil && other.Plan.Meets(first) {
			b = other
		}
	}
	for _, c := range b.conversions {
		if !cast.Possible(c.plain.Type, c.value.Type) {
			return nil, s.mismatch(c.from, c.to)
		}
	}
	return b.keys, nil
}

func (s *earlierSplit) mismatch(own, theirs manifest.KeyType) error {
	return fmt.Errorf("%w: key column %q is %s, but is %s in %s, so equal keys would not meet; give both one type",
		scheme.ErrType, own.Name, own, theirs, s.path)
}

// recoverKeys finds the key types of a manifest that records none. They are those of the schema or of the split's
// files, provided that they give its fingerprint. That does not cover the names of a struct's fields; the files do.
func (s *earlierSplit) recoverKeys(ctx context.Context, schema *arrow.Schema) ([]manifest.KeyType, error) {
	own := s.provenKeys(schema)
	if own != nil && !slices.ContainsFunc(own, func(key manifest.KeyType) bool { return key.Items != nil }) {
		return own, nil
	}
	in, err := input.OpenParts(ctx, filepath.Dir(s.path), s.manifest, s.manifest.Files)
	if err == nil {
		defer in.Close()
		if keys := s.provenKeys(in.Schema); keys != nil {
			return keys, nil
		}
	}
	if own != nil {
		return own, context.Cause(ctx)
	}
	return nil, cmp.Or(context.Cause(ctx), fmt.Errorf(
		"%w: these keys would not meet those of %s, which does not record their types; keep it with its files, or "+
			"split that table again", scheme.ErrType, s.path))
}

// provenKeys returns the types of the schema's keys if they give the split's fingerprint, and otherwise nil.
func (s *earlierSplit) provenKeys(schema *arrow.Schema) (keys []manifest.KeyType) {
	if plan, err := s.Scheme.Bind(schema); err == nil && s.hasFingerprintOf(plan) {
		for _, column := range plan.Columns() {
			keys = append(keys, manifest.KeyTypeOf(schema.Field(column), nil))
		}
	}
	return keys
}
