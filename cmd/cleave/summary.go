package main

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/cleave-go/cleave/internal/cli"
	"github.com/cleave-go/cleave/internal/splitjob"
)

// A summary is what a split reports, for people to read.
type summary splitjob.Summary

func counted[N int | int64](n N, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}

func (s *summary) print(out io.Writer) {
	fmt.Fprintf(out, "Wrote %s to %s in %s (%s, %s, compression %s)\n",
		counted(s.Rows, "row"), counted(len(s.Files), "file"), cli.Printable(s.Out),
		humanize.IBytes(uint64(s.Bytes)), s.Format, s.Compression)
	fmt.Fprintf(out, "Took %.2f s, %s rows/s, on the %s backend (%s)\n",
		s.Seconds, humanize.Comma(int64(s.RowsPerSecond)), s.Backend, s.Device)
	if s.Rows > 0 {
		sizes := (*splitjob.Summary)(s).Sizes()
		largest := slices.MaxFunc(sizes, func(a, b splitjob.Size) int { return cmp.Compare(a.Rows, b.Rows) })
		s.printHistogram(out, sizes, largest.Rows)
		name := largest.First.Label().String()
		if folder := path.Dir(largest.First.Name); folder != "." {
			name = cli.Printable(folder)
		}
		fmt.Fprintf(out, "Skew %.2f: the largest partition, %s, has %s, and the mean is %s\n", s.Skew, name,
			counted(largest.Rows, "row"), humanize.CommafWithDigits(float64(s.Rows)/float64(s.Partitions), 1))
	}
}

// printHistogram shows how many partitions have each size.
func (s *summary) printHistogram(out io.Writer, sizes []splitjob.Size, largest int64) {
	const mostBins, longestBar = 8, 40
	smallest := largest
	for _, part := range sizes {
		smallest = min(smallest, part.Rows)
	}
	width := (largest-smallest)/mostBins + 1
	bins := make([]int64, 1+(largest-smallest)/width)
	for _, part := range sizes {
		bins[(part.Rows-smallest)/width]++
	}
	empty := int64(s.Partitions - len(sizes))
	tallest := max(slices.Max(bins), empty)

	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	defer table.Flush()
	fmt.Fprintln(table, "\nrows\tpartitions\t")
	line := func(from, to, count int64) {
		sizes := humanize.Comma(from)
		if to > from {
			sizes += " to " + humanize.Comma(to)
		}
		bar := strings.Repeat("#", int((count*longestBar+tallest-1)/tallest))
		fmt.Fprintf(table, "%s\t%s\t%s\n", sizes, humanize.Comma(count), strings.TrimRight("  "+bar, " "))
	}
	if empty > 0 {
		line(0, 0, empty)
	}
	for i, count := range bins {
		from := smallest + int64(i)*width
		line(from, min(from+width-1, largest), count)
	}
	fmt.Fprintln(table)
}
