BIN := .venv/bin
READY := .venv/.ready

.PHONY: reproduce test lint fuzz docs benchmark

reproduce: $(READY)
	$(BIN)/survkern reproduce $(ARGS)

test: $(READY)
	$(BIN)/python -m pytest -n 2 --cov $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The property tests on thousands of unseeded cases, within 20 minutes and 12 GB.
fuzz: $(READY)
	ulimit -v 12000000; HYPOTHESIS_PROFILE=fuzz timeout 1200 $(BIN)/python -m pytest -m hypothesis $(ARGS)

docs: $(READY)
	$(BIN)/mkdocs build --strict

benchmark: $(READY)
	$(BIN)/python -m benchmarks.speed $(ARGS)

$(READY): environment.yml pyproject.toml
	sh create-environment.sh
	touch $@
