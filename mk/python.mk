# The C library and the Python package. Their tests and linters come from the pinned environment of tools.mk.
# PYTESTFLAGS narrows the Python tests: make python-test PYTESTFLAGS='-k fork'

python_sources = $(shell git ls-files '*.py')
# Tests and benchmarks import the package as the wheel installs it.
python_site := build/python
with_cleave := PYTHONPATH=$(CURDIR)/$(python_site) JAVA_HOME=$(python_env)/lib/jvm

.PHONY: libcleave c-test python-site python-test lint-python format-python bench-python

check: lint-python c-test python-test
format: format-python

# $(call libcleave_in,FOLDER,FLAGS) also replaces the header that Go writes by ours.
define libcleave_in
CGO_ENABLED=1 go build -buildmode=c-shared $2 -o $1/libcleave.so ./cmd/libcleave
rm $1/libcleave.h && cp cmd/libcleave/cleave.h cmd/libcleave/arrow_abi.h $1
endef

libcleave:
	$(call libcleave_in,build/lib,-trimpath)

c_test_dir := build/lib-asan
c_test_cc = $(CC) -std=c11 -g -Wall -Wextra -Werror -pedantic -fsanitize=address,undefined -fno-sanitize-recover=all \
	-I$(c_test_dir) -o $(c_test_dir)/$(notdir $1) cmd/libcleave/$1.c -L$(c_test_dir) -lcleave -Wl,-rpath,'$$ORIGIN'

# $(call c_example,NAME) runs a program, and compares what it prints.
define c_example
$(call c_test_cc,example/$1)
$(c_test_dir)/$1 >$(c_test_dir)/$1.txt
diff cmd/libcleave/example/$1.txt $(c_test_dir)/$1.txt
endef

c-test:
	$(call libcleave_in,$(c_test_dir),-asan)
	$(CXX) -fsyntax-only -Wall -Wextra -Werror -x c++ $(c_test_dir)/cleave.h $(c_test_dir)/arrow_abi.h
	$(call c_example,example)
	$(call c_example,shuffle)
	$(call c_test_cc,testdata/shuffle_contract) -pthread
	$(c_test_dir)/shuffle_contract
	$(call c_test_cc,testdata/contract)
	rm -rf $(c_test_dir)/files && mkdir $(c_test_dir)/files
	cp internal/testkit/released/testdata/table.arrows $(c_test_dir)/files
	cd $(c_test_dir)/files && ../contract

python-site: linux-wheel
	rm -rf $(python_site)
	$(PYTHON) -m pip install --quiet --root-user-action=ignore --no-index --target $(python_site) build/wheel/*.whl

python-test: python-site sim
	$(with_cleave) $(call on_driver,sim) $(PYTHON) -m pytest -q --ignore python/tests/test_install.py $(PYTESTFLAGS)

lint-python: $(PYTHON)
	$(python_env)/bin/ruff check $(python_sources)
	$(python_env)/bin/ruff format --diff $(python_sources)
	$(PYTHON) -m mypy $(shell git ls-files '*.py' ':!python/tests' ':!*/test_*.py' ':!*/conftest.py')

format-python: $(PYTHON)
	$(python_env)/bin/ruff check --fix-only $(python_sources)
	$(python_env)/bin/ruff format $(python_sources)

bench-python: python-site
	go build -o build/bin/ ./cmd/partbench
	$(with_cleave) $(PYTHON) python/bench/against_go.py build/bin/partbench $(BENCHFLAGS)
	$(with_cleave) $(PYTHON) python/bench/against_stage.py build/bin/partbench $(BENCHFLAGS)
	$(with_cleave) $(PYTHON) python/bench/against_slices.py $(BENCHFLAGS)
