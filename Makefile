PYTHON ?= python3
BIN := .venv/bin
# The version that development pins. The package itself takes a range.
TORCH := torch==2.13.0
SENTENCE := Marta Kowalczyk left Brightwater Labs and moved to Lisbon in May.
# pip compiles nothing here, so without bytecode each process would compile torch and spaCy anew.
unexport PYTHONDONTWRITEBYTECODE

show_entities = $(BIN)/python -c "import spacy_crf_ner; \
	doc = spacy_crf_ner.load('$(1)')('$(SENTENCE)'); print('$(1):', doc); \
	[print(f'  {e.text}: {e.label_} {e._.crf_confidence:.2f}') for e in doc.ents]"

.PHONY: demo test test-benchmarks test-lowest test-generic-cpu configs

demo: .venv/has-package
	@$(call show_entities,en_crf_web)
	OMP_NUM_THREADS=1 $(BIN)/python -m spacy project run all
	@ls packages/*/dist/*.whl packages/standalone/*.whl
	@$(call show_entities,training/sample/model-calibrated)

test: .venv/has-dev-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@# Beside mypy, or each test worker would compile the kernels for itself.
	$(BIN)/python -c "import spacy_crf_ner; spacy_crf_ner.warm_up()" & $(BIN)/mypy && wait $$!
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadgroup --ignore tests/test_benchmarks.py

# Each benchmark script, on a toy corpus. It takes minutes, and tests no part of the package.
test-benchmarks: .venv/has-dev-tools
	OMP_NUM_THREADS=1 $(BIN)/pytest -q tests/test_benchmarks.py

# The tests on the lowest versions that the package admits.
test-lowest: .venv-lowest/ready
	OMP_NUM_THREADS=1 .venv-lowest/bin/pytest -q -n 2 --dist loadgroup

# The kernels as they are compiled for a CPU without AVX2.
test-generic-cpu: .venv/has-dev-tools
	NUMBA_CPU_NAME=generic OMP_NUM_THREADS=1 $(BIN)/pytest -q tests/crf/test_backends.py \
	tests/crf/test_layer.py tests/runtime/decoding tests/runtime/test_network.py tests/released

configs: .venv/has-package
	for preset in default vectors pretrained encoder transformer spans; do \
	$(BIN)/python -m spacy crf-ner init configs/$$preset.cfg --lang en --preset $$preset --force; done
	$(BIN)/python -m spacy crf-ner init configs/segmenter.cfg --lang zh --preset segmenter --force

.venv/has-package: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --no-compile $(TORCH) -e ".[report]"
	touch $@

# With `wheel` installed, an older pip would run seqeval's setup.py with no build environment.
.venv/has-dev-tools: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --no-compile --use-pep517 $(TORCH) -e ".[dev]"
	touch .venv/has-package $@

# A Typer of that age loses the help of arguments with a later Click.
.venv-lowest/ready: pyproject.toml tests/lowest.txt
	$(PYTHON) -m venv .venv-lowest
	.venv-lowest/bin/pip install -q --use-pep517 -c tests/lowest.txt "click<8.2" -e ".[dask,report,test]"
	touch $@
