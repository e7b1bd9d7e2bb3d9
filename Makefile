PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
CHAPTERS := $(wildcard chapters/*.ipynb)
# Without --all, a change to colloc_lib would leave stale results in the book.
BUILD := $(BIN)/jupyter-book build . -W -n --keep-going --all

.PHONY: help book pdf lab refresh test lint test-unit test-notebooks test-site \
	assignments grade bench downloads clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "%-15s %s\n", $$1, $$2}' Makefile

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or later is needed: try make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt
	touch $@

book: downloads ## Execute every chapter and build _build/html/index.html
	rm -rf _build/html
	$(BUILD)

pdf: downloads ## Build _build/latex/learning-by-collocation.pdf (needs TeX)
	$(BUILD) --builder latex
	$(MAKE) -C _build/latex LATEXMKOPTS="-silent -halt-on-error"
	@! grep -E "Missing character|undefined references" _build/latex/learning-by-collocation.log

downloads: assignments
	rm -rf build
	$(BIN)/pip wheel --quiet --no-deps --no-build-isolation --wheel-dir dist .

lab: $(READY) ## Open the chapters in JupyterLab
	$(BIN)/jupyter lab chapters

refresh: $(READY) ## Execute the chapters again and store their outputs
	$(BIN)/jupyter nbconvert --to notebook --execute --inplace \
		--ExecutePreprocessor.record_timing=False --ExecutePreprocessor.coalesce_streams=True \
		$(CHAPTERS)

test: lint test-unit test-notebooks ## Run every check that needs no browser and no TeX

lint: $(READY) ## Run ruff and mypy
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test-unit: $(READY) ## Run the unit tests and doctests
	$(BIN)/pytest -q

test-notebooks: $(READY) ## Compare every chapter with its stored outputs
	$(BIN)/pytest -q --nbval --nbval-current-env --nbval-sanitize-with tests/nbval_sanitize.cfg $(CHAPTERS)

test-site: book ## Build the site and drive Chromium over every page
	$(BIN)/pytest -q tests/site

assignments: $(READY) ## Write the students' notebooks to assignments/release
	$(BIN)/python -m course release

grade: $(READY) ## Grade assignments/submitted into assignments/grades.csv
	$(BIN)/python -m course grade

bench: $(READY) ## Time every feature beside its peers
	$(BIN)/python -m benchmarks

clean: ## Remove what the builds wrote
	rm -rf _build build dist
