#!/usr/bin/env bash
# Tests and measures cleave on this machine's first GPU. It needs the NVIDIA driver, tar and xz.
#
#   run.sh [REPORT]                     writes REPORT, by default gpu-kit-report.txt
#   run.sh --rehearse DRIVERS [REPORT]  goes through the same steps on the test drivers in the folder DRIVERS
#
# It exits with 0 only if the device is real and no step failed. The summary lists any sanitizer or baseline that could
# not run. A rehearsal in which nothing failed exits with 3.
set -uo pipefail

kit=$(cd "$(dirname "$0")" && pwd)
drivers='' report=gpu-kit-report.txt
export CLEAVE_TEST_DEVICE=real
if [[ ${1:-} == --rehearse ]]; then
  drivers=$(cd "${2:?name the folder of the test drivers}" && pwd) || exit 2
  report=gpu-kit-rehearsal.txt
  export CLEAVE_TEST_DEVICE=sim LD_LIBRARY_PATH=$drivers/sim
  shift 2
fi
report=${1:-$report}

work=$(mktemp -d) || exit 2
trap 'rm -rf "$work"' EXIT
export CUDA_CACHE_PATH=$work/cache # the driver compiles the kernels once, not for every test
outcomes=() failures=0

conclude() {
  [[ $1 == FAILED ]] && failures=$((failures + 1))
  outcomes+=("$(printf '%-8s %s' "$1" "$2")")
  [[ $1 != FAILED ]]
}

# step NAME COMMAND...
step() {
  local name=$1 began=$SECONDS outcome=ok
  shift
  printf '\n== %s\n' "$name"
  "$@" || outcome=FAILED
  conclude "$outcome" "$name ($((SECONDS - began)) s)"
}

# The limit keeps one hung kernel from costing the whole report.
limited() { timeout --kill-after=5 300 "$@"; }

# tests PACKAGE COMMAND... runs a test binary in its package's folder. It fails unless some test passed.
tests() {
  local log=$work/test.log status passed
  (cd "$work/$1" && shift && limited "$@" -test.v) >"$log" 2>&1
  status=$?
  passed=$(grep -c '^--- PASS' "$log")
  grep -E '^--- SKIP|^========= .*SUMMARY' "$log"
  echo "$passed tests passed"
  ((status == 0 && passed > 0)) && return
  grep -Ev '^(=== | *--- PASS)' "$log" | head -n 100
  return 1
}

identify() {
  cat "$kit/VERSION"
  date -u
  grep -m1 'model name' /proc/cpuinfo
  echo "$(nproc) cores"
  [[ -n $drivers ]] || nvidia-smi --query-gpu=name,driver_version,memory.total,compute_cap --format=csv
  tar -xJf "$kit/programs.tar.xz" -C "$work" && tests cuda ./test -test.run '^TestProperties$'
}

# Without the pool, the sanitizer sees where each buffer ends.
sanitize() {
  local sanitizer=(env CLEAVE_GPU_POOL=off compute-sanitizer --tool "$1" --error-exitcode 9 --report-api-errors no)
  if ! tests cuda "${sanitizer[@]}" ./test -test.run '^TestLaunch$' >"$work/probe.log"; then
    printf '\n== %s\n' "$1"
    cat "$work/probe.log"
    conclude 'not run' "$1: compute-sanitizer is missing or cannot attach"
    return
  fi
  step "$1" tests gpu "${sanitizer[@]}" ./test -test.short -test.run "$2"
}

race() {
  local baselines=("$work/cub-sort") log=$work/baselines.log name
  command -v python3 >/dev/null && baselines+=("$work/torch-sort")
  limited "$work/gpubench" baselines "${baselines[@]}" 2>&1 | tee "$log" || return
  for name in cub-sort torch-sort; do
    if ! grep -q "$name" "$log" || grep -q "$name.*not run" "$log"; then
      conclude 'not run' "the baseline $name"
    fi
  done
}

sweep() {
  local program shape status=0
  for program in "$work"/tiles/*; do
    shape=${program##*/}
    limited env ${drivers:+"LD_LIBRARY_PATH=$drivers/kit/$shape" CLEAVE_SIM_SHARED=232448} "$program" tile || status=1
  done
  return $status
}

main() {
  [[ -z $drivers ]] || echo 'REHEARSAL on the test driver. No GPU takes part, and nothing below says anything about one.'
  if step device identify; then
    while read -r package; do
      step "tests of $package" tests "$package" env PATH= ./test </dev/null # a test that wants Go skips
    done <"$work/packages"
    sanitize memcheck 'Edges|Widths|StringLengths|Slices|EachRouteKernel|BadOffsets|BadIDs|Packed'
    sanitize racecheck 'TileEdges|DigitEdges|StringLengths|EachRouteKernel|Packed'
    step partbench limited "$work/partbench" --backend gpu
    step baselines race
    step 'tile sizes' sweep
    step 'host to host' limited "$work/gpubench" link
    step crossover limited "$work/gpubench" crossover
  fi

  printf '\n== Summary\n'
  printf '%s\n' "${outcomes[@]}"
  if ((failures > 0)); then
    echo "FAILED: $failures of the steps"
    return 1
  elif [[ -n $drivers ]]; then
    echo 'REHEARSAL ONLY: the script ran to its end, and no GPU was tested'
    return 3
  fi
  echo 'PASSED on a real GPU'
}

main 2>&1 | tee "$report"
