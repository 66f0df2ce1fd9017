# Every target does its own set-up, in $(VENV).

PYTHON ?= python3
VENV ?= .venv
# `make play TORCH=gpu` takes PyPI's torch, which on Linux is a CUDA build of several GB.
TORCH ?= cpu
TORCH_VERSION ?= 2.13.0
# Where Linux finds the CPU build, if pip's own sources don't offer it. Empty means nowhere else.
TORCH_CPU_INDEX ?= https://download.pytorch.org/whl/cpu

BIN := $(VENV)/bin
IN_PARALLEL := --numprocesses auto --maxprocesses 4 --dist loadfile
PIP := $(BIN)/python -m pip --disable-pip-version-check
TORCH_CPU := torch==$(TORCH_VERSION)$(if $(filter Linux,$(shell uname -s)),+cpu)

ifeq ($(filter cpu gpu,$(TORCH)),)
$(error TORCH must be cpu or gpu, not '$(TORCH)')
endif

.PHONY: help play test test-slow lint install torch clean-kernels

help:
	@sed -n 's/^\([a-z-]*\):.*## /make \1: /p' Makefile

play: install ## train Connect-4 for about a minute, then play it
	$(BIN)/sparring train connect4
	$(BIN)/sparring play latest

test: $(VENV)/.dev ## run the quick tests
	$(BIN)/pytest -q $(IN_PARALLEL)

test-slow: $(VENV)/.dev ## run the slow tests
	$(BIN)/pytest -q $(IN_PARALLEL) -m slow

lint: $(VENV)/.dev ## check style and types
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

install: $(VENV)/.installed ## install sparring, and do nothing else

torch: $(VENV)/.torch-$(TORCH)

clean-kernels: ## delete Numba's cache, after editing a kernel that other files call
	find games agents training cli tests -name '*.nb[ic]' -delete

$(VENV)/.dev: pyproject.toml | torch
	$(PIP) install --quiet --editable '.[dev]'
	@touch $@ $(VENV)/.installed

$(VENV)/.installed: pyproject.toml | torch
	$(PIP) install --quiet --editable .
	@touch $@

# A torch that is already there stays. The extra index serves torch alone, hence --no-deps.
$(VENV)/.torch-cpu: | $(BIN)/pip
	@$(PIP) show torch >/dev/null 2>&1 || { \
	    $(PIP) install --no-deps --dry-run '$(TORCH_CPU)' >/dev/null 2>&1 \
	        || index='$(if $(TORCH_CPU_INDEX),--extra-index-url=$(TORCH_CPU_INDEX))'; \
	    $(PIP) install --no-deps $${index-} '$(TORCH_CPU)'; }
	@touch $@

$(VENV)/.torch-gpu: | $(BIN)/pip
	$(PIP) uninstall --quiet --yes torch
	$(PIP) install 'torch==$(TORCH_VERSION)'
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
	    || { echo 'sparring needs Python 3.11 or later. Name one, as in: make play PYTHON=python3.12'; exit 1; }
	$(PYTHON) -m venv $(VENV)
