package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/cleave-go/cleave"
)

// A result is one measurement. On the test driver it has no times.
type result struct {
	Work       string         `json:"work"`
	Backend    cleave.Backend `json:"backend"`
	Device     string         `json:"device"` // the CPU's instruction set, or the GPU's model
	Data       string         `json:"data"`
	Threads    int            `json:"threads"`
	Partitions int            `json:"partitions"`
	RouteOnly  bool           `json:"route_only,omitzero"`

	Rows          int     `json:"rows"`
	Bytes         int     `json:"bytes"`
	Seconds       float64 `json:"seconds,omitzero"`
	CopySeconds   float64 `json:"copy_seconds,omitzero"`
	RowsPerSecond float64 `json:"rows_per_second,omitzero"`
	Balance       float64 `json:"balance,omitzero"` // the largest partition over the mean

	Stage        bool    `json:"stage,omitzero"` // the rows went through the shuffle stage; the rest is only for that
	Budget       int     `json:"budget,omitzero"`
	Pieces       int64   `json:"pieces,omitzero"`
	BareSeconds  float64 `json:"bare_seconds,omitzero"`
	PeakResident int     `json:"peak_resident_bytes,omitzero"` // of the process so far
}

// A report prints results as they come, in a table or as JSON.
type report struct {
	out    io.Writer
	json   bool
	title  string             // of a table whose heading has yet to be printed
	firsts map[string]float64 // the rate of the table's first result, by where the data was
}

// begin starts a table.
func (r *report) begin(title string) { r.title, r.firsts = title, map[string]float64{} }

const rowFormat = "%-42s %13s %9s %7s %11s %11s\n"

func (r *report) add(m result) error {
	if m.Seconds > 0 {
		m.RowsPerSecond = float64(m.Rows) / m.Seconds
	}
	if r.json {
		return json.NewEncoder(r.out).Encode(m)
	}
	if m.PeakResident > 0 {
		return r.addMemory(m)
	}
	headings := []any{r.title, "threads", "M rows/s", "GB/s", "over copy", "balance"}
	where := fmt.Sprint(m.Threads)
	if m.Backend == cleave.GPU {
		headings[1], where = "data", strings.Replace(m.Data, onHost, "host to host", 1)
	}
	if r.firsts[m.Data] == 0 {
		r.firsts[m.Data] = m.RowsPerSecond
	}
	last := m.Balance
	if m.RouteOnly {
		headings[5], last = "of default", m.RowsPerSecond/r.firsts[m.Data]
	}
	if m.Stage {
		headings[5], last = "bare call", m.BareSeconds/m.CopySeconds
	}
	if r.title != "" {
		fmt.Fprintf(r.out, "\n"+rowFormat, headings...)
		r.title = ""
	}
	if m.Seconds == 0 {
		_, err := fmt.Fprintf(r.out, "%-42s %13s   correct; a simulated device is not timed\n", m.Work, where)
		return err
	}
	_, err := fmt.Fprintf(r.out, rowFormat, m.Work, where, fmt.Sprintf("%.1f", m.RowsPerSecond/1e6),
		fmt.Sprintf("%.2f", float64(m.Bytes)/m.Seconds/1e9), fmt.Sprintf("%.2f", m.Seconds/m.CopySeconds),
		fmt.Sprintf("%.2f", last))
	return err
}

func (r *report) addMemory(m result) error {
	outcome := "correct; a simulated device is not timed"
	if m.Seconds > 0 {
		outcome = fmt.Sprintf("every row once, in %.1f s; peak resident %d MiB under a budget of %d",
			m.Seconds, m.PeakResident>>20, m.Budget>>20)
	}
	_, err := fmt.Fprintf(r.out, "%-20s %6.2f GB, threads %d, pieces of %d KiB: %s\n",
		m.Work, float64(m.Bytes)/1e9, m.Threads, int64(m.Bytes)/m.Pieces>>10, outcome)
	return err
}
