//go:build linux

package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
	"github.com/cleave-go/cleave/internal/testkit/vectors"
	"github.com/cleave-go/cleave/scheme"
)

var (
	int64s   = arrow.PrimitiveTypes.Int64
	float64s = arrow.PrimitiveTypes.Float64
)

// The commands show the partitions of a few golden vectors of each system as that system numbers them.
func TestRouteAndSplitPlaceRowsAsEachSystemDoes(t *testing.T) {
	var groups [][]vectors.Placement
	for _, name := range vectors.PlacementFiles {
		all := vectors.Placements(t, name)
		groups = append(groups, all[len(all)/2])
	}
	t.Chdir(t.TempDir())
	for _, group := range groups {
		var rows [][]any
		var want []string
		for _, v := range group {
			rows, want = append(rows, v.Values), append(want, strings.Replace(v.Label().String(), "null", "(null)", 1))
		}
		save("in", vectors.Record(t, group[0].Types, rows...))
		s, flags := group[0].Scheme(), "--scheme scheme.json"
		check(os.WriteFile("scheme.json", must(s.MarshalJSON()), 0o666))
		if h, ok := s.(scheme.Hash); ok && group[0].Variant == "" && group[0].OffsetMinutes == 0 && !h.Serial {
			flags = fmt.Sprintf("--hash %s -n %d --like %s --seed %d", strings.Join(h.Keys, ","), h.Partitions, h.Like, h.Seed)
		}
		run(t, "cleave route in %s --out routed", flags)
		if got := partitions("routed"); got != strings.Join(want, " ") {
			t.Errorf("%s on %v: got %s, want %s", flags, group[0].Types, got, want)
		}
		if group[0].Partitions > layout.MaxPartitions {
			continue
		}
		summary := run(t, "cleave split in %s --out split --overwrite --json && cleave verify split", flags)
		wantText(t, summary, fmt.Sprintf(`"partition": %s,`, group[0].Label()))
	}
}

func TestRouteByRangeAndInTurn(t *testing.T) {
	t.Chdir(t.TempDir())
	save("in", column(float64s, `["NaN", 30, 20, 15]`), column(float64s, `[10, 5, null]`))
	save("bounds", column(int64s, `[20]`), column(int64s, `[10]`))
	for flags, want := range map[string]string{
		"--range k:desc:nulls-last --boundaries bounds":   "0 0 1 1 2 2 2",
		"--range k:nulls-first:desc --boundaries bounds":  "0 0 1 1 2 2 0",
		"--range k:desc --boundaries bounds --like spark": "0 0 0 1 1 2 2",
		"--range k -n 7":     "6 5 4 3 2 1 0",
		"--round-robin -n 3": "0 1 2 0 1 2 0",
	} {
		for _, line := range []string{
			"cleave route in %s --out out",
			"cat in | cleave route - %s --out out",
			"cleave scheme in %s > s.json && cleave route /dev/stdin --scheme s.json --out out < in",
		} {
			if run(t, line, flags); partitions("out") != want {
				t.Errorf(line+": got %s, want %s", flags, partitions("out"), want)
			}
		}
	}
}

func TestRouteWritesAStreamAndUnifiesDictionaries(t *testing.T) {
	t.Chdir(t.TempDir())
	names := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}
	save("in", column(names, `["a", "b"]`), column(names, `["c", null, "a"]`))
	run(t, "cat in | cleave route - --round-robin -n 2 --out - > stream && cleave route in --round-robin -n 2 --out file")
	if got := fmt.Sprint(values(t, "k", "stream", "file")); got != "[a b c (null) a a b c (null) a]" {
		t.Error(got)
	}
}

func TestTheGPUGivesWhatTheCPUDoes(t *testing.T) {
	simctl.OpenDevice(t)
	t.Chdir(t.TempDir())
	g, types := arrowgen.New(1), []arrow.DataType{int64s, arrow.BinaryTypes.String, arrow.ListOf(float64s)}
	save("in", g.Record(900, types...), g.Record(300, types...))
	for _, flags := range []string{"--hash c1,c0 -n 100", "--range c1:desc,c0 -n 9"} {
		for _, backend := range []string{"cpu", "gpu"} {
			run(t, "cleave route in %s --backend %s --out %[2]s.arrow", flags, backend)
			wantText(t, run(t, "cleave split in %s --backend %s --out %[2]s --overwrite", flags, backend), "on the "+backend)
		}
		run(t, "cmp cpu.arrow gpu.arrow && diff -r cpu gpu && cleave verify cpu --backend gpu")
	}
}

