# The adapter for gorgonia.org/cu, which builds against the toolkit of tools.mk. The test driver has only a few of the
# functions that cu links, so they are bound as they are called.

gorgonia_env = CGO_CFLAGS='-I$(CUDA_INCLUDE) -Wno-deprecated-declarations' CGO_LDFLAGS=-L$(CUDA_INCLUDE)/../lib/stubs

.PHONY: test-gorgonia
test-gorgonia: sim $(NVCC) $(GOLANGCI_LINT)
	$(gorgonia_env) $(GOLANGCI_LINT) run --allow-parallel-runners --build-tags gorgonia ./gorgonia
	$(gorgonia_env) $(call on_driver,sim) go test -tags gorgonia -ldflags=-extldflags=-Wl,-z,lazy $(TESTFLAGS) ./gorgonia
