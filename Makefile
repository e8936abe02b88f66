# Needs only Python 3.11 or newer. ARGS go to the command: make test ARGS="-k log"
PYTHON ?= python3
UV_VERSION := 0.14.0
UV_HOME := .tools/uv-$(UV_VERSION)
UV := $(UV_HOME)/bin/uv
SYNC := $(UV) sync --frozen --inexact
# LIBLINEAR, which checks our solver, compiles from source.
REFERENCE := $(if $(shell command -v c++),--group reference)

.PHONY: demo test lint kafka

demo: | .venv
	$(SYNC) --no-default-groups
	.venv/bin/tagrec demo $(ARGS)

test: | .venv
	$(SYNC) $(REFERENCE)
	PATH="$$PATH:$(CURDIR)/$(UV_HOME)/bin" .venv/bin/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: | .venv
	$(SYNC)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

kafka:
	$(PYTHON) services/kafka_broker.py $(ARGS)

.venv: | $(UV)
	$(UV) venv --python $(PYTHON)

$(UV):
	$(PYTHON) -m venv $(UV_HOME)
	$(UV_HOME)/bin/python -m pip install --quiet --disable-pip-version-check uv==$(UV_VERSION)
