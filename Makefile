# Each target sets up what it needs. Pass settings on with ARGS, as in `make run ARGS="dataset=gear"`.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
DATA ?= $(or $(GAZEBENCH_DATA),data)
PORT ?= 5000
EXPERIMENTS := transfer regret probes sensitivity temporal codebook so3 continuous interfaces
PYTEST := $(BIN)/pytest --numprocesses=2 --dist=worksteal
export MLFLOW_DISABLE_TELEMETRY := true

.PHONY: run install data test test-slow test-real lint ui paper bench

run: $(READY)
	$(BIN)/python -m gazebench $(ARGS)

install: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# The datasets that need no sign-up. A folder that exists is left alone.
data:
	@get() { [ -e "$(DATA)/$$1" ] || git clone --depth 1 "https://github.com/$$2" "$(DATA)/$$1"; }; \
	get gear Interactions-HSG/GEAR && \
	get eyenavgs sawalee0811/EyeNavGS_NTHU_Dataset && \
	get desktop GazeGraphResource/GazeGraph && \
	get errands mxochicale/sabrina-hoppe-everyday-eye-movements-predict-personality

test: $(READY)
	$(PYTEST) -m "not slow" $(ARGS)

# Kills, servers, packaging and the docs' commands; Slurm too if GAZEBENCH_TEST_SLURM is set.
test-slow: $(READY)
	$(PYTEST) -m "slow and not real_data" $(ARGS)

test-real: $(READY)
	$(PYTEST) -m real_data $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

ui: $(READY)
	$(BIN)/python -m gazebench task=ui ui_port=$(PORT) $(ARGS)

# One study that fails does not stop the others.
paper: $(READY)
	@failed=; for name in $(EXPERIMENTS); do \
		$(BIN)/python -m gazebench experiment=$$name $(ARGS); status=$$?; \
		[ $$status -ne 130 ] || exit 130; [ $$status -eq 0 ] || failed="$$failed $$name"; \
	done; [ -z "$$failed" ] || { echo "Unfinished:$$failed"; exit 1; }

bench: $(READY)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[bench]"
	$(BIN)/python -m benchmarks $(ARGS)
