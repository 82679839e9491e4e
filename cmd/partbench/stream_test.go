package main

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/cli"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

func TestStreamCountsEveryRow(t *testing.T) {
	const rows = 1_100_000
	var out bytes.Buffer
	b, err := newBench(cli.EngineFlags{}, "", 1, &report{out: &out, json: true})
	if err != nil {
		t.Fatal(err)
	}
	defer b.pool.Close()
	if err := b.measureMemory(t.Context(), rows, 1); err != nil {
		t.Fatal(err)
	}
	var got result
	if err := json.Unmarshal(out.Bytes(), &got); err != nil {
		t.Fatal(err)
	}
	if got.Rows != rows || got.Bytes != 16*rows || got.Pieces != memoryPartitions || got.PeakResident < got.Bytes {
		t.Errorf("the report is %s", out.Bytes())
	}
}

func TestRowCheckFindsWrongRows(t *testing.T) {
	pool := batch.NewPool()
	defer pool.Close()
	for record := range numberedRows(1, pool) {
		row, err := batch.FromRecord(record)
		if err != nil {
			t.Fatal(err)
		}
		check, err := newRowCheck(1, pool)
		if err != nil {
			t.Fatal(err)
		}
		home, _ := check.router.Plan().Locate(keyOf(0))
		passes := func(label scheme.Label) bool {
			return check.sink(t.Context(), shuffle.Piece{Label: label, Batch: row}) == nil
		}
		if got := []bool{passes(home ^ 1), passes(home), passes(home)}; !slices.Equal(got, []bool{false, true, false}) {
			t.Errorf("a row that is misplaced, right and repeated passes: %v", got)
		}
		row.Release()
	}
}
