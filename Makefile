PYTHON ?= python3
BIN := .venv/bin

.PHONY: help demo test lint bench weights lock test-image test-kubernetes

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-16s %s\n", $$1, $$2 }' Makefile

demo: .venv/installed ## Watch an incident being caught, on a real Prometheus
	@exec $(BIN)/anomaly-exporter demo --programs.path .stack

test: .venv/installed-torch ## Run the tests
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup --ignore tests/slow

lint: .venv/installed-torch ## Check style and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed-torch ## Measure speed
	$(BIN)/python -m benchmarks

weights: .venv/installed-torch ## Fit the scorer again: make weights DATA=folder [OPTIONS=--validate]
	OMP_NUM_THREADS=1 $(BIN)/python -m training $(or $(DATA),$(error say where the data is: make weights DATA=folder)) $(OPTIONS)

lock: ## Pin the libraries of the container image to their latest releases
	$(PYTHON) -m venv --clear .stack/lock
	.stack/lock/bin/pip install --quiet --disable-pip-version-check --only-final :all: '.[aws,azure,google]'
	.stack/lock/bin/pip freeze --exclude anomaly-exporter > deploy/image/requirements.txt

test-image: .venv/installed-dev ## Build and run the container image (slow)
	$(BIN)/pytest tests/slow/test_image.py

test-kubernetes: .venv/installed-dev ## Check the manifests against a real API server (slow)
	$(BIN)/pytest tests/slow/test_kubernetes.py

# A new version of Python needs a new environment.
.venv/created: .python-version
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 15) and sys.exit("Python 3.15 or newer is needed: make PYTHON=python3.15")'
	$(PYTHON) -m venv --clear .venv
	@touch $@

.venv/installed: pyproject.toml .venv/created
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/installed-dev: pyproject.toml .venv/created
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch .venv/installed $@

.venv/installed-torch: .venv/installed-dev
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[neural]'
	@touch $@
