package backend

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
)

// RoundTrip returns a backend for host batches that uploads each, and downloads the result into memory from allocator.
func RoundTrip(device Device, allocator memory.Allocator) Backend {
	return roundTrip{device, allocator}
}

type roundTrip struct {
	device    Device
	allocator memory.Allocator
}

func (r roundTrip) Route(ctx context.Context, plan *routing.Plan, host *batch.Batch) (*batch.IDs, error) {
	keys := host.Select(plan.Columns())
	defer keys.Release()
	return travel(ctx, r, keys, r.device.DownloadIDs, func(resident *batch.Batch) (*batch.IDs, error) {
		return r.device.Route(ctx, plan.KeysOnly(), resident)
	})
}

func (r roundTrip) Move(ctx context.Context, host *batch.Batch, ids *batch.IDs) (*batch.Parts, error) {
	if err := reshape.CheckIDs(ids, host); err != nil {
		return nil, err
	}
	return travel(ctx, r, host, r.downloadParts, func(resident *batch.Batch) (*batch.Parts, error) {
		return MoveByHostIDs(ctx, r.device, resident, ids)
	})
}

func (r roundTrip) Partition(ctx context.Context, plan *routing.Plan, host *batch.Batch) (*batch.Parts, error) {
	if err := reshape.CheckPartitions(plan.Partitions); err != nil && !plan.Sparse() {
		return nil, err
	}
	return travel(ctx, r, host, r.downloadParts, func(resident *batch.Batch) (*batch.Parts, error) {
		return r.device.Partition(ctx, plan, resident)
	})
}

func (r roundTrip) PartitionPacked(ctx context.Context, plan *routing.Plan, host *batch.Batch) (*batch.PackedParts, error) {
	return travel(ctx, r, host, r.device.DownloadPacked, func(resident *batch.Batch) (*batch.PackedParts, error) {
		return r.device.PartitionPacked(ctx, plan, resident)
	})
}

// travel uploads a batch, has work make a result of it on the device, and downloads that.
func travel[Result Releaser](
	ctx context.Context, r roundTrip, host *batch.Batch,
	download func(context.Context, Result, memory.Allocator) (Result, error), work func(*batch.Batch) (Result, error),
) (none Result, _ error) {
	resident, err := r.device.Upload(ctx, host)
	if err != nil {
		return none, err
	}
	result, err := work(resident)
	resident.Release() // before the download, during which other calls may want the memory
	if err != nil {
		return none, err
	}
	defer result.Release()
	return download(ctx, result, r.allocator)
}

func (r roundTrip) downloadParts(ctx context.Context, parts *batch.Parts, to memory.Allocator) (*batch.Parts, error) {
	moved, err := r.device.Download(ctx, parts.Batch, to)
	if err != nil {
		return nil, err
	}
	return &batch.Parts{Batch: moved, Offsets: parts.Offsets, Plan: parts.Plan, Slots: parts.Slots}, nil
}

// MoveByHostIDs moves a batch that is on the device by ids that are not.
func MoveByHostIDs(ctx context.Context, device Device, resident *batch.Batch, host *batch.IDs) (*batch.Parts, error) {
	ids, err := device.UploadIDs(ctx, host)
	if err != nil {
		return nil, err
	}
	defer ids.Release()
	return device.Move(ctx, resident, ids)
}
