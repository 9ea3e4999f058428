# A thin layer over CMake and pytest that first creates the conda environments they need. See `make help`.
.DEFAULT_GOAL := build
.NOTPARALLEL:

ENVS := $(or $(realpath .env),$(abspath .env))
JOBS ?= $(shell nproc)
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))) $(MAMBA_EXE) $(CONDA_EXE))

export PATH := $(ENVS)/main/bin:$(PATH)
export CMAKE_PREFIX_PATH := $(ENVS)/main
export CC := $(ENVS)/main/bin/gcc
export CXX := $(ENVS)/main/bin/g++
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(JOBS)
export CTEST_PARALLEL_LEVEL ?= $(JOBS)
# A shell that has h5jet switched on must not change what "stock" means here.
unexport HDF5_VOL_CONNECTOR HDF5_PLUGIN_PATH H5JET_OPTIONS H5JET_CONFIG
# Each of the tests' many processes would compile its module again.
unexport PYTHONDONTWRITEBYTECODE

PYTHON := $(ENVS)/main/bin/python
PYTEST := -m pytest -n $(JOBS) --dist worksteal
sources = $(shell find $(filter-out build build-% dist,$(patsubst %/,%,$(wildcard */))) -name '*.cc' -o -name '*.[ch]')

# $(call environment,VARIABLE,FOLDER,FILE) makes $(VARIABLE) a prerequisite that stands for .env/FOLDER.
# The stamp is named after the file's content, so a checkout that only touches the file updates nothing.
define environment
$1 := .env/$2/.stamp-$(firstword $(shell cksum $3))
$$($1):
	@$$(if $$(CONDA),,$$(error Building needs micromamba, mamba or conda on the PATH. Install micromamba or Miniforge \
	  as its manual says, or build with plain CMake against libraries you already have))
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true $$(CONDA) \
	  $$(if $$(wildcard .env/$2/conda-meta),$$(if $$(findstring micromamba,$$(notdir $$(CONDA))),install,env update),env create) \
	  --quiet --prefix $(ENVS)/$2 --file $3
	@touch $$@
endef
$(eval $(call environment,MAIN_ENV,main,environment.yml))
$(eval $(call environment,HDF5_2_ENV,hdf5-2,package/environments/hdf5-2.yml))
$(eval $(call environment,HDF5_1_14_3_ENV,hdf5-1.14.3,package/environments/hdf5-1.14.3.yml))
$(eval $(call environment,HDF5_2_0_ENV,hdf5-2.0,package/environments/hdf5-2.0.yml))
$(eval $(call environment,HDF5_2_1_ENV,hdf5-2.1,package/environments/hdf5-2.1.yml))
$(eval $(call environment,APPS_ENV,apps,package/environments/apps.yml))
$(eval $(call environment,PEERS_ENV,peers,package/environments/peers.yml))
$(eval $(call environment,FUZZ_ENV,fuzz,package/environments/fuzz.yml))
$(eval $(call environment,MPI_ENV,mpi,package/environments/mpi.yml))
$(eval $(call environment,HDF5_1_10_ENV,hdf5-1.10,package/environments/hdf5-1.10.yml))
$(eval $(call environment,HDF5_1_12_ENV,hdf5-1.12,package/environments/hdf5-1.12.yml))
$(eval $(call environment,PACKAGING_ENV,packaging,package/environments/packaging.yml))

.PHONY: help configure build build-all check dev test test-hdf5-2 test-versions model lint sanitize demo bench bench-space bench-codecs

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

configure: $(MAIN_ENV)
	cmake --preset release --log-level=WARNING

build: configure ## Build the plugin into build/plugins, and the command into build/bin
	cmake --build build --target $(addsuffix /all,$(wildcard connector tools))

build-all: configure
	cmake --build build

check: build-all ## Run the unit tests and the quick end-to-end tests, on HDF5 1.14 alone
	ctest --preset release
	$(PYTHON) $(PYTEST) -m 'not slow'

dev: $(MAIN_ENV) ## Build into build-dev/ with assertions, one file at a time, and run the tests of `make check` there
	cmake --workflow --preset dev
	H5JET_BUILD=build-dev $(PYTHON) $(PYTEST) -m 'not slow'

