# Pinned development tools, installed on demand from conda-forge into .tools/.
# Name a program as a prerequisite to have it installed; $(NVCC) brings $(CUDA_INCLUDE).

tools_saved_goal := $(.DEFAULT_GOAL)

TOOLS := $(CURDIR)/.tools

pins_cuda := cuda-version==12.4 cuda-nvcc-tools==12.4.131 cuda-nvcc-impl==12.4.131 \
	cuda-cudart-dev==12.4.127 cuda-driver-dev==12.4.127 cuda-cuobjdump==12.4.127 cuda-nvdisasm==12.4.127
pins_clang-format := clang-format==22.1.6
pins_golangci-lint := golangci-lint==2.12.2

# A stamp is named after its pins, so a changed pin is a missing stamp.
stamp = $(TOOLS)/$1/pins-$(firstword $(shell echo '$(pins_$1)' | cksum))

# `make CUDA_HOME=/usr/local/cuda` uses an existing toolkit. The environment's CUDA_HOME is
# ignored, because the committed PTX depends on the compiler's version.
ifeq ($(origin CUDA_HOME),command line)
cuda_bin := $(CUDA_HOME)/bin
CUDA_INCLUDE := $(CUDA_HOME)/include
else
cuda_bin := $(TOOLS)/cuda/bin
CUDA_INCLUDE := $(TOOLS)/cuda/targets/x86_64-linux/include
endif

NVCC := $(cuda_bin)/nvcc
PTXAS := $(cuda_bin)/ptxas
CUOBJDUMP := $(cuda_bin)/cuobjdump
CLANG_FORMAT := $(TOOLS)/clang-format/bin/clang-format
GOLANGCI_LINT := $(TOOLS)/golangci-lint/bin/golangci-lint

# cuobjdump looks here for nvdisasm.
export NVDISASM_PATH := $(cuda_bin)

.PHONY: tools
tools: $(NVCC) $(PTXAS) $(CUOBJDUMP) $(CLANG_FORMAT) $(GOLANGCI_LINT)

# Packaged files keep their build dates. Touching them rebuilds whatever an older pin produced.
ifneq ($(origin CUDA_HOME),command line)
$(NVCC) $(PTXAS) $(CUOBJDUMP): $(call stamp,cuda)
	@test -x $@ && touch $@
endif
$(CLANG_FORMAT): $(call stamp,clang-format)
	@test -x $@ && touch $@
$(GOLANGCI_LINT): $(call stamp,golangci-lint)
	@test -x $@ && touch $@

$(foreach tool,cuda clang-format golangci-lint,$(call stamp,$(tool))):
	$(if $(shell command -v micromamba),,$(error Install micromamba and put it on PATH: it fetches the pinned tools))
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix $(@D) --override-channels --channel conda-forge $(pins_$(notdir $(@D)))
	@touch $@

.DEFAULT_GOAL := $(tools_saved_goal)
