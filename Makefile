PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
COMPILE = @echo "Compiling the kernels (half a minute, the first time)"; \
	$(BIN)/python -c "from driftmon.warm import warm_up; warm_up()"

.PHONY: demo install test lint bench

demo: install
	$(BIN)/driftmon demo

install: $(VENV)/.with-core
	$(COMPILE)

test: $(VENV)/.with-test
	$(COMPILE)
	$(BIN)/python -m pytest -n auto --dist loadfile

lint: $(VENV)/.with-test $(VENV)/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.with-test $(VENV)/.with-bench $(VENV)/.with-spark
	$(BIN)/python -m benchmarks $(TOPICS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# Each extra of pyproject.toml is installed once, and again when that file changes.
$(VENV)/.with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".$(if $(filter-out core,$*),[$*])"
	@touch $@