test: build-all $(HDF5_2_ENV) $(APPS_ENV) ## Run the unit tests, the end-to-end tests on HDF5 1.14, and the quick ones on HDF5 2
	ctest --preset release
	H5JET_HDF5_MAJOR=2 LD_PRELOAD=$(ENVS)/hdf5-2/lib/libhdf5.so build/test/connector_test --gtest_filter='Type*:*ObjectHeader*' --gtest_brief=1
	$(PYTHON) $(PYTEST)
	$(ENVS)/hdf5-2/bin/python $(PYTEST) -m 'not slow'
	$(ENVS)/apps/bin/python $(PYTEST) test/e2e/apps
	@$(MAKE) --no-print-directory test-install
	$(PYTHON) -m pytest test/e2e/project/readme_commands.py

test-hdf5-2: build-all $(HDF5_2_ENV) ## Run every end-to-end test on HDF5 2
	$(ENVS)/hdf5-2/bin/python $(PYTEST)

test-versions: build-all $(HDF5_1_14_3_ENV) $(HDF5_2_0_ENV) $(HDF5_2_1_ENV) ## Run the quick end-to-end tests on HDF5 1.14.3, 2.0 and 2.1
	$(ENVS)/hdf5-1.14.3/bin/python $(PYTEST) -m 'not slow'
	$(ENVS)/hdf5-1.14.3/bin/python $(PYTEST) test/e2e/space/test_reclaim_lifetime.py -k whatever_closes_last
	$(ENVS)/hdf5-2.0/bin/python $(PYTEST) -m 'not slow'
	$(ENVS)/hdf5-2.1/bin/python $(PYTEST) -m 'not slow'

model: build-all $(HDF5_2_ENV) ## Run 10,000 random write sequences against a model, on HDF5 1.14 and 2
	H5JET_SEQUENCES=10000 $(PYTHON) $(PYTEST) test/e2e/write/test_write_model.py
	H5JET_SEQUENCES=10000 $(ENVS)/hdf5-2/bin/python $(PYTEST) test/e2e/write/test_write_model.py

SOAK_SECONDS ?= 1200
SOAK_SEED ?= 1
.PHONY: soak
soak: build ## Mix random reads, writes, forks and reopenings for SOAK_SECONDS (1200), on 2 and on 64 threads
	H5JET_SOAK_SECONDS=$(SOAK_SECONDS) H5JET_SOAK_SEED=$(SOAK_SEED) $(PYTHON) -m pytest -n 2 -rP test/e2e/soak

lint: configure ## Run clang-format, the check of includes, clang-tidy, ruff and mypy
	@clang-format --dry-run --Werror $(sources)
	@$(PYTHON) .ci/check_includes.py $(sources)
	@# The environment's compiler searches its include folder unasked, so CMake leaves that out of the commands.
	run-clang-tidy -quiet -j $(JOBS) -p build -extra-arg=-isystem$(ENVS)/main/include
	ruff check
	ruff format --check
	mypy

# Python is not instrumented, so the harness preloads the sanitizer's runtime into each process that loads h5jet.
UNDER_ASAN := H5JET_BUILD=build-asan H5JET_PRELOAD=$(ENVS)/main/lib/libasan.so:$(ENVS)/main/lib/libstdc++.so
.PHONY: sanitize-all
sanitize: $(MAIN_ENV) ## Run the quick tests under the thread, address and undefined-behaviour sanitizers
	cmake --workflow --preset tsan
	cmake --workflow --preset asan
	$(UNDER_ASAN) $(PYTHON) $(PYTEST) -m 'sanitize and not slow'

sanitize-all: sanitize ## The same, and the slow tests that are marked for the sanitizers
	$(UNDER_ASAN) $(PYTHON) $(PYTEST) -m 'sanitize and slow'