func TestMistakesGetOneLine(t *testing.T) {
	t.Chdir(t.TempDir())
	save("in", column(int64s, `[2, 1]`))
	run(t, "cleave route in --hash k -n 2 --out routed && ln -s unmounted link")
	check(os.WriteFile("typo.json", []byte(`{"version": 1, "kind": "hash", "keys": ["k"], "partitions": 2, "sead": 1}`), 0o666))
	for arguments, want := range map[string]string{
		"":                                                    "see cleave --help",
		"scheme":                                              "no scheme",
		"scheme --hash k":                                     "-n",
		"scheme --hash k --range k -n 2":                      "can't be used together",
		"scheme --hash k -n 0":                                "at least one",
		"scheme --hash k -n 2 --like hive":                    "spark",
		"scheme --round-robin -n 2 --like spark":              "--like goes only with",
		"scheme --round-robin -n 2 --seed 1":                  "--seed goes only with",
		"scheme --range k":                                    "either --boundaries",
		"scheme --range k -n 2":                               "samples the input",
		"scheme --range k --boundaries in":                    "not sorted",
		"scheme --scheme typo.json":                           `"sead"`,
		"scheme --scheme typo.json -n 2":                      "leave out -n",
		"scheme in --hash K -n 2":                             `the columns are ["k"]`,
		"scheme routed --range K -n 2":                        `the columns are ["k", "partition"]`,
		"route 'a\nb' --hash k -n 2 --out x":                  `a\nb: no such file`,
		"route in --hash k -n 2 --out ./in":                   "is an input",
		"route in --hash k -n 2 --out absent/../in":           "is an input",
		"route in --scheme typo.json --out typo.json":         "is an input",
		"route in --range k --boundaries routed -o routed":    "is an input",
		"route in --hash k -n 2 --out link":                   "is a link to unmounted",
		"split in --hash k -n 2 --out link/x":                 "is a link to unmounted",
		"split in --hash k -n 2 --out ''":                     "path is empty",
		"split in --hash k -n 2 --out -":                      "standard output",
		"route routed --hash k -n 2 --out x":                  `already has a column "partition"`,
		"route in --hash k -n 2 --out /dev/full":              "no space left",
		"route in --hash k -n 2 --out x --threads=-1":         "--threads",
		"split in --hash k -n 2":                              "--out",
		"split in --hash k -n 2 --out x --memory 9":           "at least 64MiB",
		"split in --hash k -n 2 --out x --compression snappy": "lz4, zstd or none",
		"split in --hash k -n 99999999 --out x":               "at most 16777216 partitions",
		"verify .":                                            "_cleave.json: no such file",
	} {
		wantFailure(t, "cleave "+arguments, want)
	}
	if got := run(t, "ls -A"); got != "in\nlink\nrouted\ntypo.json\n" {
		t.Errorf("they left:\n%s", got)
	}
}

func TestHelpVersionAndCompletion(t *testing.T) {
	wantText(t, run(t, "cleave --help"), "cleave split events/")
	wantText(t, run(t, "cleave split --help"), "--like=SYSTEM", "picodata", "Examples:")
	wantText(t, run(t, "cleave --version"), "cleave ")
	wantText(t, run(t, "cleave completion fish"), `-l backend -x -a "auto cpu gpu"`)
	for typed, want := range map[string]string{
		"s": "split scheme", "split in --ove": "--overwrite", "route --like cu": "cudf cudf-legacy", "split --out o": "",
	} {
		got := run(t, `bash -c 'source <(cleave completion bash); COMP_WORDS=(cleave %s); COMP_CWORD=%d; _cleave; echo ${COMPREPLY[*]}'`,
			typed, len(strings.Fields(typed)))
		if got != want+"\n" {
			t.Errorf("%q completes to %q, want %q", typed, got, want)
		}
	}
}
