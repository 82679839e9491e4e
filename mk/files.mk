# The cleave command beside the tools that write its inputs and read its outputs.

peers := internal/testkit/readers

.PHONY: test-peers race-peers

# CLEAVE_TEST_CORPUS may name a folder with more files to try, in arrow/ and parquet/.
test-peers: build $(PYTHON)
	go build -o build/hotjoin ./$(peers)/hotjoin
	CLEAVE=$(CURDIR)/build/bin/cleave HOTJOIN=$(CURDIR)/build/hotjoin JAVA_HOME=$(TOOLS)/python/lib/jvm \
		$(PYTHON) -B -m pytest -q $(PYTESTFLAGS) $(peers)

# Times the split of lineitem beside DuckDB and Polars: make race-peers CODEC=zstd
CODEC ?= snappy
race-peers: build $(PYTHON)
	go build -o build/lineitem ./$(peers)/lineitem
	$(PYTHON) -B $(peers)/race.py build/bin/cleave build/lineitem $(CODEC)
