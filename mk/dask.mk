# The targets of cleave.dask. python-test runs its tests on the newest Dask, and dask-previous-test on the one before.

PREVIOUS_DASK_PYTHON := $(TOOLS)/dask-previous/bin/python

.PHONY: dask-previous-test bench-dask

check: dask-previous-test

$(PREVIOUS_DASK_PYTHON): $(call stamp,dask-previous)
	@test -x $@ && touch $@

# The tests that are left out have nothing to do with Dask's release.
dask-previous-test: python-site $(PREVIOUS_DASK_PYTHON)
	$(with_cleave) $(PREVIOUS_DASK_PYTHON) -m pytest -q -k 'not thousand and not zipf' $(PYTESTFLAGS) \
		$(filter-out %_matches.py,$(wildcard python/tests/test_dask*.py))

bench-dask: python-site
	$(with_cleave) $(PYTHON) python/bench/against_dask.py $(BENCHFLAGS)
