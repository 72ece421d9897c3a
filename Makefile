PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
# Notebook kernels start whichever `python` comes first.
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: book test lab chapter lint test-browser test-install validate bench

# Runs only the chapters that changed since they last ran, here or in `make test`.
book: $(READY)
	$(BIN)/jupyter-book build . --all -W --keep-going

test: $(READY)
	$(BIN)/pytest -n auto --dist loadfile --nbval-lax --nbval-current-env tests chapters

# Copies of the chapters, to experiment in. Those already in notebooks/ are kept.
lab: $(READY)
	$(BIN)/python -m publishing.notebooks notebooks
	$(BIN)/jupyter lab notebooks

# Needs Chromium on the PATH, and the built book.
test-browser: $(READY)
	$(BIN)/pytest -m browser

# Installs the package afresh, outside this folder, and runs the commands of the README and the how-to pages.
test-install: $(READY)
	$(BIN)/pytest -m install

# Long statistical checks: about an hour on two cores.
validate: $(READY)
	set -e; for check in validation/*.py; do echo "$$check"; $(BIN)/python "$$check"; done
	$(BIN)/python validation/spheroid_evidence.py --uniform

# Every operation, then the peers: about an hour on two idle cores.
bench: $(READY)
	$(BIN)/pip install --quiet --requirement benchmarks/requirements.txt
	set -e; for each in benchmarks/operations.py benchmarks/reading.py benchmarks/wounds.py benchmarks/*_peer*.py; do echo "$$each"; $(BIN)/python "$$each"; done

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# A draft in _build/draft that runs one chapter only, such as `make chapter NAME=adhesion`.
chapter: $(READY)
	BOOK_CHAPTERS="$(NAME)" $(BIN)/jupyter-book build . --path-output _build/draft

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "cellmig needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt
	touch $@
