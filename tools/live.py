"""Make each coding exercise, and the scratch box, into code that runs in the page."""

import json
import shutil
from pathlib import Path

from bs4 import Tag
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from . import assets
from .pages import Page, fragment
from .takeaway import RUN_PAGE

_PYODIDE = [
    "pyodide.mjs",
    "pyodide.asm.mjs",
    "pyodide.asm.wasm",
    "python_stdlib.zip",
    "pyodide-lock.json",
]

SCRATCH = """\
import numpy as np
import esd_tutorial as et

# Exercise 0.1. Now reverse the spectrum.
signal = [3, 2, 1, 0]
spectrum = [4, 3, 2, 1]
k = et.esd(signal, spectrum, 1.0)
print(f"Exercise 0.1: ESD {k}")

# Our curve. from_gram finds its signal
# and spectrum, as we did by hand above.
noise = 0.25  # try 0.01, then 4
example = et.families.running_example()
x, target, gram = example
k = et.from_gram(
    gram, target, label_noise_var=noise
).esd()
print(f"Our curve: ESD {k}")

# Fit noisy labels with k directions,
# and draw with this box's own plot().
rng = np.random.default_rng(0)
y = rng.normal(target, noise**0.5)
U = np.linalg.eigh(gram)[1][:, -k:]
fit = U @ U.T @ y
plot(x, data=y, target=target, fit=fit)
"""


def install_runtime(site: Path, package: Path) -> None:
    """Copy Python for the browser into ``site``, with the list of what the worker must load."""
    pyodide, wheels = assets.node_modules() / "pyodide", [*assets.browser_wheels(), package]
    files = [*(pyodide / name for name in _PYODIDE), *wheels]
    folder = site / "_static" / "runtime"
    folder.mkdir(exist_ok=True)
    for file in files:
        shutil.copyfile(file, folder / file.name)
    fetched = [file for file in files if file.suffix != ".mjs"]  # imports cannot be watched
    manifest = {
        "wheels": [wheel.name for wheel in wheels],
        "bytes": sum(file.stat().st_size for file in fetched),
    }
    (folder / "manifest.json").write_text(json.dumps(manifest), encoding="utf-8")


def _how_to_run(page: Page, advice: str) -> Tag:
    return fragment(
        f'<p class="live-note">This copy of the book cannot run Python in the page. {advice} '
        f'<a href="{page.link(f"{RUN_PAGE}.html")}">Run, download and cite</a> shows how.</p>'
    )


def _exercise(page: Page, stub: Tag) -> Tag | None:
    check = stub.find_next_sibling()
    question = stub.find_previous(id=lambda name: bool(name and name.startswith("exercise-")))
    if (
        question is None
        or check is None
        or "tag_self-check" not in check.get_attribute_list("class")
    ):
        page.warn("a stub must come after its exercise, and straight before its self-check")
        return None
    number = str(question["id"]).removeprefix("exercise-").replace("-", ".").upper()
    box = stub.wrap(fragment(f'<div class="live" data-name="Exercise {number}"></div>'))
    for stored in check.select(".cell_output"):  # the check's verdict on the untouched stub
        stored.decompose()
    box.append(
        _how_to_run(page, "Fill in the function in the chapter’s notebook, and run its check.")
    )
    box.append(check.extract())
    return box


def _scratch(page: Page, box: Tag) -> Tag:
    code = highlight(SCRATCH, PythonLexer(), HtmlFormatter())
    box["class"], box["data-name"] = "live scratch", "the scratch box"
    box.append(fragment(f'<div class="cell tag_stub"><div class="cell_input">{code}</div></div>'))
    advice = "Paste this into a notebook, and draw with Matplotlib in place of the last line."
    box.append(_how_to_run(page, advice))
    return box


def add_boxes(page: Page, *, has_runtime: bool) -> None:
    """Mark up the boxes of ``page``. Each shows its code and a note, until a script takes over."""
    exercises = [_exercise(page, stub) for stub in page.article(class_="tag_stub")]
    scratches = [_scratch(page, box) for box in page.article(class_="scratch")]
    if exercises or scratches:
        page.load("live/live.css")
        if has_runtime and scratches:
            page.load("explorers/explorers.css", "explorers/chart.js")
        if has_runtime:
            page.load("live/python.js", "live/editor.js", "live/box.js")
