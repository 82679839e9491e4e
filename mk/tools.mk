# Pinned development tools, installed on demand from conda-forge into .tools/.
# Name a program as a prerequisite to have it installed; $(NVCC) brings $(CUDA_INCLUDE).

TOOLS := $(CURDIR)/.tools
arch := $(shell uname -m)

pins_cuda := cuda-version==12.4 cuda-nvcc-tools==12.4.131 cuda-nvcc-impl==12.4.131 \
	cuda-cudart-dev==12.4.127 cuda-driver-dev==12.4.127 cuda-cuobjdump==12.4.127 cuda-nvdisasm==12.4.127
pins_clang-format := clang-format==22.1.6
pins_golangci-lint := golangci-lint==2.12.2
pins_python := python==3.12.15 pyarrow==25.0.0 polars==1.44.2 python-duckdb==1.5.1 pandas==3.0.6 numpy==2.5.4 \
	dask-core==2026.8.0 distributed==2026.8.0 pyspark==4.1.2 openjdk==21.0.10 pytest==9.1.1 ruff==0.16.9 mypy==1.20.0 \
	python-build==1.6.1 pip==26.2.1
# The release of Dask before that one.
pins_dask-previous := $(filter python==% pyarrow==% polars==% python-duckdb==% pandas==% numpy==% pytest==%,$(pins_python)) \
	dask-core==2026.7.1 distributed==2026.7.1
pins_manylinux := gcc_impl_linux-$(arch:x86_64=64)==14.4.0 sysroot_linux-$(arch:x86_64=64)==2.28 \
	auditwheel==6.6.0 patchelf==0.19.2 python==3.12.15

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
python_env := $(TOOLS)/python
PYTHON := $(python_env)/bin/python
manylinux_env := $(TOOLS)/manylinux
MANYLINUX_CC := $(manylinux_env)/bin/$(arch)-conda-linux-gnu-gcc

# cuobjdump looks here for nvdisasm.
export NVDISASM_PATH := $(cuda_bin)

# A cache that checkouts share reports findings under the paths of another.
export GOLANGCI_LINT_CACHE := $(CURDIR)/build/golangci-lint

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
$(PYTHON): $(call stamp,python)
	@test -x $@ && touch $@
# All that conda adds by its specs file is an rpath into the environment.
$(MANYLINUX_CC): $(call stamp,manylinux)
	rm -f $(manylinux_env)/lib/gcc/*/*/specs
	@test -x $@ && touch $@

$(foreach tool,cuda clang-format dask-previous golangci-lint manylinux python,$(call stamp,$(tool))):
	$(if $(shell command -v micromamba),,$(error Install micromamba and put it on PATH: it fetches the pinned tools))
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix $(@D) --override-channels --channel conda-forge $(pins_$(notdir $(@D)))
	@touch $@
