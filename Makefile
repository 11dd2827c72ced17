BIN := .venv/bin
READY := .venv/.ready

.PHONY: reproduce test test-pandas2 lint fuzz docs benchmark peers accuracy

reproduce: $(READY)
	$(BIN)/survkern reproduce $(ARGS)

test: $(READY)
	$(BIN)/python -m pytest -n 2 --cov $(ARGS)

# The same tests with the oldest supported pandas in front of the installed one.
test-pandas2: $(READY)
	$(BIN)/python -m pip install --quiet --upgrade --no-deps --target .venv/pandas2 "pandas==2.2.*" pytz tzdata
	PYTHONPATH="$(CURDIR)/.venv/pandas2" $(BIN)/python -m pytest -n 2 $(ARGS)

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

# R's models to measure against, and more cohorts. Set CONDA to mamba or conda to use those.
CONDA := micromamba
peers: .venv-peers/.ready

accuracy: peers
	$(BIN)/python -m benchmarks.accuracy $(or $(ARGS),clinical)

.venv-peers/.ready: benchmarks/environment.yml $(READY)
	rm -rf .venv-peers
	$(CONDA) env create --yes --quiet --prefix "$(CURDIR)/.venv-peers" --file $<
	$(BIN)/python -m pip install --quiet SurvSet==0.2.11
	touch $@

$(READY): environment.yml pyproject.toml
	sh create-environment.sh
	touch $@
