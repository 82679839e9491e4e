# The targets of cleave.dask.

.PHONY: bench-dask

bench-dask: python-site
	$(with_cleave) $(PYTHON) python/bench/against_dask.py $(BENCHFLAGS)
