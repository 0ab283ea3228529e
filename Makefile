PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Further options for pytest or the script, as in: make validate ARGS="-k kl"
ARGS ?=
BASE ?= HEAD
PAPERS := $(addprefix --paper ,lpm2003 zw2009 carlsson2008 theis2011 bsds300)

.PHONY: validate test lint baseline results bench bench-smoke bench-compare
.PHONY: faults coverage false_alarms rank_check seeds installs

validate: $(VENV)/installed
	$(BIN)/pytest validation/ -q --natstats-html build/report.html $(ARGS)

test: $(VENV)/installed
	$(BIN)/pytest tests/ -q -n auto --dist loadfile $(ARGS)

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Records the real data's rows, and then, from an empty cache, the stand-ins'.
baseline: $(VENV)/installed
	$(BIN)/pytest validation/ -q --require-data --update-baseline $(PAPERS) $(ARGS)
	NATSTATS_CACHE=build/no-cache $(BIN)/pytest validation/ -q --offline --update-baseline $(PAPERS) $(ARGS)

results: $(VENV)/installed
	$(BIN)/python -m tools.results

# A forced BLAS kernel would slow the peers down.
bench: UNFORCED := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE
bench: $(VENV)/peers
	$(UNFORCED) $(BIN)/natstats bench --html build/bench.html
	$(UNFORCED) $(BIN)/pytest benchmarks/ -q --benchmark-columns median,rounds \
	    --benchmark-json build/bench.json $(ARGS)

bench-smoke: $(VENV)/peers
	$(BIN)/pytest benchmarks/ -q --benchmark-disable

bench-compare: $(VENV)/installed
	$(BIN)/python -m benchmarks.compare $(BASE) $(ARGS)

# A script named coverage.py would hide the library of that name, which numba imports.
coverage: $(VENV)/installed
	$(BIN)/python -m tools.intervals

faults false_alarms rank_check seeds: $(VENV)/installed
	$(BIN)/python -m tools.$@ $(ARGS)

installs:
	$(PYTHON) -m tools.installs $(ARGS)

# venv does not replace the interpreter of an environment that exists.
IS_OTHER_PYTHON = $(shell [ -f $(VENV)/pyvenv.cfg ] && [ "$$($(BIN)/python -V 2>&1)" != "$$($(PYTHON) -V)" ] && echo yes)
$(VENV)/installed: EXTRAS := dev
$(VENV)/peers: EXTRAS := dev,bench
$(VENV)/installed $(VENV)/peers: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else sys.argv[1] % sys.version_info[:2])' \
	    'natstats needs Python 3.11 or later, and $(PYTHON) is %d.%d. Name a newer one, as in: make $(MAKECMDGOALS) PYTHON=python3.13'
	$(PYTHON) -m venv $(if $(IS_OTHER_PYTHON),--clear )$(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[$(EXTRAS)]"
	touch $(VENV)/installed $@
