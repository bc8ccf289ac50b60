# Each target does its own set-up. Only Python 3.11 to 3.14 and make need to be installed.

PYTHON ?= python3
UV_VERSION := 0.13.15
LOCAL_UV := .tools/bin/uv
UV := $(or $(shell command -v uv 2>/dev/null),$(LOCAL_UV))

.PHONY: run test test-quick lint install

# No tools of development, and only the bytecode of what is imported, which is a small part of all.
run: $(filter $(LOCAL_UV),$(UV))
	$(UV) sync --locked --no-dev --all-extras --inexact
	PYTHONDONTWRITEBYTECODE= .venv/bin/drop7 run experiment=quickstart

test: install
	.venv/bin/pytest -n auto --maxprocesses 4 --dist loadfile

test-quick: install
	.venv/bin/pytest -n auto --maxprocesses 4 --dist loadfile -m "not slow"

lint: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

# Bytecode is compiled here, once, since many processes of the tests would each compile it.
install: $(filter $(LOCAL_UV),$(UV))
	$(UV) sync --locked --compile-bytecode

# Some systems ship Python without venv's pip, and others without a pip of its own.
$(LOCAL_UV):
	{ $(PYTHON) -m venv .tools && .tools/bin/python -m pip install --quiet uv==$(UV_VERSION); } \
		|| { rm -rf .tools && $(PYTHON) -m pip install --quiet --target .tools uv==$(UV_VERSION); }
