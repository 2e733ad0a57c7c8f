PYTHON ?= python3
BIN := .venv/bin
NPM_INSTALL := npm install --no-save --no-package-lock --ignore-scripts --no-audit --no-fund
RUSSIAN := agentsite/locale/ru/LC_MESSAGES/django

.PHONY: run test test-postgresql bench faults lint mcp-servers test-callers pins translations

run: .venv/ready
	@exec $(BIN)/agentsite serve --demo $(ARGS)

# Three at once, since many tests spend their time waiting for a server or a browser.
test: .venv/ready-dev
	$(BIN)/pytest -n 3 -m "not services and not slow"

# The database tests again on PostgreSQL, whole sites as several processes, and the slow tests.
test-postgresql: .venv/ready-dev
	AGENTSITE_TEST_ON_POSTGRESQL=1 $(BIN)/pytest -n 3 -m "django_db or services or slow"

# ARGS names parts to run alone, and ARGS=--help lists them. See docs/performance.md.
bench: .venv/ready-dev
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[bench]'
	-@$(MAKE) --no-print-directory --silent .venv/litellm/ready
	POSTGRES_FSYNC=on bash -c 'source .ci/services && $(BIN)/python -m tests.benchmarks.speed $(ARGS)'

# Needs AGENTSITE_TEST_DATA, and PostgreSQL and Redis installed. See docs/faults.md.
faults: .venv/ready-dev
	@exec $(BIN)/python -m tests.faults.storm $(ARGS)

lint: export AGENTSITE_DATA_DIR := .venv/data
lint: .venv/ready-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/agentsite makemigrations --check --dry-run
	msgfmt --check-format -o - $(RUSSIAN).po | cmp - $(RUSSIAN).mo

# For the tests with the protocol's reference servers and its TypeScript clients. Needs npm.
mcp-servers: | $(BIN)/python
	$(NPM_INSTALL) --prefix .venv/mcp-servers \
		$(addprefix @modelcontextprotocol/,client@2.6.0 sdk@1.32.3 ext-tasks@0.2.3) \
		$(foreach name,everything filesystem memory,@modelcontextprotocol/server-$(name)@2026.8.31)

# The gateway's tests with agent frameworks and MCP's conformance suite. Needs Node.js 22 or later.
test-callers: .venv/ready-dev mcp-servers
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[bench]' \
		'fastmcp-slim[client]==4.2.12'
	$(NPM_INSTALL) --prefix .venv/mcp-conformance @modelcontextprotocol/conformance@0.2.0-alpha.12
	$(BIN)/pytest tests/agentsite/gateway -m slow

# Needs uv.
pins:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt

# Needs gettext. The compiled file is committed, so that users do not.
translations: export AGENTSITE_DATA_DIR := .venv/data
translations: .venv/ready
	$(BIN)/agentsite makemessages --all --no-location --no-obsolete --ignore tests --ignore docs
	$(BIN)/agentsite compilemessages --ignore .venv

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Agentsite needs Python 3.11 or later: try make PYTHON=python3.11" >&2; exit 1; }
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/ready: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing the pinned packages into .venv ..."
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/ready-dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing the pinned packages and test tools into .venv ..."
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@ .venv/ready

# A peer of the gateway in `make bench`, which goes on without it. Its pins would clash with ours.
.venv/litellm/ready: | $(BIN)/python
	@echo "Installing LiteLLM into .venv/litellm ..."
	$(BIN)/python -m venv .venv/litellm
	.venv/litellm/bin/python -m pip install --quiet 'litellm[proxy]==1.108.22'
	@touch $@
