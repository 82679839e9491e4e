# The GPU kit: all that a machine with a GPU, and with no Go or network, needs to test and measure cleave.
# docs/gpu.md describes it. Building it needs $(NVCC), from tools.mk.

kit := build/gpu-kit
kit_dir := internal/testkit/gpukit
kit_files := build/kit/files
kit_packages := cuda internal/testkit/simdriver gpu arrowc shuffle internal/testkit/conformance .
kit_most_kib := 51200
kit_go := -trimpath -ldflags='-s -w'

# The shapes of the sweep, as threads x rows for each thread. Those of 8,192 rows need compute capability 8.0 or 9.0.
kit_tiles := 256x8 256x16 512x4 512x8 512x16

.PHONY: gpu-kit gpu-kit-rehearsal

gpu-kit: build/kit/cub-sort $(kit_tiles:%=build/kit/%/overlay.json)
	rm -rf $(kit) $(kit_files)
	mkdir -p $(kit) $(kit_files)/tiles
	printf '%s\n' $(kit_packages) >$(kit_files)/packages
	for package in $(kit_packages); do go test -c $(kit_go) -o $(kit_files)/$$package/test ./$$package || exit; done
	cp -r --parents $(wildcard $(kit_packages:%=%/testdata)) $(kit_files)
	go build $(kit_go) -o $(kit_files)/ ./cmd/partbench ./$(kit_dir)/gpubench
	for tile in $(kit_tiles); do \
		go build $(kit_go) -overlay build/kit/$$tile/overlay.json -o $(kit_files)/tiles/$$tile ./$(kit_dir)/gpubench || exit; \
	done
	install build/kit/cub-sort $(kit_files)/cub-sort
	install $(kit_dir)/torch_sort.py $(kit_files)/torch-sort
	tar -c -C $(kit_files) . | xz -T1 --lzma2=preset=2,dict=64MiB >$(kit)/programs.tar.xz
	install $(kit_dir)/run.sh $(kit)/run.sh
	echo "cleave $$(git describe --always --dirty)" >$(kit)/VERSION
	test $$(du -sk $(kit) | cut -f1) -lt $(kit_most_kib)

build/kit/cub-sort: $(kit_dir)/cub_sort.cu $(NVCC)
	@mkdir -p $(@D)
	$(NVCC) -std=c++17 -O3 -Xlinker -s -I$(CUDA_INCLUDE) -L$(CUDA_INCLUDE)/../lib \
		$(foreach arch,75 80 90,'-gencode=arch=compute_$(arch),code=[sm_$(arch),compute_$(arch)]') -o $@ $<

# A copy of the kernels with another tile shape, in a folder that Go ignores, and the overlay that makes Go use it.
kit_copy = $(@D)/_copy/kernels
build/kit/%/overlay.json: internal/launch/args.go $(wildcard kernels/*.go kernels/*.h kernels/*.cu kernels/*/*.cuh) $(NVCC)
	rm -rf $(@D) && mkdir -p $(kit_copy) && cp -r kernels/* $< $(kit_copy)
	sed -i -E -e 's/^(\tTileThreads += )[0-9]+/\1$(word 1,$(subst x, ,$*))/' \
		-e 's/^(\tRowsPerThread += )[0-9]+/\1$(word 2,$(subst x, ,$*))/' $(kit_copy)/args.go
	go run ./kernels/internal/genheader $(kit_copy)/args.go >$(kit_copy)/args.h
	cd $(kit_copy)/.. && $(kernels_nvcc) -o kernels/cleave.ptx
	echo '{"Replace": {"$<": "$(kit_copy)/args.go", "kernels/cleave.ptx": "$(kit_copy)/cleave.ptx"}}' >$@

# The test driver with those kernels.
build/kit/%/libcuda.so.1: build/kit/%/overlay.json build/sim/libcuda.so.1
	$(CXX) $(sim_flags) -I$(kit_copy)/.. $(sim_kernel_flags) $(sim_link) -o $@ build/sim-entries/kernels/cleave.cu.cc \
		$(filter-out %.cu.o,$(sim_sources:%=build/sim/%.o))

# Runs the whole script on the test driver. Without --rehearse, the script must refuse that driver.
gpu-kit-rehearsal: gpu-kit sim $(kit_tiles:%=build/kit/%/libcuda.so.1)
	LD_LIBRARY_PATH=$(CURDIR)/build/sim $(kit)/run.sh build/kit/refusal.txt >/dev/null; test $$? = 1
	$(kit)/run.sh --rehearse build build/kit/rehearsal.txt; test $$? = 3
