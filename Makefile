PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-long lint docs bench bench-scaling

demo: .venv/.installed
	$(BIN)/python examples/demo.py

# The cache outlasts the run, so the next one compiles only what has changed.
test: .venv/.installed-dev
	$(BIN)/python -m compileall -q hilbert
	HILBERT_CACHE="$(CURDIR)/.venv/cache" $(BIN)/python -m pytest -q -n auto --dist worksteal

# Each run takes fresh seeds.
test-long: .venv/.installed-dev
	HILBERT_CACHE="$(CURDIR)/.venv/cache" $(BIN)/python -m pytest -q -n auto --dist worksteal --optimized
	HILBERT_CACHE="$(CURDIR)/.venv/cache" $(BIN)/hilbert test prelude --engine native
	$(BIN)/python tests/random_programs.py $$(date +%s)000 600
	$(BIN)/python tests/random_programs.py $$(date +%s)000 60 --texts

# The compiler proper may not grow past this many lines. Lower the figure whenever it shrinks.
MOST_LINES := 20750
COMPILER := $(wildcard hilbert/*.py) $(addprefix hilbert/,analysis assembly frontend ir passes runtime)

lint: .venv/.installed-dev
	@lines=$$(find $(COMPILER) -name '*.py' -exec cat {} + | wc -l); echo "the compiler has $$lines lines of $(MOST_LINES)"; [ $$lines -le $(MOST_LINES) ]
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict hilbert
	$(BIN)/lint-imports --no-cache
	$(BIN)/hilbert check prelude examples
	$(BIN)/hilbert fmt --check prelude examples

# The public modules, in the order of their reference.
CALLED := Core LinearAlgebra Statistics Multivariate Random Distributions Calculus Optimize RandomEffects Bayes Checks
CALLED += HiddenMarkov HmmTraining HmmFamilies DiscreteHmm Kalman Factors TimeSeries Survival RiskSets Times Sequences

docs: .venv/.installed
	$(BIN)/python -m hilbert.frontend.syntax.parse_tables
	$(BIN)/python -m hilbert.tools.stubs
	$(BIN)/hilbert doc $(wildcard $(CALLED:%=prelude/%.hb)) --title "The prelude" > docs/prelude.md

bench: .venv/.installed-bench .venv/.installed-lsp .venv/forecasts/.installed .venv/samplers/.installed
	$(BIN)/python benchmarks/prelude_models.py
	$(BIN)/python benchmarks/small_fits.py
	$(BIN)/python benchmarks/own_models.py
	$(BIN)/python benchmarks/gradients.py
	$(BIN)/python benchmarks/many_series.py --peer-python .venv/forecasts/bin/python
	$(BIN)/python benchmarks/first_call.py
	$(BIN)/python benchmarks/densities.py
	$(BIN)/python benchmarks/textbook.py
	$(BIN)/python benchmarks/posteriors.py --peers .venv/samplers/bin/python --keep .venv/samplers
	$(BIN)/python benchmarks/posterior_modes.py
	$(BIN)/python benchmarks/random_effects.py
	$(BIN)/python benchmarks/competing_risks.py
	$(BIN)/python benchmarks/editing.py

bench-scaling: .venv/.installed-bench
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/survival_scaling.py
	$(BIN)/python benchmarks/cores.py
	$(BIN)/python benchmarks/tables.py

# statsforecast needs an older pandas.
.venv/forecasts/.installed: | $(BIN)/python
	$(PYTHON) -m venv .venv/forecasts
	.venv/forecasts/bin/python -m pip install -q statsforecast
	touch $@

# PyMC and NumPyro bring their own NumPy and JAX.
.venv/samplers/.installed: | $(BIN)/python
	$(PYTHON) -m venv .venv/samplers
	.venv/samplers/bin/python -m pip install -q numpyro nutpie pymc arviz-stats
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	$(BIN)/python -m compileall -q hilbert
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	$(BIN)/python -m compileall -q hilbert
	touch $@
