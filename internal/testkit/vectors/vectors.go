// Package vectors reads the golden vectors in testdata: placements that were not computed by cleave.
//
// A file has one JSON object a line. Null and booleans are plain JSON. Every other value is a string: integers, dates
// and times in their stored unit, floats as 0x and their IEEE bits, decimals at their type's scale, binary in
// hexadecimal, and a UUID in its usual form. "source" starts with upstream-test (a literal in that system's tests),
// upstream-run (its code was run) or reimplemented (computed from a reading of the rule).
package vectors

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/cleave-go/cleave/testdata"
)

// A Vector is the key columns of one row, and where a rule places it.
type Vector struct {
	Types      []string
	Values     []any
	Seed       uint32
	Partitions int
	Hash       uint64 `json:",string"`
	Partition  int64
}

// Load returns the lines of testdata/name.jsonl, each as a V: usually a [Vector], or a struct that embeds one.
func Load[V any](t testing.TB, name string) []V {
	t.Helper()
	data, err := testdata.Vectors.ReadFile(name + ".jsonl")
	if err != nil {
		t.Fatal(err)
	}
	var all []V
	for line := range bytes.Lines(data) {
		var v V
		if err := json.Unmarshal(line, &v); err != nil {
			t.Fatalf("%s, line %d: %v", name, len(all)+1, err)
		}
		all = append(all, v)
	}
	return all
}

// Group collects the vectors that have the same key, in order of first appearance.
func Group[V any](all []V, key func(V) []any) [][]V {
	var groups [][]V
	places := map[string]int{}
	for _, v := range all {
		k := fmt.Sprintln(key(v)...)
		if _, seen := places[k]; !seen {
			places[k], groups = len(groups), append(groups, nil)
		}
		groups[places[k]] = append(groups[places[k]], v)
	}
	return groups
}
