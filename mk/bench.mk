.PHONY: bench-peers

# Runs cleave, Polars, pyarrow and arrow-go on the same files, prints the table and redraws the chart of the docs.
bench-peers: $(PYTHON)
	mkdir -p build/peers
	go build -o build/peers/ ./cmd/partbench ./internal/testkit/peers
	$(PYTHON) -B internal/testkit/peers/bench.py build/peers/partbench build/peers/peers build/peers docs/peers.svg
