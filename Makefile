# `make test` needs only Go, make and g++. `make check` is everything else that CI runs; it installs pinned tools
# into .tools/. PACKAGES and TESTFLAGS narrow any test target: make test PACKAGES=./cpu/... TESTFLAGS='-run Range'

PACKAGES ?= ./...

# Under a sanitizer or an emulator, on a slow machine, a package can take longer than Go allows by default.
slowed := -short -timeout 30m

.PHONY: build test test-purego test-race test-asan check lint format check-generated check-nocgo api clean

build:
	go build -o build/bin/ ./cmd/cleave ./cmd/partbench

include mk/tools.mk
include $(filter-out mk/tools.mk,$(wildcard mk/*.mk))

# $(call on_driver,FOLDER) runs a command on that build of the test driver, and makes a test that finds no such device
# fail. Go does not know that results depend on the driver, so its cache is bypassed.
on_driver = LD_LIBRARY_PATH=$(CURDIR)/build/$1 CLEAVE_TEST_DEVICE=sim GOFLAGS=-count=1

# The device pool hides overruns from the driver's guard pages, so the kernels also run without it.
test: sim
	$(call on_driver,sim) go test $(TESTFLAGS) $(PACKAGES)
	$(call on_driver,sim) CLEAVE_GPU_POOL=off go test -short $(TESTFLAGS) $(device_packages)

device_packages := ./gpu ./arrowc ./internal/testkit/conformance

test-purego:
	go test -short -tags purego $(TESTFLAGS) ./cpu/... ./internal/testkit/conformance

test-race: sim
	$(call on_driver,sim) go test $(slowed) -race $(TESTFLAGS) $(PACKAGES)

test-asan: sim-asan
	$(call on_driver,sim-asan) CLEAVE_GPU_POOL=off go test $(slowed) -asan $(TESTFLAGS) ./cuda ./internal/testkit/simdriver/... $(device_packages)

check: lint check-generated check-ptx check-binding test-gorgonia check-nocgo test-purego test-race test-asan test-arm64 test-avx512 test-peers

c_sources = $(filter-out kernels/args.h,$(shell git ls-files '*.c' '*.cc' '*.cu' '*.cuh' '*.h'))

lint: $(GOLANGCI_LINT) $(CLANG_FORMAT)
	go vet ./...
	$(GOLANGCI_LINT) run ./...
	cd cpu/internal/asmgen && $(GOLANGCI_LINT) run ./...
	$(CLANG_FORMAT) --dry-run --Werror $(c_sources)

format: $(GOLANGCI_LINT) $(CLANG_FORMAT)
	$(GOLANGCI_LINT) fmt ./...
	$(CLANG_FORMAT) -i $(c_sources)

# avo hands out AVX-512's registers when it runs short, which only a processor without them would notice.
check-generated:
	go generate ./cpu/...
	git diff --exit-code --stat -- 'cpu/internal/kernel/asm_*'
	awk '/^TEXT/ { wide = /AVX512/ } !wide && /[ (]([XY](1[6-9]|[23][0-9])|[ZK][0-9]+)(,|\*|$$)/ { print; bad = 1 } END { exit bad }' \
		cpu/internal/kernel/asm_amd64.s
	go mod tidy -diff

check-nocgo:
	CGO_ENABLED=0 go vet ./...
	CGO_ENABLED=0 go test -short $(TESTFLAGS) . ./cuda

api:
	go test -count=1 ./internal/testkit/api -update

clean:
	rm -rf build dist
