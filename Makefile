PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint clean

demo: $(VENV)/.installed
	$(BIN)/hamboost train examples/digits.csv.gz --label digit -o build/demo/digits.json --export c,onnx
	$(BIN)/hamboost verify build/demo/digits.json examples/digits.csv.gz --on host,onnx \
		--c build/demo --onnx build/demo/digits.onnx

test: $(VENV)/.installed-test
	$(BIN)/pytest -n auto --dist worksteal

lint: $(VENV)/.installed-test $(VENV)/.installed-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Numba's cache lives in __pycache__.
clean:
	rm -rf build dist
	find hamboost trainer exporters -name __pycache__ -prune -exec rm -r {} +

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
