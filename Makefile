PYTHON ?= python3
PIP = .venv/bin/python -m pip install --quiet --disable-pip-version-check
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: run test lock

run: .venv/installed
	dvc repro
	@echo
	@cat data/headline.txt
	@echo "The report: $(CURDIR)/report.html"
	@echo "To use dvc and forewarn yourself: . .venv/bin/activate"

test: .venv/installed
	ruff check .
	ruff format --check .
	mypy
	pytest --numprocesses=auto --dist=loadgroup

lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make lock" --output-file requirements.txt

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) --requirement requirements.txt
	$(PIP) --no-deps --no-build-isolation --editable .
	touch $@
