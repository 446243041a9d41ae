# Everything that these targets build, install or generate goes under FIRESTEEL_CACHE.
export FIRESTEEL_CACHE ?= $(HOME)/.cache/firesteel
export CARGO_TARGET_DIR ?= $(FIRESTEEL_CACHE)/target

PROFILE ?= dev
export SEED ?= 1
# The recorded answers are those of a machine in UTC.
export TZ := UTC
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)

VENV := $(FIRESTEEL_CACHE)/venv
TOOLS := $(FIRESTEEL_CACHE)/tools
BIN = $(CARGO_TARGET_DIR)/$(PROFILE:dev=debug)
SCRIPTS = $(shell grep -rlx '\#!/usr/bin/env bash' .ci e2e)
export PATH := $(VENV)/bin:$(PATH):$(TOOLS)/bin

# Always the whole workspace: another choice of crates changes features, and so compiles twice.
CARGO_FLAGS = --locked --workspace --profile $(PROFILE)
SCENARIOS = e2e/with-cluster $(BIN) pytest --firesteel=$(BIN)/firesteel --seed=$(SEED) $(PYTEST_FLAGS)

# $(call optional,PROGRAM,ARGUMENTS): a check whose program may be missing, except in CI.
optional = if command -v $1 >/dev/null || [ "$(CI)" = true ]; then $1 $2; else echo "SKIPPED: $1 is not installed"; fi

.PHONY: demo test test-long test-packages lint docs build release dist images bench cluster cluster-down tools
.NOTPARALLEL:

demo: build
	$(BIN)/firesteel run examples/hello.yaml

test: lint build
	cargo test $(CARGO_FLAGS)
	python -m e2e.workloads tpch-0.01 flights
	$(SCENARIOS)

test-long: override PROFILE = release
test-long: lint build
	FUZZ=20 cargo test $(CARGO_FLAGS) -- --include-ignored
	python -m e2e.workloads tpch-1 tpcds-1 flights --peer spark airflow
	$(SCENARIOS) --long

test-packages: tools build dist
	$(SCENARIOS) -m packages

lint: tools
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	ruff format --check
	ruff check
	mypy
	@$(call optional,shellcheck,$(SCRIPTS))
	@$(call optional,helm,lint --strict charts/firesteel)

docs: $(VENV)/requirements.txt build
	UPDATE=1 cargo test $(CARGO_FLAGS) generated
	$(BIN)/firesteel submit e2e/workloads/functions_page.py >docs/functions.md

build:
	cargo build $(CARGO_FLAGS)

release: override PROFILE = release
release: build
	mkdir -p dist
	install $(BIN)/firesteel $(BIN)/firesteel-operator dist

# Zig links against an old glibc, whatever this machine has.
dist: $(VENV)/requirements.txt
	e2e/install $(TOOLS) helm
	rm -f dist/firesteel-*.tgz dist/firesteel-*.whl
	helm package charts/firesteel --version $(VERSION) --app-version $(VERSION) --destination dist
	maturin build --release --zig --compatibility manylinux_2_28 --out dist

images:
	for name in firesteel firesteel-python firesteel-operator; do \
	  image=$${REGISTRY:?name a registry}/$$name:$(VERSION); \
	  docker build --target $$name --tag $$image . && docker push $$image || exit; \
	done

bench: release tools
	python -m e2e.bench dist/firesteel $(BENCH_FLAGS)
	python -m e2e.bench.distant dist/firesteel
	python -m e2e.bench.executors dist/firesteel
	python -m e2e.bench.memory dist/firesteel
	cargo bench --locked --workspace --bench scale

cluster: build
	e2e/cluster exec true 2>/dev/null || e2e/cluster up
	e2e/deploy $(BIN)

cluster-down:
	e2e/cluster down

tools: $(VENV)/requirements.txt
	e2e/install $(TOOLS) azurite-blob chromium helm minio postgres prometheus promtool shellcheck

# Compared by content, since every fresh checkout is newer than the cache.
$(VENV)/requirements.txt: e2e/requirements.txt e2e/image-requirements.txt
	cat $^ | cmp -s - $@ || { python3 -m venv $(VENV) && $(VENV)/bin/pip install -q -r $<; }
	cat $^ >$@
