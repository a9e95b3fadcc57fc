BIN := .venv/bin
PYTHON ?= $(or $(wildcard $(BIN)/python),python3)
NOTEBOOKS ?= book/*.ipynb
PORT ?= 8000

# One worker for each core, or as many as JOBS says. tools/pytest_plugin.py makes the groups.
PYTEST := $(BIN)/python -m pytest -n auto --dist loadgroup --no-loadscope-reorder
NEED_SITE := tests/site tests/course/test_website.py

.PHONY: book quick test nbval lint lab update networks refresh serve pdf slides benchmark lock clean
.PHONY: install-lab install-all test-without-site

book: install-all  ## Execute the notebooks and build the site into _build/html
	rm -rf _build/html _build/.doctrees _build/jupyter_execute
	$(BIN)/jupyter-book build . --all -W -n --keep-going

quick: lint  ## Lint, and run the fast tests of the package, the notebook rules and the grading rules
	$(PYTEST) -m "not slow" esd_tutorial tests/package tests/book tests/course tests/reader

# nbval's run of the notebooks also gives the site its outputs. Linting and building use one core
# each, so tests run beside them.
test: install-all  ## Lint, check every notebook against its stored outputs, build, and run every test
	rm -rf _build/outputs
	ESD_OUTPUTS=_build/outputs $(MAKE) -j2 lint nbval
	ESD_OUTPUTS=_build/outputs $(MAKE) -j2 book test-without-site
	$(PYTEST) $(NEED_SITE)

test-without-site: install-all
	$(PYTEST) $(NEED_SITE:%=--ignore=%)

nbval: install-all  ## Check the notebooks against their stored outputs
	$(PYTEST) --nbval --nbval-current-env $(NOTEBOOKS)

lint: install-all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	@if command -v npm >/dev/null || [ -n "$$CI" ]; then $(BIN)/python -m tools.assets && npm run -s lint; \
	else echo "The site's scripts were not linted: npm was not found."; fi

lab:  ## Open your own copies of the chapters and problem sets in JupyterLab; needs no PyTorch
	@$(PYTHON) start.py

update:  ## Fetch the newest book, keep all your work, and open JupyterLab
	@$(PYTHON) start.py --update

networks:  ## Add PyTorch and transformers, for the chapters on neural networks
	@$(PYTHON) start.py --install networks

install-lab install-all:
	@$(PYTHON) start.py --install $(@:install-%=%)

refresh: install-all  ## Rewrite the stored outputs; NOTEBOOKS=book/03-esd.ipynb does one
	$(BIN)/python -m tools.execute $(NOTEBOOKS)
	$(BIN)/python -m tools.readme_picture

_build/html/index.html:
	$(MAKE) book

serve: install-all _build/html/index.html  ## Preview the built site
	$(BIN)/python -m http.server $(PORT) --bind 127.0.0.1 --directory _build/html

pdf: book  ## Print the whole book to _build/esd-book.pdf; needs Chromium
	cp _build/html/esd-book.pdf _build/esd-book.pdf 2>/dev/null || $(BIN)/python -m tools.pdf

slides: install-lab  ## Write the lecture slides to _build/slides; PDF=1 prints them too
	$(BIN)/python -m lectures $(if $(filter-out 0,$(PDF)),--pdf)

benchmark: install-all  ## Measure speed, grading, coverage, copies, learned kernels and forecasts, for docs/benchmarks.md
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/grading.py
	$(BIN)/python benchmarks/unknown_noise.py
	$(BIN)/python benchmarks/repeats.py
	$(BIN)/python benchmarks/learned_kernel.py
	$(BIN)/python benchmarks/forecasts.py

lock:  ## Pin every indirect dependency in requirements/lock.txt; needs uv
	grep -h '^[A-Za-z]' requirements.txt requirements/lab.txt requirements/networks.txt | \
		uv pip compile - --quiet --universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make lock" --output-file requirements/lock.txt

clean:
	rm -rf _build
