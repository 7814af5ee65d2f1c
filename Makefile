# `make demo` and `make test` each set up what they need, from Python 3.11, git and make.

PYTHON ?= $(shell python3.11 -c 'print("python3.11")' 2>/dev/null || echo python3)
UV_VERSION := 0.13.15
BIN := .venv/bin
UV := .venv/uv-$(UV_VERSION).installed
PRODUCT := .venv/product.installed
INSTALLED := .venv/requirements.installed
BIOME := .ci/node_modules/.bin/biome
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

.PHONY: demo test lint install lock
.DELETE_ON_ERROR:

# A second run meets over the copy as the first left it. Remove .demo to start again.
demo: $(PRODUCT) .demo/memory.jsonl
	$(BIN)/mesh curate .demo/memory.jsonl --jury local --apply

test: $(INSTALLED)
	$(BIN)/pytest -n 2

# Linting the viewer's JavaScript also needs npm.
lint: $(INSTALLED) $(BIOME)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIOME) lint --error-on-warnings

install: $(INSTALLED)

# Keeps the versions already pinned, unless the requirements now rule them out.
lock: $(UV)
	$(COMPILE) pyproject.toml --group dev -o requirements.lock
	for peer in tests/services/peers/*.in; do $(COMPILE) $$peer -o $${peer%.in}.lock || exit; done
	npm install --prefix .ci --package-lock-only --omit-lockfile-registry-resolved --no-audit

.demo/memory.jsonl: examples/memory.jsonl
	mkdir -p .demo
	cp $< $@

$(BIOME): .ci/package-lock.json
	npm ci --prefix .ci --ignore-scripts --no-audit --no-fund
	@touch $@

$(UV):
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
	  { echo "Python 3.11 or later is needed. Name it with: make PYTHON=/path/to/python"; exit 1; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv==$(UV_VERSION)
	@touch $@

# Only what the product itself needs, at the locked versions.
$(PRODUCT): $(UV) requirements.lock pyproject.toml
	$(BIN)/uv pip install --python $(BIN)/python --constraint requirements.lock --editable .
	@touch $@

$(INSTALLED): $(UV) requirements.lock pyproject.toml
	$(BIN)/uv pip install --python $(BIN)/python --compile-bytecode --requirement requirements.lock
	$(BIN)/uv pip install --python $(BIN)/python --no-deps --editable .
	@touch $@ $(PRODUCT)
