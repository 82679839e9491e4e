package main

// #include "bridge.h"
import "C"

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/dataset"
	"github.com/cleave-go/cleave/internal/cmdinput"
	"github.com/cleave-go/cleave/internal/splitjob"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

//export cleaveSplit
func cleaveSplit(
	given *C.cleave_split_job, options *C.cleave_options, out *C.cleave_bytes, until *C.cleave_until, report *C.cleave_error,
) C.cleave_code {
	return call(report, func() error {
		need(out, "the summary")
		job, err := jobOf(need(given, "the job"))
		if err != nil {
			return err
		}
		job.Threads = optionsOf(options).Threads
		job.Idle = debug.FreeOSMemory
		job.Open = func(allocator memory.Allocator) (*cleave.Engine, error) {
			own := optionsOf(options)
			own.Allocator = allocator
			return openEngine(own)
		}

		return patiently(until, func(ctx context.Context) error {
			heavy := []string{}
			job.Scheme = func(in *dataset.Input, sampleBytes int) (scheme.Scheme, error) {
				return schemeOf(ctx, given, in, sampleBytes, func(key string) { heavy = append(heavy, key) })
			}
			summary, err := job.Run(ctx)
			if err != nil {
				return otherwise(errFile, err)
			}
			return giveJSON(out, struct {
				*splitjob.Summary
				HeavyKeys   []string `json:"heavy_keys"`
				Conversions []string `json:"conversions"`
			}{summary, heavy, append([]string{}, summary.Conversions...)})
		})
	})
}

// jobOf returns a job that lacks its engine and its scheme.
func jobOf(given *C.cleave_split_job) (job splitjob.Job, _ error) {
	job.Out = C.GoString(need(given.out, "out"))
	job.Format, job.Compression = dataset.Format(C.GoString(given.format)), C.GoString(given.compression)
	job.Memory, job.Overwrite = cmp.Or(dataset.Memory(given.memory), dataset.DefaultMemory), bool(given.overwrite)
	job.MaxFileSize, job.MaxFolders = int64(given.max_file_size), int(given.max_folders)
	job.Layout = dataset.Layout(C.GoString(given.layout))
	schemes := 0
	for _, isGiven := range []bool{given.scheme_json != nil, given.scheme_path != nil, given.sampled.keys != nil} {
		if isGiven {
			schemes++
		}
	}
	switch {
	case given.input_count == 0:
		return job, fmt.Errorf("%w: there is no input to split", errArgument)
	case schemes != 1:
		return job, fmt.Errorf("%w: the job must have exactly one of a scheme, its path and keys to sample", errArgument)
	case job.Memory < dataset.MinMemory:
		return job, fmt.Errorf("%w: %d bytes of memory; the least is %d", errArgument, job.Memory, dataset.MinMemory)
	}
	if given.column_count > 0 {
		job.Columns = goStrings(given.columns, given.column_count, "a column")
	}
	job.Paths = goStrings(given.inputs, given.input_count, "an input")
	return job, nil
}

// schemeOf returns a job's scheme. If it samples the input, it notes each heavy key.
func schemeOf(ctx context.Context, job *C.cleave_split_job, in *dataset.Input, sampleBytes int, note func(string)) (scheme.Scheme, error) {
	switch {
	case job.scheme_json != nil:
		return parseScheme(job.scheme_json)
	case job.scheme_path != nil:
		return dataset.ReadScheme(C.GoString(job.scheme_path))
	}
	sampler, err := cmdinput.Of(in).Sample(ctx, shuffle.SamplerOptions{
		Keys: sortKeys(job.sampled.keys, job.sampled.key_count), Partitions: int(job.sampled.partitions),
		Seed: uint64(job.sampled.seed), MaxBytes: sampleBytes,
	})
	if err != nil {
		return nil, err
	}
	cut, heavy := sampler.Range()
	for _, key := range heavy {
		note(key.String())
	}
	return cut, nil
}

//export cleaveVerify
func cleaveVerify(
	folder *C.char, options *C.cleave_options, out *C.cleave_bytes, until *C.cleave_until, report *C.cleave_error,
) C.cleave_code {
	return call(report, func() error {
		engine, err := engineFor(optionsOf(options))
		if err != nil {
			return err
		}
		return patiently(until, func(ctx context.Context) error {
			verdict, err := splitjob.Verify(ctx, C.GoString(need(folder, "the folder")), engine, optionsOf(options).Threads)
			if err != nil {
				return otherwise(errFile, err)
			}
			return giveJSON(out, verdict)
		})
	})
}

func giveJSON(out *C.cleave_bytes, value any) error {
	return give(out, func() ([]byte, error) { return json.Marshal(value) })
}
