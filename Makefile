PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
# Without a uv on PATH, one is installed into a small environment of its own.
UV := $(or $(shell command -v uv 2>/dev/null),.uv/bin/uv)

# Tests on a server watch what runs there, so a second core needs a second set of servers.
FIRST_SERVERS := $(filter THREADQUERY_TEST_%_URL,$(.VARIABLES))
SECOND_SERVERS := $(filter THREADQUERY_TEST_%_URL_2,$(.VARIABLES))
TAKING_TURNS := $(if $(SECOND_SERVERS),,$(FIRST_SERVERS))
PYTEST := $(BIN)/pytest $(if $(TAKING_TURNS),,--numprocesses=2 --dist=loadfile)

.PHONY: install run test test-fast test-slow check lock bench

install: $(VENV)/.installed

run: install
	@$(BIN)/threadquery chat

test: install
	$(PYTEST) -m "not slow"

test-slow: install
	$(PYTEST) -m slow

test-fast: install
	$(BIN)/pytest --numprocesses=2 --dist=loadfile -m "not integration and not slow"

check: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install .peers/.installed
	benchmarks/run

lock: | $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev pyproject.toml --output-file requirements.lock

$(VENV)/.installed: requirements.lock pyproject.toml | $(UV)
	$(UV) venv --quiet --allow-existing --python $(PYTHON) $(VENV)
	$(UV) pip install --quiet --compile-bytecode --python $(VENV) --requirement requirements.lock --editable .
	@touch $@

.peers/.installed: pyproject.toml | $(UV) install
	$(UV) venv --quiet --allow-existing --python $(BIN)/python .peers
	$(UV) pip install --quiet --compile-bytecode --python .peers --group peers
	@touch $@

.uv/bin/uv:
	$(PYTHON) -m venv .uv
	.uv/bin/pip install --quiet uv
