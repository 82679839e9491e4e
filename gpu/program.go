package gpu

import (
	"errors"
	"strings"
	"unsafe"

	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/launch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/kernels"
)

// A kernel is the name of one that takes Args. [kernelFor] names the other route kernels.
type kernel[Args any] string

const (
	routeGiven    kernel[launch.RouteArgs]   = "route_given"
	readItems     kernel[launch.ItemsArgs]   = "read_items"
	prepare       kernel[launch.MoveArgs]    = "prepare"
	scan          kernel[launch.ScanArgs]    = "scan"
	scatter       kernel[launch.MoveArgs]    = "scatter"
	layOutBodies  kernel[launch.MoveArgs]    = "lay_out_bodies"
	placeBuffers  kernel[launch.MoveArgs]    = "place_buffers"
	scatterPacked kernel[launch.MoveArgs]    = "scatter_packed"
	copyLong      kernel[launch.MoveArgs]    = "copy_long"
	findOffsets   kernel[launch.OffsetsArgs] = "find_offsets"
	compute       kernel[launch.ComputeArgs] = "compute"
	checkOrder    kernel[launch.OrderArgs]   = "check_order"
	doStretches   kernel[launch.StretchArgs] = "do_stretches"
	sumChunks     kernel[launch.SumArgs]     = "sum_chunks"
	copySpans     kernel[launch.SpansArgs]   = "copy_spans"
	measureViews  kernel[launch.ViewsArgs]   = "measure_views"
	copyViews     kernel[launch.ViewsArgs]   = "copy_views"
)

// loadKernels finds every entry point of the PTX.
func (g *gpu) loadKernels() (err error) {
	if g.module, err = g.device.LoadModule(kernels.PTX); err != nil {
		return err
	}
	for _, entry := range strings.Split(kernels.PTX, ".entry ")[1:] {
		name, _, _ := strings.Cut(entry, "(")
		if g.kernels[name], err = g.device.Kernel(g.module, name); err != nil {
			return err
		}
	}
	return errors.Join(
		g.device.AllowDynamicShared(g.kernels[string(scatter)], launch.ScatterShared),
		g.device.AllowDynamicShared(g.kernels[string(scatterPacked)], launch.ScatterShared))
}

func (g *gpu) unloadKernels() error {
	if g.module == 0 {
		return nil
	}
	return g.device.UnloadModule(g.module)
}

// launch queues the kernel.
func (k kernel[Args]) launch(c *call, config driver.LaunchConfig, args *Args) {
	c.enqueue(func(s driver.Stream) error {
		return c.device.Launch(s, c.kernels[string(k)], config, mem.View[byte](unsafe.Slice(args, 1)))
	})
}

const warpLanes = 32

func grid(blocks, threads int) driver.LaunchConfig {
	return driver.LaunchConfig{Grid: driver.Dim{X: blocks}, Block: driver.Dim{X: threads}}
}

// tileGrid has a block for each tile.
func tileGrid(pass launch.Pass) driver.LaunchConfig { return grid(int(pass.Tiles), launch.TileThreads) }

// strideGrid has the given number of threads, or as many as can run at once.
func (g *gpu) strideGrid(threads int) driver.LaunchConfig {
	const threadsPerMultiprocessor = 2048
	threads = min(threads, g.properties.Multiprocessors*threadsPerMultiprocessor)
	return grid(ceilDiv(threads, launch.StrideThreads), launch.StrideThreads)
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
