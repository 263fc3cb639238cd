PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint

run: .venv/installed
	$(BIN)/uqcore app

test: .venv/installed-dev
	$(BIN)/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "uqcore needs Python 3.15 or later. Try: make PYTHON=python3.15")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -e .
	touch $@

# The browser tests use the Chromium on PATH. Without one, take Debian's where that is allowed, or else Playwright's.
.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install -e '.[dev]'
	command -v chromium || command -v chromium-browser || command -v google-chrome \
		|| { [ -f /etc/debian_version ] && [ "$$(id -u)" = 0 ] && apt-get update && apt-get install -y chromium; } \
		|| $(BIN)/playwright install chromium
	touch $@
