BIN := .venv/bin
READY := .venv/.ready

.PHONY: reproduce test lint docs benchmark

reproduce: $(READY)
	$(BIN)/survkern reproduce $(ARGS)

test: $(READY)
	$(BIN)/python -m pytest -n 2 --cov $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(READY)
	$(BIN)/mkdocs build --strict

benchmark: $(READY)
	$(BIN)/python -m benchmarks.speed $(ARGS)

$(READY): environment.yml pyproject.toml
	sh create-environment.sh
	touch $@
