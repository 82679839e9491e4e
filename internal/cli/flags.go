package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/dataset"
	"github.com/cleave-go/cleave/internal/cmdinput"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/sample"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

// EngineFlags say where the work is done. Embed them in a kong grammar.
type EngineFlags struct {
	Backend cleave.Backend `group:"Engine" enum:"auto,cpu,gpu" default:"auto" placeholder:"NAME" help:"Where to partition: auto (default), cpu or gpu."`
	Threads int            `group:"Engine" placeholder:"T" help:"The most threads to use (default: one a core)."`
}

// Open returns the engine that the flags describe. A nil allocator is the default one.
func (f EngineFlags) Open(allocator memory.Allocator) (*cleave.Engine, error) {
	if f.Threads < 0 {
		return nil, fmt.Errorf("--threads is %d; it must be at least 1", f.Threads)
	}
	return cleave.Open(cleave.Options{Backend: f.Backend, Threads: f.Threads, Allocator: allocator})
}

const heavyKeysShown = 3

// SchemeFlags describe a scheme. Embed them in a kong grammar.
type SchemeFlags struct {
	By         []string      `group:"Scheme" xor:"kind" sep:"none" placeholder:"TERMS" help:"Place rows by a list of terms: COL, year(COL), month(COL), day(COL), hour(COL), bucket(N, COL), truncate(W, COL)."`
	Iceberg    string        `group:"Scheme" xor:"kind" placeholder:"METADATA.json" help:"Place rows by the current partition spec in an Iceberg table's metadata file."`
	Hash       []string      `group:"Scheme" xor:"kind" placeholder:"COL" help:"Place rows by the hash of these columns."`
	Range      []string      `group:"Scheme" xor:"kind" placeholder:"COL[:desc][:nulls-first|:nulls-last]" help:"Place rows by their order in these columns."`
	RoundRobin bool          `group:"Scheme" xor:"kind" help:"Deal the rows out in turn."`
	SchemeFile string        `group:"Scheme" xor:"kind" name:"scheme" placeholder:"FILE.json" help:"Use any scheme from a file, or that of an earlier split."`
	Partitions *int          `group:"Scheme" short:"n" placeholder:"N" help:"The number of partitions. With --range, the input is sampled for boundaries."`
	Like       scheme.System `group:"Scheme" placeholder:"SYSTEM" enum:",${systems}" default:"" help:"Place rows exactly as this system does: ${systems}."`
	Seed       *uint32       `group:"Scheme" placeholder:"S" help:"The seed of the hash, or of the sample."`
	Boundaries string        `group:"Scheme" placeholder:"FILE" help:"A table of boundaries for --range, with one column for each key."`

	// SampleBytes bounds the sample from which boundaries are chosen, if it is set.
	SampleBytes int `kong:"-"`
	// Sampling, if it is set, is called before the input is sampled, and the function that it returns afterwards.
	Sampling func() (done func()) `kong:"-"`
}

// Given reports whether any of the flags was used.
func (f *SchemeFlags) Given() bool {
	return f.hasKind() || f.Partitions != nil || f.Seed != nil || f.Boundaries != "" || f.Like != ""
}

func (f *SchemeFlags) hasKind() bool {
	return f.By != nil || f.Iceberg != "" || f.Hash != nil || f.Range != nil || f.RoundRobin || f.SchemeFile != ""
}

// Resolve returns the valid scheme that the flags describe. It samples the input if it must, and leaves it ready to
// be read again; otherwise in may be nil.
func (f *SchemeFlags) Resolve(ctx context.Context, in *dataset.Input) (scheme.Scheme, error) {
	s, err := f.describe(ctx, in)
	if err != nil {
		return nil, err
	}
	return s, scheme.Validate(s)
}

