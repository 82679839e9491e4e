// Package splitjob splits files and verifies a split, as both the command and the C library do.
package splitjob

import (
	"context"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/dataset"
	"github.com/cleave-go/cleave/internal/cmdinput"
	"github.com/cleave-go/cleave/internal/sample"
	"github.com/cleave-go/cleave/scheme"
)

// A Job is one split, from the paths of its inputs to its summary.
type Job struct {
	Paths []string
	Out   string
	// Options must have the memory, and no engine.
	dataset.SplitOptions
	Threads int
	// Open opens the engine, with an allocator that may be nil.
	Open func(memory.Allocator) (*cleave.Engine, error)
	// Idle, if it is set, is called at the end unless other splits are under way.
	Idle func()
	// Scheme is called once the input is open, and the output has been found usable. It may sample the input, within so
	// many bytes.
	Scheme func(in *dataset.Input, sampleBytes int) (scheme.Scheme, error)
	// Choose, if it is set, is given the input's columns, and returns those of the options.
	Choose func(*arrow.Schema) []string
	// Splitting, if it is set, is called before the rows are split, and the function that it returns afterwards.
	Splitting func(cmdinput.Input) (done func())
}

// A Summary is what a split reports.
type Summary struct {
	Out           string         `json:"out"`
	Format        dataset.Format `json:"format"`
	Compression   string         `json:"compression"`
	Rows          int64          `json:"rows"`
	Bytes         int64          `json:"bytes"` // of the files
	Seconds       float64        `json:"seconds"`
	RowsPerSecond float64        `json:"rows_per_second"`
	Backend       cleave.Backend `json:"backend"`
	Device        string         `json:"device"`
	Partitions    int            `json:"partitions"` // empty ones included, unless the plan is sparse
	Skew          float64        `json:"skew"`       // the largest partition's rows over the mean
	Files         []dataset.Part `json:"files"`
	// Conversions names each key that is placed by another type than its column has.
	Conversions []string `json:"-"`
}

// Run writes the folder, whole or not at all, and keeps the whole process within the job's memory meanwhile.
func (j Job) Run(ctx context.Context) (_ *Summary, err error) {
	started := time.Now()
	allow(j.Memory, 0)
	defer func() {
		if busy := allow(-j.Memory, 0); !busy && j.Idle != nil {
			j.Idle()
		}
	}()
	var allocator memory.Allocator
	if j.Memory >= leastPooled {
		pool := newPool(j.Memory)
		defer pool.close()
		allocator = pool
	}
	if j.Engine, err = j.Open(allocator); err != nil {
		return nil, err
	}
	defer j.Engine.Close()
	reading := j.Memory.Options(j.Out)
	reading.Threads = j.Threads
	in, err := dataset.Open(ctx, j.Paths, reading)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	extra := cmdinput.Of(in)
	if allocator != nil {
		extra.AllocateFrom(allocator)
	}
	if err := extra.CheckOutput(j.Out, j.Overwrite); err != nil {
		return nil, err
	}
	if j.Choose != nil {
		j.Columns = j.Choose(in.Schema())
	}
	s, err := j.Scheme(in, int(min(j.Memory/4, sample.DefaultBytes)))
	if err != nil {
		return nil, err
	}
	if j.Splitting != nil {
		defer j.Splitting(extra)()
	}
	manifest, err := dataset.Split(ctx, in, s, j.Out, j.SplitOptions)
	if err != nil {
		return nil, err
	}
	summary := summarize(j.Out, manifest, extra.Report().Plan.Partitions, j.Engine.Choose(nil), time.Since(started))
	summary.Conversions = conversions(extra.Report().Converted, in.Schema())
	return summary, nil
}

func summarize(out string, m *dataset.Manifest, partitions int, choice cleave.Choice, took time.Duration) *Summary {
	s := &Summary{
		Out: out, Format: m.Format, Compression: m.Compression, Rows: m.Rows, Files: m.Files,
		Seconds: took.Seconds(), RowsPerSecond: float64(m.Rows) / took.Seconds(),
		Backend: choice.Backend, Device: choice.Name,
	}
	sizes := s.Sizes()
	s.Partitions = max(partitions, len(sizes))
	for _, part := range m.Files {
		s.Bytes += part.Bytes
	}
	for _, size := range sizes {
		s.Skew = max(s.Skew, float64(size.Rows)*float64(s.Partitions)/float64(max(m.Rows, 1)))
	}
	return s
}

// A Size is the rows of one partition, in all its files.
type Size struct {
	First *dataset.Part
	Rows  int64
}

// Sizes returns those of the partitions that have files.
func (s *Summary) Sizes() (sizes []Size) {
	for i, part := range s.Files {
		if i == 0 || part.Label() != s.Files[i-1].Label() {
			sizes = append(sizes, Size{First: &s.Files[i]})
		}
		sizes[len(sizes)-1].Rows += part.Rows
	}
	return sizes
}

func conversions(keys []arrow.Field, stored *arrow.Schema) (notes []string) {
	for _, key := range keys {
		if found, _ := stored.FieldsByName(key.Name); !arrow.TypeEqual(found[0].Type, key.Type) {
			notes = append(notes, fmt.Sprintf("key %q is stored as %s, and placed as %s", key.Name, found[0].Type, key.Type))
		}
	}
	return notes
}

// A Verdict is what a check of a split reports.
type Verdict struct {
	Files    int               `json:"files"`
	Problems []dataset.Problem `json:"problems"` // never nil
	Rows     int64             `json:"rows"`
	// OmittedKeys are those that the split lacks, for want of which the partitions of its rows were not checked.
	OmittedKeys []string `json:"omitted_keys,omitempty"`
}

// Verify is [dataset.Verify].
func Verify(ctx context.Context, dir string, engine *cleave.Engine, threads int) (Verdict, error) {
	m, problems, err := dataset.Verify(ctx, dir, engine, threads)
	if err != nil {
		return Verdict{}, err
	}
	return Verdict{Files: len(m.Files), Problems: append([]dataset.Problem{}, problems...), Rows: m.Rows, OmittedKeys: m.OmittedKeys}, nil
}
