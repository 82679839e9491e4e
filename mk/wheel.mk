# The wheel, and the tests of installing cleave.

.PHONY: linux-wheel wheel install-test

check: wheel install-test

# The backend tags every wheel linux_ARCH, which promises nothing. This one is linked against the pinned glibc.
linux-wheel: $(PYTHON) $(MANYLINUX_CC)
	rm -rf build/wheel
	CC=$(MANYLINUX_CC) GOAMD64=v1 $(PYTHON) -m build --quiet --wheel --no-isolation --outdir build/wheel

# auditwheel refuses a tag that is not true of the library. The date is the backend's, to keep the wheel reproducible.
wheel: linux-wheel
	rm -f dist/*.whl
	PATH="$(manylinux_env)/bin:$$PATH" SOURCE_DATE_EPOCH=315532800 \
		auditwheel repair --plat manylinux_2_28_$(arch) --only-plat --wheel-dir dist build/wheel/*.whl

# Installs what is committed, from a git URL.
install-test: wheel
	$(PYTHON) -m pytest -q python/tests/test_install.py $(PYTESTFLAGS)
