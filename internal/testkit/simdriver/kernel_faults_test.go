package simdriver_test

import (
	_ "embed"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/rig"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
)

//go:embed testdata/planted.ptx
var plantedPTX string

const plantedThreads = 100

type plantedArgs struct {
	in, out cuda.DevicePtr
	faulty  uint32
}

// A plantedFault is a kernel of planted.cu, and how the driver shows its fault. With neither an error
// nor sanitizerOnly, the answer is wrong.
type plantedFault struct {
	kernel        string
	err           error
	report        string
	sanitizer     string // what the sanitizer build says instead, as it ends the process
	sanitizerOnly bool
}

var plantedFaults = []plantedFault{
	{kernel: "missing_barrier"},
	{kernel: "missing_syncwarp"},
	{kernel: "unset_static_shared"},
	{kernel: "unset_dynamic_shared"},
	{kernel: "unset_device_memory"},
	{kernel: "rank_by_atomics"},
	{kernel: "shuffle_from_outside_mask"},

	{kernel: "write_one_past_end", err: driver.ErrIllegalAddress, report: "just outside", sanitizer: "WRITE of size 4"},
	{kernel: "write_one_before_start", err: driver.ErrIllegalAddress, report: "just outside", sanitizer: "WRITE of size 4"},
	{kernel: "read_far_past_end", err: driver.ErrIllegalAddress, report: "illegal access"},
	{kernel: "overrun_dynamic_shared", err: driver.ErrIllegalAddress, report: "thread 99: illegal access"},
	{kernel: "read_one_past_end", sanitizerOnly: true, sanitizer: "READ of size 4"},
	{kernel: "overrun_static_shared", sanitizerOnly: true, sanitizer: "global-buffer-overflow"},
	{kernel: "misaligned_load", sanitizerOnly: true, sanitizer: "misaligned address"},

	{kernel: "return_before_barrier", err: driver.ErrLaunchFailed, report: "divergent barrier: 1 threads return"},
	{kernel: "barrier_in_branch", err: driver.ErrLaunchFailed, report: "divergent barrier: threads wait at both"},
	{kernel: "vote_in_branch", err: driver.ErrLaunchFailed, report: "divergent warp collective"},
	{kernel: "mask_without_caller", err: driver.ErrLaunchFailed, report: "leaves out the calling lane"},
	{kernel: "trap", err: driver.ErrLaunchFailed, report: "__trap at"},
}

// run launches the kernel, and reports whether its answer is right.
func (p plantedFault) run(r rig.Rig, faulty uint32) (right bool, err error) {
	words := rig.Count(1, plantedThreads)
	args := plantedArgs{r.Upload(words), r.Alloc(4 * plantedThreads), faulty}
	config := rig.Linear(1, plantedThreads)
	config.DynamicShared = 4 * plantedThreads
	r.Check(rig.Kernel[plantedArgs](r, plantedPTX, p.kernel).Launch(r.Stream, config, &args))
	if err := r.Device.SynchronizeStream(r.Stream); err != nil {
		return false, err
	}
	slices.Reverse(words)
	return slices.Equal(r.Download(args.out, plantedThreads), words), nil
}

func (p plantedFault) passWhenCorrect(r rig.Rig) {
	r.Helper()
	if right, err := p.run(r, 0); !right {
		r.Fatalf("the correct twin gives a wrong answer or an error: %v", err)
	}
}

func TestCorrectTwinsPass(t *testing.T) {
	for _, p := range plantedFaults {
		t.Run(p.kernel, func(t *testing.T) { rig.Run(t, simctl.OpenDevice(t), p.passWhenCorrect) })
	}
}

func TestPlantedFaultsAreCaught(t *testing.T) {
	for _, p := range plantedFaults {
		t.Run(p.kernel, func(t *testing.T) {
			device := simctl.OpenSimulated(t)
			if simctl.Sanitized() && p.sanitizer != "" {
				expectDeath(t, p.sanitizer, func() {
					rig.Run(t, device, func(r rig.Rig) { _, _ = p.run(r, 1) })
				})
				return
			}
			if p.sanitizerOnly {
				t.Skip("needs the sanitizer build")
			}
			rig.Run(t, device, func(r rig.Rig) {
				defer simctl.ClearFault()
				p.passWhenCorrect(r) // and leaves the right values behind
				right, err := p.run(r, 1)
				expectRefusal(r, err, p.err, p.report)
				if right {
					t.Fatal("the fault goes unnoticed")
				}
				simctl.ClearFault()
				p.passWhenCorrect(r)
			})
		})
	}
}

// expectRefusal checks the error of a call, and the driver's explanation of it.
func expectRefusal(r rig.Rig, err, want error, report string) {
	r.Helper()
	r.Expect(err, want)
	if got := simctl.TakeReport(); !strings.Contains(got, report) {
		r.Fatalf("the driver reports %q, want %q", got, report)
	}
}

// expectDeath runs the current test again in a child process, where fatal must end it with a message.
func expectDeath(t *testing.T, message string, fatal func()) {
	t.Helper()
	const marker = "CLEAVE_TEST_CHILD"
	if os.Getenv(marker) != "" {
		fatal()
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
	child.Env = append(os.Environ(), marker+"=1")
	if output, err := child.CombinedOutput(); err == nil || !strings.Contains(string(output), message) {
		t.Fatalf("want a crash with %q, got %v:\n%s", message, err, output)
	}
}

func TestFaultIsStickyUntilTheContextIsReleased(t *testing.T) {
	t.Run("fault", func(t *testing.T) {
		r := rig.Rig{TB: t, Device: simctl.OpenSimulated(t)}
		r.Check(r.Device.Do(func() error {
			module, err := r.Device.LoadModule(plantedPTX)
			r.Check(err)
			kernel, err := rig.Lookup[plantedArgs](r, module, "trap")
			r.Check(err)
			r.Check(kernel.Launch(0, rig.Linear(1, plantedThreads), &plantedArgs{in: 64, out: 64}))
			r.Expect(r.Device.Do(r.Device.Synchronize), driver.ErrIllegalAddress)
			_, err = r.Device.Alloc(1)
			r.Expect(err, driver.ErrIllegalAddress)
			r.Expect(r.Device.UnloadModule(module), driver.ErrIllegalAddress)
			return nil
		}))
	})
	rig.Run(t, simctl.OpenSimulated(t), plantedFaults[0].passWhenCorrect)
}

func TestSeedDecidesTheOrderOfBlocks(t *testing.T) {
	const blocks = 60
	rig.Run(t, simctl.OpenSimulated(t), func(r rig.Rig) {
		kernel := rig.Kernel[plantedArgs](r, plantedPTX, "take_tickets")
		order := func(seed uint64) []uint32 {
			simctl.SetSeed(t, seed)
			args := plantedArgs{out: r.Upload(make([]uint32, 1+blocks))}
			r.Check(kernel.Launch(r.Stream, rig.Linear(blocks, 1), &args))
			return r.Download(args.out.Add(4), blocks)
		}
		one, again, other := order(1), order(1), order(2)
		if !slices.Equal(one, again) || slices.Equal(one, other) || slices.IsSorted(one) {
			t.Errorf("seed 1 gives %v and %v, and seed 2 gives %v", one, again, other)
		}
		if slices.Sort(one); !slices.Equal(one, rig.Count(0, blocks)) {
			t.Errorf("not every block ran once: %v", one)
		}
	})
}
