PYTHON ?= python3
# Stages find their Python on this path. Apple's make does not search it, so recipes name .venv.
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: run
run: .venv/installed
	.venv/bin/dvc repro

.venv/installed: requirements.txt
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --disable-pip-version-check -r requirements.txt
	touch $@
