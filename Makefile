PYTHON ?= python3
BIN := .venv/bin

.PHONY: test demo install

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers 2
	$(BIN)/lint-imports
	@# One thread a worker: with more, each waits for a core that the other worker holds.
	PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 OMP_WAIT_POLICY=PASSIVE \
		$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

demo: install
	$(BIN)/python examples/demo.py

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	@# Its own requirements would hold numpy back from the release that users get.
	$(BIN)/pip install --quiet --constraint constraints.txt --no-deps scipy-stubs
	touch $@