func (f *SchemeFlags) describe(ctx context.Context, in *dataset.Input) (scheme.Scheme, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	var schema *arrow.Schema
	if in != nil {
		schema = in.Schema()
	}
	switch {
	case f.By != nil:
		return scheme.ParseTerms(strings.Join(f.By, ", "))
	case f.Iceberg != "":
		return readIcebergSpec(f.Iceberg)
	case f.SchemeFile != "":
		return dataset.ReadScheme(f.SchemeFile)
	case f.RoundRobin:
		return scheme.RoundRobin{Partitions: *f.Partitions}, nil
	case f.Hash != nil:
		return scheme.Hash{Keys: ColumnNames(f.Hash, schema), Partitions: *f.Partitions, Seed: f.seed(), Like: f.Like}, nil
	case f.Boundaries != "":
		boundaries, err := readBoundaries(ctx, f.Boundaries)
		return scheme.Range{Keys: f.sortKeys(schema), Boundaries: boundaries, UpperInclusive: f.Like == scheme.Spark}, err
	default:
		return f.sample(ctx, in)
	}
}

// check refuses flags that are missing, and those that would have no effect.
func (f *SchemeFlags) check() error {
	counted, bounded := f.Partitions != nil, f.Boundaries != ""
	switch {
	case !f.hasKind():
		return errors.New("no scheme; give --by, --hash, --range, --round-robin or --scheme")
	case bounded && f.Range == nil:
		return errors.New("--boundaries goes only with --range")
	case counted && (f.By != nil || f.Iceberg != ""):
		return errors.New("each term has its own number of partitions, as in bucket(16, id); leave out -n")
	case counted && f.SchemeFile != "":
		return errors.New("--scheme has its own number of partitions; leave out -n")
	case f.Range != nil && counted == bounded:
		return errors.New("--range needs either --boundaries FILE, or -n N to sample the input")
	case !counted && (f.Hash != nil || f.RoundRobin):
		return errors.New("give the number of partitions with -n")
	case f.Like != "" && f.Hash == nil && (f.Like != scheme.Spark || !bounded):
		return errors.New("--like goes only with --hash, and --like spark also with --boundaries")
	case f.Seed != nil && (!counted || f.RoundRobin):
		return errors.New("--seed goes only with --hash, or with --range and -n")
	}
	return nil
}

func (f *SchemeFlags) seed() uint32 {
	if f.Seed == nil {
		return 0
	}
	return *f.Seed
}

func (f *SchemeFlags) sortKeys(schema *arrow.Schema) (keys []scheme.SortKey) {
	for _, text := range f.Range {
		keys = append(keys, sortKey(text, schema))
	}
	return keys
}

func (f *SchemeFlags) sample(ctx context.Context, in *dataset.Input) (scheme.Scheme, error) {
	if in == nil {
		return nil, errors.New("--range with -n samples the input; name one, or give --boundaries")
	}
	options := shuffle.SamplerOptions{
		Keys: f.sortKeys(in.Schema()), Partitions: *f.Partitions, Seed: uint64(f.seed()), MaxBytes: f.SampleBytes,
	}
	done := func() {}
	if f.Sampling != nil {
		done = f.Sampling()
	}
	sampler, err := cmdinput.Of(in).Sample(ctx, options)
	done()
	if err != nil {
		return nil, err
	}
	s, heavy := sampler.Range()
	for _, key := range heavy[:min(len(heavy), heavyKeysShown)] {
		fmt.Fprintf(os.Stderr, "note: %s, which is more than the mean of a partition\n", Printable(key.String()))
	}
	return s, nil
}

// readBoundaries reads row by row, since batches whose dictionaries differ cannot always be joined.
func readBoundaries(ctx context.Context, path string) (*scheme.Boundaries, error) {
	in, err := dataset.Open(ctx, []string{path}, dataset.Options{IgnoreFolders: true})
	if err != nil {
		return nil, err
	}
	defer in.Close()
	fields := in.Schema().Fields()
	keys := make([]scheme.SortKey, len(fields))
	for i := range fields { // they go by position, and their names may repeat
		fields[i].Name = fmt.Sprint(i + 1)
		keys[i].Column = fields[i].Name
	}
	order, err := sample.OrderOf(keys, arrow.NewSchema(fields, nil))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var rows []routing.Row
	for record, err := range in.Records(ctx) {
		if err != nil {
			return nil, err
		}
		for i := range int(record.NumRows()) {
			row, err := order.Row(record, i)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			rows = append(rows, row)
		}
	}
	return (*scheme.Boundaries)(order.Boundaries(rows)), nil
}

func systemNames() string {
	var names []string
	for _, system := range scheme.Systems() {
		names = append(names, string(system))
	}
	return strings.Join(names, ", ")
}
