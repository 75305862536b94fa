BIN := .venv/bin
PYTHON ?= $$(scripts/find-python)
SOURCE := analytic app checks fit lessons models reports topics

.PHONY: report test test-slow lint bench install

report: install
	$(BIN)/twinbayes run

test: install
	$(BIN)/pytest -n auto --dist worksteal -m "not slow"

test-slow: install
	$(BIN)/pytest -n auto --dist worksteal -m slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p twinbayes
	$(BIN)/lint-imports

bench: install
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python benchmarks/speed.py

.venv/requirements: requirements-dev.txt
	test -x $(BIN)/pip || { python="$(PYTHON)" && "$$python" -m venv .venv; }
	$(BIN)/pip install --quiet -r requirements-dev.txt
	touch $@

# The editable install links each file, so it is renewed when one is added or removed.
install: .venv/requirements
	@{ cat pyproject.toml; find $(SOURCE) -type f ! -name '*.pyc' ! -name '*.nb?' | sort; } > .venv/files.new
	@test -d build && cmp -s .venv/files.new .venv/files || { \
	    $(BIN)/pip install --quiet --no-deps --no-build-isolation \
	        --config-settings editable_mode=strict --editable . && cp .venv/files.new .venv/files; }
