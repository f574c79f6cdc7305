# Every target sets up .venv from requirements.lock first, if that has not been done.
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
RUN := runs/breast_cancer
REPORT := reports/breast_cancer
RUN_REFERENCE := $(BIN)/gbscratch run experiments/breast_cancer.toml --protocol reference --out $(RUN)

.PHONY: help setup benchmark ui test lint studies verdict accuracy speed reports

help:  ## List the targets
	@sed -n 's/^\([a-z]*\):.*## \(.*\)/make \1:  \2/p' Makefile

setup: $(INSTALLED)  ## Install the locked versions into .venv

benchmark: setup  ## Compare the families on breast cancer, and check the committed table
	$(RUN_REFERENCE)
	$(BIN)/gbscratch diff $(REPORT) $(RUN)

ui: setup  ## Serve MLflow on 127.0.0.1, and print the link to the latest leaderboard
	$(BIN)/gbscratch ui

test: setup  ## Run the tests on every core
	$(BIN)/python -m pytest -q -n auto --dist loadfile

lint: setup  ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

studies: setup  ## Recompute the published figures, and rewrite reports/studies
	$(BIN)/python -m experiments.studies

verdict: setup  ## Measure the error rates of the verdict, and rewrite reports/verdict
	$(BIN)/python -m experiments.verdict

accuracy: setup  ## Compare the five engines untuned on thirty tables, and rewrite reports/accuracy
	$(BIN)/python -m experiments.accuracy

speed: setup  ## Time the booster, the harness and every feature, and rewrite reports/speed
	$(BIN)/python -m experiments.speed

reports: setup  ## Rewrite reports/breast_cancer, and its table in the README
	$(RUN_REFERENCE)
	rm -rf $(REPORT)
	mkdir -p $(REPORT)
	cp -R $(addprefix $(RUN)/,README.md report.html leaderboard.csv trials.csv run.json figures) $(REPORT)
	@# The README's copy leaves out the seconds, which depend on the machine.
	@{ sed '/^<!-- leaderboard -->/q' README.md; \
		sed -n '/^|/,/^$$/{p;/^$$/q;}' $(REPORT)/README.md | sed 's/[^|]*|$$//'; \
		sed -n '/^<!-- end of leaderboard -->/,$$p' README.md; } > $(RUN).md
	@mv $(RUN).md README.md

$(INSTALLED): requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo 'Python 3.11 or later is needed. Name one, as in: make PYTHON=python3.11'; exit 2; }
	@echo 'Installing the locked versions into .venv. This takes a minute or two, once.'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@# xgboost-cpu gives the same results without the CUDA libraries. It has no macOS wheels, and
	@# would overwrite the files of an installed xgboost.
	@if [ "$$(uname)" = Darwin ] || $(BIN)/python -m pip show -q xgboost 2>/dev/null; \
		then cat requirements.lock; \
		else sed -e '/^nvidia-/d' -e 's/^xgboost==/xgboost-cpu==/' requirements.lock; \
		fi > .venv/requirements.txt
	$(BIN)/python -m pip install --disable-pip-version-check -q -r .venv/requirements.txt
	$(BIN)/python -m pip install --disable-pip-version-check -q --no-deps -e .
	touch $@
