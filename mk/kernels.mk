# The kernels' generated files: args.h from internal/launch, and cleave.ptx from cleave.cu. Both are committed.
# The targets need the CUDA tools of tools.mk.

kernels_out := build/kernels
kernels_archs := sm_75 sm_80 sm_90
kernels_args := internal/launch/args.go
kernels_header := go run ./kernels/internal/genheader $(kernels_args)
kernels_nvcc = $(NVCC) -std=c++17 -O3 -arch=compute_75 -Werror all-warnings -ptx kernels/cleave.cu

.PHONY: ptx check-ptx

ptx: $(NVCC)
	@mkdir -p $(kernels_out)
	$(kernels_header) >$(kernels_out)/args.h
	@cmp -s $(kernels_out)/args.h kernels/args.h || cp $(kernels_out)/args.h kernels/args.h
	$(kernels_nvcc) -o kernels/cleave.ptx

# Also fails if a kernel spills registers or uses local memory, or if a scatter has lost its wide loads and stores or
# no longer loads its values before the barrier. build/kernels/ARCH.log has what each kernel needs.
check-ptx: $(NVCC) $(PTXAS) $(CUOBJDUMP)
	@mkdir -p $(kernels_out)
	$(kernels_header) | cmp - kernels/args.h || { echo 'run `make ptx`' >&2; exit 1; }
	$(kernels_nvcc) -o $(kernels_out)/cleave.ptx
	cmp $(kernels_out)/cleave.ptx kernels/cleave.ptx || { echo 'run `make ptx`' >&2; exit 1; }
	for arch in $(kernels_archs); do \
		$(PTXAS) -v -arch=$$arch --warn-on-spills --warn-on-local-memory-usage --warning-as-error \
			-o $(kernels_out)/$$arch.cubin kernels/cleave.ptx 2>$(kernels_out)/$$arch.log || \
			{ cat $(kernels_out)/$$arch.log >&2; exit 1; }; \
	done
	for kernel in scatter scatter_packed; do \
		$(CUOBJDUMP) -sass -fun $$kernel $(kernels_out)/sm_90.cubin | grep -oE '\b(LDG|STG|STS|BAR)[.A-Z0-9]*' | \
			tr '\n' ' ' >$(kernels_out)/$$kernel.accesses; \
		for wanted in LDG.E.128.CONSTANT STG.E.64 STG.E.128 '(LDG.E.64 ){8}BAR[.A-Z]* STS.64'; do \
			grep -qE "$$wanted" $(kernels_out)/$$kernel.accesses || { echo "$$kernel has no $$wanted" >&2; exit 1; }; \
		done; \
	done
