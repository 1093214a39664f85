PYTHON ?= python3
PIP = .venv/bin/python -m pip install --quiet --disable-pip-version-check
# Stages find their Python on this path. Apple's make does not search it, so recipes name .venv.
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: run test lock

# Another CPU changes the last bits of a fit, and so the hashes in dvc.lock, which DVC does not let
# git ignore. If no input and no figure differs from the commit, neither need the lock.
run: .venv/installed
	.venv/bin/dvc repro
	@if [ "$$(git status --porcelain --untracked-files=no 2>/dev/null)" = " M dvc.lock" ]; then \
		git checkout --quiet dvc.lock; fi
	@echo
	@cat data/headline.txt
	@echo "The report: $(CURDIR)/report.html"
	@echo "To use dvc and forewarn yourself: . .venv/bin/activate"

test: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/pytest --numprocesses=auto --dist=loadgroup

lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make lock" --output-file requirements.txt

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) --requirement requirements.txt
	$(PIP) --no-deps --no-build-isolation --editable .
	touch $@
