# The examples are a module of their own, so that the library's users do not depend on gRPC.

.PHONY: test-examples
check: test-examples

test-examples: $(GOLANGCI_LINT)
	cd examples && go mod tidy -diff && $(GOLANGCI_LINT) run ./... && go test -count=1 ./...
