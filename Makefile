# A thin layer over CMake, pytest and the linters. docs/contributing.md describes each target.
#
# Tools are installed into $(VENV) as they are needed. `make VENV= PYTHON=...` installs nothing,
# and uses what that Python has.
PYTHON ?= python3
VENV ?= .venv
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
CMAKE_ARGS ?=
PYTEST_ARGS ?=
SANITIZE ?= address,undefined

ifneq ($(filter test-gpu,$(MAKECMDGOALS)),)
# Installs nothing. The frameworks are in $(VENV) only if `make test-all` has put them there.
ifeq ($(wildcard $(VENV)/.has-heavy),)
VENV := $(if $(shell $(PYTHON) -c 'import pytest; print(1)' 2>/dev/null),,$(VENV))
endif
needs =
else
needs = $(if $(VENV),$(VENV)/.has-$1)
endif

python := $(if $(VENV),$(abspath $(VENV))/bin/python,$(PYTHON))
site := $(abspath $(BUILD))/site
build_tools := $(if $(shell command -v cmake),,$(call needs,cmake))
export PATH := $(abspath $(BUILD)):$(if $(VENV),$(abspath $(VENV))/bin:)$(PATH)
export CMAKE_GENERATOR ?= $(if $(shell command -v ninja),Ninja,Unix Makefiles)

configure = cmake -S . -B $1 $(if $(TRUESUM_CUDA),-DTRUESUM_CUDA=$(TRUESUM_CUDA)) $2 $(CMAKE_ARGS)
compile = cmake --build $1 --parallel $(JOBS)
pytest = PYTHONPATH=$(site) TRUESUM_BUILD=$(abspath $(BUILD)) $(python) -m pytest $(PYTEST_ARGS)
ctest = ctest --test-dir $1 --output-on-failure --no-tests=error
files = $(shell find $(wildcard bench examples fortran include python src tests) -type f \( $1 \))

.PHONY: run build test test-all test-gpu pytest test-sanitized test-install baselines
.PHONY: test-neon test-mutations lint fuzz format install wheel submission clean

run: $(build_tools)
	$(call configure,$(BUILD))
	$(call compile,$(BUILD)) --target truesum_cli
	$(BUILD)/truesum bench

# Everything that the tests use, with the package laid out in $(BUILD)/site.
build: $(build_tools) $(call needs,test)
	$(call configure,$(BUILD),-DTRUESUM_TESTS=ON -DTRUESUM_PYTHON=ON \
		-DPython_EXECUTABLE="$$(command -v $(python))")
	$(call compile,$(BUILD))
	rm -rf $(site) && mkdir $(site) && cp -R python/truesum $(site)
	cmake --install $(BUILD) --component python --prefix $(site)

test: build
	$(call ctest,$(BUILD)) --parallel $(JOBS)
	$(pytest) -m 'not heavy'

test-all: build $(call needs,heavy)
	$(call ctest,$(BUILD)) --parallel $(JOBS)
	$(pytest)

test-gpu: export TRUESUM_REQUIRE_GPU = 1
test-gpu: build
	$(call ctest,$(BUILD))
	$(pytest)

pytest: build
	$(pytest)

comma := ,
sanitized := $(BUILD)/$(subst $(comma),-,$(SANITIZE))
# The tests in which threads meet. TSan would take many minutes over the others.
threaded := cpu_(faults|formulas|groups|modes|scan|threads)|driver_use|gpu_streams
test-sanitized: $(build_tools)
	$(call configure,$(sanitized),-DTRUESUM_TESTS=ON -DTRUESUM_SANITIZE=$(SANITIZE))
	$(call compile,$(sanitized))
	$(call ctest,$(sanitized)) --parallel $(JOBS) $(if $(filter thread,$(SANITIZE)),-R '$(threaded)')

test-neon: $(build_tools)
	$(call configure,$(BUILD)/neon,-DTRUESUM_TESTS=ON -DTRUESUM_CUDA=OFF \
		-DCMAKE_TOOLCHAIN_FILE=$(abspath cmake/aarch64-qemu.cmake))
	$(call compile,$(BUILD)/neon)
	$(call ctest,$(BUILD)/neon) --parallel $(JOBS) -R 'cpu_(backoff|certify|formulas|groups|limits|modes|ratios|running|scan|threads|walks)|division|round'

test-mutations: $(build_tools)
	$(PYTHON) tests/mutations/mutate.py

test-install: $(build_tools) $(call needs,test) $(call needs,release)
	$(python) -m pytest $(PYTEST_ARGS) tests/install

baselines: $(call needs,test)
	$(python) tests/compat/interfaces.py

lint: build $(call needs,lint)
	clang-format --dry-run --Werror $(call files,-name '*.[ch]' -o -name '*.cu' -o -name '*.cuh')
	$(python) -m ruff check
	$(python) -m ruff format --check
	$(python) -m mypy
	run-clang-tidy -quiet -p $(BUILD) -j $(JOBS)

fuzz: $(build_tools)
	BUILD=$(BUILD) JOBS=$(JOBS) tests/fuzz/run

format: $(call needs,lint)
	clang-format -i $(call files,-name '*.[ch]' -o -name '*.cu' -o -name '*.cuh')
	$(python) -m ruff format

install: $(build_tools)
	$(call configure,$(BUILD)/install,-DTRUESUM_CUDA_ARCHS=$(or $(TRUESUM_CUDA_ARCHS),auto) \
		-DTRUESUM_CUDA=$(or $(TRUESUM_CUDA),ON) -DCMAKE_INSTALL_PREFIX=$(PREFIX))
	$(call compile,$(BUILD)/install)
	cmake --install $(BUILD)/install

wheel: $(call needs,release)
	rm -rf dist
	TRUESUM_CUDA_ARCHS=all $(python) -m build --outdir dist
	$(python) -m auditwheel repair --wheel-dir dist dist/*-linux_*.whl
	rm dist/*-linux_*.whl
	@test -n "$$(find dist -name '*.whl' -size -25000000c)" || { echo 'the wheel is over 25 MB'; exit 1; }

submission:
	$(PYTHON) bench/make_submission.py $(BUILD)/submission.py

clean:
	rm -rf $(BUILD) dist

$(VENV)/.has-pip:
	$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("truesum needs Python 3.11 or later: set PYTHON")'
	$(PYTHON) -m venv $(VENV)
	$(python) -m pip install --quiet 'pip>=25.1'
	touch $@

$(VENV)/.has-%: pyproject.toml | $(VENV)/.has-pip
	$(python) -m pip install --quiet --no-compile --group $*
	touch $@
