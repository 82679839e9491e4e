package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/internal/cli"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
	"github.com/cleave-go/cleave/internal/workload"
	"github.com/cleave-go/cleave/scheme"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newTestBench(t *testing.T, backend cleave.Backend, asJSON bool) (*bench, *bytes.Buffer) {
	out := new(bytes.Buffer)
	b, err := newBench(cli.EngineFlags{Backend: backend, Threads: 1}, "", 1, &report{out: out, json: asJSON})
	check(t, err)
	t.Cleanup(func() {
		b.pool.Close()
		if b.pool.InUse() != 0 {
			t.Errorf("%d bytes were never released", b.pool.InUse())
		}
	})
	return b, out
}

// shrunk returns a standard table over a few rows.
func shrunk(t table) (small table, works int) {
	small = table{name: t.name, title: t.title}
	for _, s := range t.sections {
		s.workload.Batches, s.workload.Rows = 2, 500
		small.sections, works = append(small.sections, s), works+len(s.works)
	}
	return small, works
}

func TestEveryStandardWorkIsReported(t *testing.T) {
	for _, standard := range standardTables {
		small, works := shrunk(standard)
		b, out := newTestBench(t, cleave.CPU, true)
		check(t, b.measureTable(t.Context(), small))
		if lines := strings.Count(out.String(), "\n"); lines != works {
			t.Errorf("%s: %d lines for %d works", standard.name, lines, works)
		}
		for line := range bytes.Lines(out.Bytes()) {
			var got map[string]any
			check(t, json.Unmarshal(line, &got))
			if got["backend"] != "cpu" || got["threads"] != 1.0 || got["rows"] != 1000.0 || got["bytes"].(float64) < 8000 ||
				got["copy_seconds"] == nil || got["rows_per_second"] != 1000/got["seconds"].(float64) {
				t.Errorf("got %s", line)
			}
		}
	}
}

func TestBalance(t *testing.T) {
	equal := workload.AllEqual
	equal.Batches, equal.Rows = 2, 512
	b, out := newTestBench(t, cleave.CPU, false)
	check(t, b.measureTable(t.Context(), table{title: "Title", sections: []section{{equal, []work{hash(256), roundRobin(1024)}}}}))
	if lines := strings.Split(out.String(), "\n"); !strings.HasSuffix(lines[2], " 256.00") || !strings.HasSuffix(lines[3], " 1.00") {
		t.Errorf("got %s", out)
	}
}

func TestTimeSlotsAreMeasured(t *testing.T) {
	timed := workload.CountryNumbers
	timed.Batches, timed.Rows = 2, 500
	byMonth := scheme.Time{Key: workload.Time, Period: scheme.Month}
	works := []work{given("time", byMonth), given("composed", scheme.Composed{byMonth, hashOfKey(3)})}
	b, out := newTestBench(t, cleave.CPU, true)
	check(t, b.measureTable(t.Context(), table{sections: []section{{timed, works}, {timed, throughStage(slices.Clone(works)...)}}}))
	if strings.Count(out.String(), `"balance"`) != 4 {
		t.Errorf("got %s", out)
	}
}

func TestInputOnTheTestDriverIsCheckedButNotTimed(t *testing.T) {
	simctl.OpenSimulated(t)
	text := workload.Text
	text.Rows = 3000
	record, path := text.Batch(0), filepath.Join(t.TempDir(), "in.arrow")
	var file bytes.Buffer
	writer := ipc.NewWriter(&file, ipc.WithSchema(record.Schema()))
	check(t, writer.Write(record))
	check(t, writer.Close())
	check(t, os.WriteFile(path, file.Bytes(), 0o600))

	b, out := newTestBench(t, cleave.GPU, true)
	check(t, b.measureInput(t.Context(), []string{path}, &cli.SchemeFlags{Range: []string{"key"}, Partitions: new(16)}))
	got := out.String()
	if !strings.Contains(got, `"data":"resident"`) || !strings.Contains(got, `"data":"host"`) || strings.Contains(got, "second") {
		t.Errorf("got %s", got)
	}
}
