package gpu

import (
	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/kernels"
	"github.com/cleave-go/cleave/scheme"
)

// A keyReader is a way in which a route kernel reads its keys. Each rule has a kernel for each.
type keyReader int

const (
	oneWord4 keyReader = iota
	oneWord8
	oneString
	anyKeys
)

var (
	readerSuffixes = [...]string{oneWord4: "_word4", oneWord8: "_word8", oneString: "_string", anyKeys: "_any"}
	keyedRules     = map[scheme.Kind]string{scheme.ByHash: "route_hash", scheme.ByRange: "route_range"}
)

type routeKernel = cuda.Kernel[kernels.RouteArgs]

// A program is the loaded kernels.
type program struct {
	module cuda.Module

	routeKeyed                 map[scheme.Kind][len(readerSuffixes)]routeKernel
	routePosition, routeGiven  routeKernel
	prepare, scatter, copyLong cuda.Kernel[kernels.MoveArgs]
	scan                       cuda.Kernel[kernels.ScanArgs]
	findOffsets                cuda.Kernel[kernels.OffsetsArgs]

	compute                 cuda.Kernel[kernels.ComputeArgs]
	sumChunks               cuda.Kernel[kernels.SumArgs]
	copySpans               cuda.Kernel[kernels.SpansArgs]
	measureViews, copyViews cuda.Kernel[kernels.ViewsArgs]
}

func (p *program) load() (err error) {
	if p.module, err = cuda.LoadModule(kernels.PTX); err != nil {
		return err
	}
	p.routeKeyed = map[scheme.Kind][len(readerSuffixes)]routeKernel{}
	for kind, rule := range keyedRules {
		var family [len(readerSuffixes)]routeKernel
		for reader, suffix := range readerSuffixes {
			lookup(p.module, rule+suffix, &family[reader], &err)
		}
		p.routeKeyed[kind] = family
	}
	lookup(p.module, "route_position", &p.routePosition, &err)
	lookup(p.module, "route_given", &p.routeGiven, &err)
	lookup(p.module, "prepare", &p.prepare, &err)
	lookup(p.module, "scan", &p.scan, &err)
	lookup(p.module, "scatter", &p.scatter, &err)
	lookup(p.module, "copy_long", &p.copyLong, &err)
	lookup(p.module, "find_offsets", &p.findOffsets, &err)
	lookup(p.module, "compute", &p.compute, &err)
	lookup(p.module, "sum_chunks", &p.sumChunks, &err)
	lookup(p.module, "copy_spans", &p.copySpans, &err)
	lookup(p.module, "measure_views", &p.measureViews, &err)
	lookup(p.module, "copy_views", &p.copyViews, &err)
	if err != nil {
		return err
	}
	return p.scatter.AllowDynamicShared(kernels.ScatterShared)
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
func (g *Backend) strideGrid(threads int) cuda.LaunchConfig {
	const threadsPerMultiprocessor = 2048
	threads = min(threads, g.device.Multiprocessors*threadsPerMultiprocessor)
	return grid(ceilDiv(threads, kernels.StrideThreads), kernels.StrideThreads)
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