FUZZ_SECONDS ?= 600
FUZZ_PROGRAMS := $(patsubst test/fuzz/%_fuzz.cc,%,$(wildcard test/fuzz/*_fuzz.cc))
FUZZERS ?= $(FUZZ_PROGRAMS) $(patsubst codec/filters/%.cc,codec-%,$(wildcard codec/filters/*.cc))
.PHONY: fuzz fuzz-build
fuzz: $(addprefix fuzz-run-,$(FUZZERS)) ## Fuzz each parser for FUZZ_SECONDS (600); FUZZERS=codec-lzf picks one

fuzz-build: $(MAIN_ENV) $(FUZZ_ENV)
	CC=$(ENVS)/fuzz/bin/clang CXX=$(ENVS)/fuzz/bin/clang++ cmake --preset fuzz --log-level=WARNING
	cmake --build build-fuzz --target $(addsuffix _fuzz,$(FUZZ_PROGRAMS))

# A run is named PROGRAM or PROGRAM-FILTER. test/fuzz/PROGRAM_seeds.py writes valid inputs for it to start from.
fuzz-run-%: program = $(word 1,$(subst -, ,$*))
fuzz-run-%: fuzz-build
	mkdir -p build-fuzz/corpus/$*
	PYTHONPATH=test/support $(PYTHON) test/fuzz/$(program)_seeds.py build-fuzz/corpus/$*
	H5JET_FUZZ_FILTER=$(word 2,$(subst -, ,$*)) PATH=$(ENVS)/fuzz/bin:$$PATH build-fuzz/test/fuzz/$(program)_fuzz \
	  -max_total_time=$(FUZZ_SECONDS) -timeout=60 -malloc_limit_mb=64 -print_final_stats=1 \
	  -artifact_prefix=build-fuzz/$*- build-fuzz/corpus/$*

.PHONY: wheel conda-package test-install test-packages bench-dask
# auditwheel gives the tag, and refuses if the binaries need more than the tag promises.
wheel: build ## Pack the build as a manylinux_2_28 wheel in dist/
	rm -rf dist/h5jet-*.whl build/wheel
	cmake --preset release --log-level=WARNING -DH5JET_REQUIRE_LICENSES=ON
	H5JET_LIBRARIES=$(ENVS)/main $(PYTHON) -m pip wheel --quiet --no-deps --no-build-isolation --wheel-dir build/wheel . \
	  -Ccmake.source-dir=package/prebuilt -Ccmake.define.H5JET_BUILD=$(CURDIR)/build
	auditwheel repair --plat manylinux_2_28_$(shell uname -m) --only-plat --wheel-dir dist build/wheel/h5jet-*.whl

conda-package: $(PACKAGING_ENV) ## Build a conda package, from source, in dist/conda/
	$(ENVS)/packaging/bin/rattler-build build --recipe package/conda --channel conda-forge --output-dir dist/conda

test-install: wheel $(MPI_ENV) $(HDF5_1_10_ENV) $(HDF5_1_12_ENV) ## Test the command, the wheel, pools, Dask and MPI
	$(PYTHON) $(PYTEST) --dist loadfile test/e2e/install

test-packages: $(MAIN_ENV) conda-package ## Install from git and from the conda package, each built from nothing (slow)
	H5JET_CONDA=$(CONDA) $(PYTHON) -m pytest test/e2e/install/from_source.py

bench-dask: build ## Time xarray reductions on Dask with and without h5jet
	$(PYTHON) bench/dask_reduction.py --command build/bin/h5jet $(ARGS)

demo: build ## Run one h5py program with and without h5jet, on FILE=x.nc or on a generated file
	@$(PYTHON) examples/demo/demo.py --plugins build/plugins -- $${FILE:+"$$FILE"}

bench: build ## Time the yardstick's workloads against their targets; ARGS="--runs 3 read_" picks some
	$(PYTHON) bench/yardstick.py --plugins build/plugins $(ARGS)

.PHONY: bench-apps bench-twins bench-storage
bench-apps: build $(APPS_ENV) ## Time whole jobs of xarray, nccopy, anndata, pandas and h5py with and without h5jet
	$(ENVS)/apps/bin/python bench/apps.py --command build/bin/h5jet $(ARGS)

bench-storage: build ## Time reads from a cold disk, and through FUSE 3 at 0.5 and 50 ms a request
	$(PYTHON) bench/storage.py --plugins build/plugins $(ARGS)

bench-twins: build ## Time programs against an expert's rewrite of each; the slow_ rows need FUSE 3
	$(PYTHON) bench/twins.py --plugins build/plugins $(ARGS)

bench-space: build-all ## Sizes and times of updated files under reclaim=on, and the cost of an allocation
	build/bench/sections_bench
	$(PYTHON) bench/updates.py --plugins build/plugins $(ARGS)

bench-codecs: build ## The same for each codec, against its registered filter plugin
	$(PYTHON) bench/codec_yardstick.py --plugins build/plugins $(ARGS)

.PHONY: bench-peers bench-serial
bench-peers: build $(PEERS_ENV) ## Time the same workloads on tensorstore, zarr-python and hidefix, and at the limit
	cmake --build build --target limit
	$(ENVS)/peers/bin/python bench/peers.py $(ARGS)

bench-serial: build ## Measure the serial share of a large read and write, and project it to more cores
	$(PYTHON) bench/serial_share.py $(ARGS)

.PHONY: bench-scale
bench-scale: build ## Check that time and memory stay in proportion at ten times the size; ARGS="files_" picks some
	$(PYTHON) bench/scale.py --plugins build/plugins $(ARGS)
