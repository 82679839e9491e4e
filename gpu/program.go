package gpu

import (
	"errors"

	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/kernels"
)

type routeKernel = cuda.Kernel[kernels.RouteArgs]

// A program is the loaded kernels.
type program struct {
	module cuda.Module

	routes                                    map[string]routeKernel
	prepare, scatter, copyLong                cuda.Kernel[kernels.MoveArgs]
	layOutBodies, placeBuffers, scatterPacked cuda.Kernel[kernels.MoveArgs]
	scan                                      cuda.Kernel[kernels.ScanArgs]
	findOffsets                               cuda.Kernel[kernels.OffsetsArgs]

	compute                 cuda.Kernel[kernels.ComputeArgs]
	checkOrder              cuda.Kernel[kernels.OrderArgs]
	doStretches             cuda.Kernel[kernels.StretchArgs]
	sumChunks               cuda.Kernel[kernels.SumArgs]
	copySpans               cuda.Kernel[kernels.SpansArgs]
	measureViews, copyViews cuda.Kernel[kernels.ViewsArgs]
}

func (p *program) load() (err error) {
	if p.module, err = cuda.LoadModule(kernels.PTX); err != nil {
		return err
	}
	p.routes = map[string]routeKernel{}
	for _, name := range routeKernels() {
		var kernel routeKernel
		lookup(p.module, name, &kernel, &err)
		p.routes[name] = kernel
	}
	lookup(p.module, "prepare", &p.prepare, &err)
	lookup(p.module, "scan", &p.scan, &err)
	lookup(p.module, "scatter", &p.scatter, &err)
	lookup(p.module, "lay_out_bodies", &p.layOutBodies, &err)
	lookup(p.module, "place_buffers", &p.placeBuffers, &err)
	lookup(p.module, "scatter_packed", &p.scatterPacked, &err)
	lookup(p.module, "copy_long", &p.copyLong, &err)
	lookup(p.module, "find_offsets", &p.findOffsets, &err)
	lookup(p.module, "compute", &p.compute, &err)
	lookup(p.module, "check_order", &p.checkOrder, &err)
	lookup(p.module, "do_stretches", &p.doStretches, &err)
	lookup(p.module, "sum_chunks", &p.sumChunks, &err)
	lookup(p.module, "copy_spans", &p.copySpans, &err)
	lookup(p.module, "measure_views", &p.measureViews, &err)
	lookup(p.module, "copy_views", &p.copyViews, &err)
	if err != nil {
		return err
	}
	return errors.Join(p.scatter.AllowDynamicShared(kernels.ScatterShared), p.scatterPacked.AllowDynamicShared(kernels.ScatterShared))
}

// lookup does nothing after an error.
func lookup[Args any](module cuda.Module, name string, kernel *cuda.Kernel[Args], err *error) {
	if *err == nil {
		*kernel, *err = cuda.Lookup[Args](module, name)
	}
}

func (p *program) unload() error {
	if p.module == 0 {
		return nil
	}
	return p.module.Unload()
}

const warpLanes = 32

func grid(blocks, threads int) cuda.LaunchConfig {
	return cuda.LaunchConfig{Grid: cuda.Dim{X: blocks}, Block: cuda.Dim{X: threads}}
}

// tileGrid has a block for each tile.
func tileGrid(pass kernels.Pass) cuda.LaunchConfig { return grid(int(pass.Tiles), kernels.TileThreads) }

// strideGrid has the given number of threads, or as many as can run at once.
func (g *gpu) strideGrid(threads int) cuda.LaunchConfig {
	const threadsPerMultiprocessor = 2048
	threads = min(threads, g.device.Multiprocessors*threadsPerMultiprocessor)
	return grid(ceilDiv(threads, kernels.StrideThreads), kernels.StrideThreads)
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
