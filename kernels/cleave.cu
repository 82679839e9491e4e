// Every kernel, in one translation unit. kernels.go says how they fit together, and args.go what they take.
#include "move/copy_long.cuh"
#include "move/find_offsets.cuh"
#include "move/prepare.cuh"
#include "move/scan.cuh"
#include "move/scatter.cuh"
#include "reshape/spans.cuh"
#include "reshape/views.cuh"
#include "route/route.cuh"
