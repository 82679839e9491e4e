# The test driver: a libcuda.so.1 that runs the kernels' source on the CPU. It needs only g++.
# check-binding and test-ptx need $(NVCC), from tools.mk.

sim_dir := internal/testkit/simdriver
sim_test_kernels := $(wildcard cuda/testdata/*.cu $(sim_dir)/testdata/*.cu)
sim_kernels := $(wildcard kernels/cleave.cu) $(sim_test_kernels)
sim_sources := $(wildcard $(sim_dir)/src/*.cc $(sim_dir)/src/*.S) $(sim_kernels)

# Fibers switch stacks behind the back of a shadow stack, and of the sanitizer's stack checks.
sim_flags := -std=c++17 -O2 -g1 -fPIC -fvisibility=hidden -fcf-protection=none -Wall -Wextra $(SIM_CXXFLAGS)
sim_sanitize := -fsanitize=address,undefined -fno-sanitize-recover=all --param asan-stack=0
sim_link := -shared -pthread -Wl,-soname,libcuda.so.1,-z,defs,-z,nodelete,-T,$(sim_dir)/src/shared.ld
sim_kernel_flags := -I. -include $(sim_dir)/kernel.h -fno-strict-aliasing -Wno-unknown-pragmas

.PHONY: sim sim-asan check-binding test-ptx
sim: build/sim/libcuda.so.1
sim-asan: build/sim-asan/libcuda.so.1

# $(call sim_rules,FOLDER,FLAGS) builds FOLDER/libcuda.so.1. The library appears by a rename, because
# a test may have the old one mapped.
define sim_rules
$1/libcuda.so.1: $(sim_sources:%=$1/%.o) $(sim_dir)/src/shared.ld
	$(CXX) $2 $(sim_link) -o $$@.new $$(filter %.o,$$^)
	@mv $$@.new $$@

$(filter-out %.cu.o,$(sim_sources:%=$1/%.o)): $1/%.o: % mk/sim.mk
	@mkdir -p $$(@D)
	$(CXX) $2 -MMD -MP -c -o $$@ $$<

$(sim_kernels:%=$1/%.o): $1/%.o: build/sim-entries/%.cc mk/sim.mk
	@mkdir -p $$(@D)
	$(CXX) $2 $(sim_kernel_flags) -MMD -MP -c -o $$@ $$<

-include $(sim_sources:%=$1/%.d)
endef

$(eval $(call sim_rules,build/sim,$(sim_flags)))
$(eval $(call sim_rules,build/sim-asan,$(sim_flags) $(sim_sanitize)))

# Finds the entry points of a .cu file in its preprocessed text: see entry.h.
$(sim_kernels:%=build/sim-entries/%.cc): build/sim-entries/%.cc: % mk/sim.mk
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(sim_kernel_flags) -D__global__=SIM_ENTRY -E -P -MMD -MP -MT $@ -MF $@.d -o $@.ii -x c++ $<
	@{ printf '#include "%s"\n' $< $(sim_dir)/entry.h; tr '\n' ' ' <$@.ii | \
		grep -oE 'SIM_ENTRY +void +\w+' | sed -E 's/.* (\w+)/SIM_ADD_KERNEL(\1)/' | sort -u; } >$@

-include $(sim_kernels:%=build/sim-entries/%.cc.d)

sim_nvcc = $(NVCC) -std=c++17 -O3 -arch=compute_75 -ptx

# Regenerates the committed PTX of the kernels that only tests use.
test-ptx: $(NVCC)
	$(foreach source,$(sim_test_kernels),$(sim_nvcc) -o $(source:.cu=.ptx) $(source) &&) true

# Holds the binding and the test driver to NVIDIA's cuda.h, and checks that the tests' PTX is current.
check-binding: $(NVCC)
	CGO_ENABLED=1 CGO_CFLAGS=-I$(CUDA_INCLUDE) go build -tags cudacheck ./cuda
	$(CXX) -std=c++17 -fsyntax-only -I$(CUDA_INCLUDE) -include cuda.h -include $(sim_dir)/src/codes.h -x c++ /dev/null
	@mkdir -p build
	$(foreach source,$(sim_test_kernels),$(sim_nvcc) -o build/test.ptx $(source) && cmp build/test.ptx $(source:.cu=.ptx) &&) true
