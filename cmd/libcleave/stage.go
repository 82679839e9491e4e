package main

// #include "bridge.h"
import "C"

import (
	"fmt"
	"unsafe"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/arrowc"
	"github.com/cleave-go/cleave/cmd/libcleave/internal/chunked"
	"github.com/cleave-go/cleave/scheme/placement"
	"github.com/cleave-go/cleave/shuffle"
)

type stage struct {
	*chunked.Stage
	engine cleave.Options
}

func stageOf(handle *C.cleave_stage) stage {
	return held[stage](need(handle, "the stage").private_data)
}

//export cleaveStageOpen
func cleaveStageOpen(
	from *C.cleave_partitioner, schema *C.struct_ArrowSchema, given *C.cleave_stage_options, out *C.cleave_stage, report *C.cleave_error,
) C.cleave_code {
	return call(report, func() error {
		need(out, "out")
		p := held[partitioner](need(from, "the partitioner").private_data)
		options, err := stageOptions(given)
		if err != nil {
			return otherwise(errArgument, err)
		}
		s := stage{p.NewStage(options), p.options}
		if schema != nil {
			if err := s.bind(schema); err != nil {
				return err
			}
		}
		out.private_data = hold(s)
		return nil
	})
}

func stageOptions(given *C.cleave_stage_options) (options shuffle.Options, err error) {
	if given == nil {
		return options, nil
	}
	options = shuffle.Options{
		Budget: int(given.budget), Target: int(given.target), Name: C.GoString(given.name),
		Rank: int(given.rank), Ranks: int(given.ranks), Senders: int(given.senders),
	}
	if given.owner_count == 0 {
		return options, nil
	}
	var owners []placement.Worker
	for partition, rank := range unsafe.Slice(need(given.owners, "owners"), given.owner_count) {
		if rank < 0 {
			return options, fmt.Errorf("the owner of partition %d is %d, which is no rank", partition, rank)
		}
		owners = append(owners, placement.Worker(rank))
	}
	options.Owners, err = placement.New(owners)
	return options, err
}

func (s stage) bind(given *C.struct_ArrowSchema) error {
	schema, err := asTable.importSchema(given)
	if err != nil {
		return err
	}
	engine, err := engineFor(s.engine)
	if err != nil {
		return err
	}
	schema, _ = stageSchema(schema)
	_, err = s.Bind(engine, schema)
	return otherwise(errArgument, err)
}

//export cleaveStageSchema
func cleaveStageSchema(handle *C.cleave_stage, out *C.struct_ArrowSchema, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		*need(out, "out") = C.struct_ArrowSchema{}
		if bound, err := stageOf(handle).Bound(); err == nil {
			return arrowc.ExportSchema(bound.Schema, goSchema(out))
		}
		return nil
	})
}

//export cleaveStageFingerprint
func cleaveStageFingerprint(handle *C.cleave_stage, out *C.cleave_bytes, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		bound, err := stageOf(handle).Bound()
		return give(out, func() ([]byte, error) {
			if err != nil {
				return nil, err
			}
			return []byte(bound.Plan().Fingerprint()), nil
		})
	})
}

//export cleaveStagesMeet
func cleaveStagesMeet(left, right *C.cleave_stage, out *C.bool, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		a, err := stageOf(left).Bound()
		if err != nil {
			return err
		}
		b, err := stageOf(right).Bound()
		if err != nil {
			return err
		}
		*need(out, "out") = C.bool(a.Meets(b))
		return nil
	})
}
