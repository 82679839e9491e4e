#include "block.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "arena.h"
#include "driver.h"
#include "fiber.h"

uint3 threadIdx, blockIdx, blockDim, gridDim;

namespace sim {

unsigned lane;

namespace {

constexpr size_t kStackSize = 128 << 10;

struct Thread {
  Fiber fiber;
  uint3 index;
  // The collective that it waits in.
  Collective op;
  unsigned mask, source;
  Site site;
  uint64_t result;
};

// Each mask has one bit for each lane.
struct Warp {
  uint32_t alive, runnable, in_collective;
  uint64_t values[kWarpSize];
};

struct Block {
  HostKernel kernel;
  const void* args;
  unsigned size;
  unsigned running;         // a thread
  uint32_t runnable_warps;  // includes that thread's
  struct {
    Site site;
    unsigned arrived, votes, result;
  } barrier;
} block;

Thread threads[kMaxBlockThreads];
Warp warps[kMaxBlockThreads / kWarpSize];
Fiber host;
Result outcome;

constexpr uint32_t bit(unsigned position) { return uint32_t{1} << position; }
constexpr uint32_t low_bits(unsigned count) { return count >= 32 ? ~uint32_t{0} : bit(count) - 1; }
unsigned warp_count() { return (block.size + kWarpSize - 1) / kWarpSize; }

template <class Visit>
void for_each_lane(uint32_t lanes, Visit visit) {
  for (; lanes; lanes &= lanes - 1) visit(__builtin_ctz(lanes));
}

bool operator==(Site a, Site b) { return a.line == b.line && a.file == b.file; }

// Makes a runnable thread the running one, from warp `w` if it has any. Returns the host's fiber if
// no warp has.
Fiber& schedule(unsigned w) {
  if (!warps[w].runnable) {
    block.runnable_warps &= ~bit(w);
    if (!block.runnable_warps) return host;
    w = driver.random.pick_bit(block.runnable_warps);
  }
  lane = driver.random.pick_bit(warps[w].runnable);
  warps[w].runnable &= ~bit(lane);
  block.running = w * kWarpSize + lane;
  threadIdx = threads[block.running].index;
  return threads[block.running].fiber;
}

// Suspends the running thread until it is made runnable and its turn comes.
void yield(unsigned preferred_warp) {
  Fiber& self = threads[block.running].fiber;
  Fiber& next = schedule(preferred_warp);
  if (&next != &self) self.switch_to(next);
}

// Makes every thread runnable, and returns a warp to go first.
unsigned release_block() {
  for (unsigned w = 0; w < warp_count(); w++) warps[w].runnable = warps[w].alive;
  block.runnable_warps = low_bits(warp_count());
  return driver.random.pick_bit(block.runnable_warps);
}

void compute_results(Collective op, uint32_t members, const uint64_t* values, Thread* lanes) {
  auto lanes_with = [&](uint64_t value) {
    uint32_t found = 0;
    for (unsigned l = 0; l < kWarpSize; l++) found |= uint32_t{values[l] == value} << l;
    return found & members;
  };
  switch (op) {
    case Collective::kSync:
      break;
    case Collective::kBallot:
      for_each_lane(members, [&, votes = lanes_with(1)](unsigned l) { lanes[l].result = votes; });
      break;
    case Collective::kMatch:
      while (members) {
        uint32_t peers = lanes_with(values[__builtin_ctz(members)]);
        for_each_lane(peers, [&](unsigned l) { lanes[l].result = peers; });
        members &= ~peers;
      }
      break;
    case Collective::kShuffle:
      for_each_lane(members, [&](unsigned l) {
        unsigned source = lanes[l].source;
        lanes[l].result = members & bit(source) ? values[source] : driver.random.next();
      });
      break;
  }
}

// Completes the collective that lane `l` of warp `w` waits in, if all of its lanes are there.
bool try_complete(unsigned w, unsigned l) {
  Warp& warp = warps[w];
  Thread* lanes = &threads[w * kWarpSize];
  const Thread& one = lanes[l];
  uint32_t members = one.mask & warp.alive;
  if (members & ~warp.in_collective) return false;
  bool together = true;
  for_each_lane(members, [&](unsigned other) {
    const Thread& t = lanes[other];
    together &= t.op == one.op && t.mask == one.mask && (t.op == Collective::kSync || t.site == one.site);
  });
  if (!together) return false;
  compute_results(one.op, members, warp.values, lanes);
  warp.in_collective &= ~members;
  warp.runnable |= members;
  return true;
}

void thread_main() {
  block.kernel.run(block.args);
  unsigned w = block.running / kWarpSize;
  warps[w].alive &= ~bit(lane);
  // A collective does not wait for a lane that has returned.
  for_each_lane(warps[w].in_collective, [w](unsigned l) {
    if (warps[w].in_collective & bit(l)) try_complete(w, l);
  });
  yield(w);
}

// Starts thread `t` on its stack, which lies above a guard page.
void start_thread(unsigned t) {
  static const size_t stride = page_size() + kStackSize;
  static char* const stacks = reserve_pages(kMaxBlockThreads * stride) + page_size();
  static unsigned mapped = 0;
  for (; mapped <= t; mapped++) {
    if (!set_accessible(stacks + mapped * stride, kStackSize, true)) abort();
  }
  size_t stagger = t * 320 % 4096;  // spreads the tops of the stacks over the cache's sets
  threads[t].fiber.start(thread_main, stacks + t * stride, kStackSize - stagger);
}

// Explains why no thread can run, unless that is because all have returned.
Result find_deadlock() {
  for (unsigned w = 0; w < warp_count(); w++) {
    if (!warps[w].in_collective) continue;
    const Thread& stuck = threads[w * kWarpSize + __builtin_ctz(warps[w].in_collective)];
    return report(kLaunchFailed, "kernel %s: divergent warp collective: a lane of the mask %#x never reaches %s:%d",
                  block.kernel.name, stuck.mask, stuck.site.file, stuck.site.line);
  }
  const auto& barrier = block.barrier;
  if (barrier.arrived == 0) return kSuccess;
  return report(kLaunchFailed, "kernel %s: divergent barrier: %u threads return without reaching %s:%d",
                block.kernel.name, block.size - barrier.arrived, barrier.site.file, barrier.site.line);
}

}  // namespace

Result run_block(HostKernel kernel, const void* args) {
  block = {kernel, args, blockDim.x * blockDim.y * blockDim.z, 0, 0, {}};
  outcome = kSuccess;
  unsigned t = 0;
  for (unsigned z = 0; z < blockDim.z; z++) {
    for (unsigned y = 0; y < blockDim.y; y++) {
      for (unsigned x = 0; x < blockDim.x; x++) {
        threads[t].index = {x, y, z};
        start_thread(t++);
      }
    }
  }
  for (unsigned w = 0; w < warp_count(); w++) {
    warps[w].alive = low_bits(block.size - w * kWarpSize);
    warps[w].in_collective = 0;
  }
  host.switch_to(schedule(release_block()));
  return outcome ? outcome : find_deadlock();
}

void abandon_block(Result result, const char* format, ...) {
  char what[384];
  va_list args;
  va_start(args, format);
  vsnprintf(what, sizeof what, format, args);
  va_end(args);
  outcome = report(result, "kernel %s, block (%u, %u, %u), thread %u: %s", block.kernel.name, blockIdx.x, blockIdx.y,
                   blockIdx.z, block.running, what);
  threads[block.running].fiber.switch_to(host);
}

int barrier(bool vote, Site site) {
  auto& barrier = block.barrier;
  if (barrier.arrived++ == 0) barrier.site = site;
  if (!(site == barrier.site)) {
    abandon_block(kLaunchFailed, "divergent barrier: threads wait at both %s:%d and %s:%d", barrier.site.file,
                  barrier.site.line, site.file, site.line);
  }
  barrier.votes += vote;
  if (barrier.arrived < block.size) {
    yield(block.running / kWarpSize);
  } else {
    barrier = {site, 0, 0, barrier.votes};
    yield(release_block());
  }
  return barrier.result;
}

uint64_t collective(Collective op, unsigned mask, uint64_t value, unsigned source, Site site) {
  if (!(mask & bit(lane)))
    abandon_block(kLaunchFailed, "the mask %#x at %s:%d leaves out the calling lane", mask, site.file, site.line);
  Thread& self = threads[block.running];
  self.op = op;
  self.mask = mask;
  self.source = source;
  self.site = site;
  unsigned w = block.running / kWarpSize;
  warps[w].values[lane] = value;
  warps[w].in_collective |= bit(lane);
  bool let_another_warp_run = try_complete(w, lane) && driver.random.below(16) == 0;
  yield(let_another_warp_run ? driver.random.pick_bit(block.runnable_warps) : w);
  return self.result;
}

void trap(Site site) { abandon_block(kLaunchFailed, "__trap at %s:%d", site.file, site.line); }

}  // namespace sim
