PYTHON ?= python3
VENV := .venv
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)

.PHONY: run test test-slow lint setup

run: $(VENV)/runnable
	@echo "Running the study in params.yaml. As shipped, it takes about 5 minutes on two cores."
	@$(VENV)/bin/slipfinder _run
	@echo "Report: $(CURDIR)/reports/report.html"

test: setup
	OMP_NUM_THREADS=1 $(VENV)/bin/pytest -q -n 2 --dist loadfile -m "not slow"

# Real Slurm, llama-server, Ollama, Chromium and DVC. .ci/run installs what they need.
# They often wait, so there is a worker more than CI has cores.
test-slow: setup
	OMP_NUM_THREADS=1 $(VENV)/bin/pytest -q -n 3 --dist loadfile --no-loadscope-reorder -m slow

lint: setup
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports
	$(VENV)/bin/snakefmt --check Snakefile rules workflow
	$(VENV)/bin/snakemake --lint

setup: $(VENV)/installed

INSTALL := $(VENV)/bin/pip install --quiet --no-compile --constraint constraints.txt --editable
# pip would compile on one core, the libraries' own tests included, and leave out our source.
# A few files are for another Python, and fail.
COMPILE := $(VENV)/bin/python -m compileall -qq -j 0 -x /tests/ src $(VENV)/lib || true

# A study needs no development tools.
$(VENV)/runnable: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) .
	$(COMPILE)
	touch $@

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) ".[dev]"
	$(COMPILE)
	touch $@ $(VENV)/runnable
