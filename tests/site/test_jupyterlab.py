"""A real chapter reads well in JupyterLab, with none of the site's extensions or styles."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time

import nbformat
import pytest
from playwright.sync_api import expect

from tests.ports import wait_until_listening
from tests.site.audit import formulas
from tests.site.support import ROOT, watch

CHAPTER = ROOT / "book/03-esd.ipynb"


@pytest.fixture
def lab(tmp_path):
    """The address and token of a JupyterLab with default settings and a copy of the chapter."""
    shutil.copy(CHAPTER, tmp_path)
    names = "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"
    token, log = secrets.token_hex(), tmp_path / "lab.log"
    environment = os.environ | dict.fromkeys(names, str(tmp_path)) | {"JUPYTER_TOKEN": token}
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"]
    command += ["--ip=127.0.0.1", "--port=0", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.news_url=None"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with log.open("w") as stream:
        server = subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=stream)
    try:
        deadline = time.monotonic() + 90
        while "is running at" not in log.read_text():
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        (details,) = tmp_path.glob("jpserver-*.json")
        info = json.loads(details.read_text())
        wait_until_listening(info["port"])
        yield info["url"], token
    finally:
        server.terminate()
        server.wait(30)


def test_theorems_folds_and_formulas_render(browser, lab):
    address, token = lab
    cells = nbformat.read(CHAPTER, 4).cells
    prose = [cell.source for cell in cells if cell.cell_type == "markdown"]
    # JupyterLab draws only the cells in view, so the window is as tall as the chapter.
    with browser.new_page(viewport={"width": 1200, "height": 30_000}) as page:
        watch(page, address)
        page.goto(f"{address}lab/tree/{CHAPTER.name}?token={token}")
        rendered = page.locator(".jp-MarkdownOutput")
        expect(rendered).to_have_count(len(prose), timeout=90_000)
        for cell, source in zip(rendered.all(), prose, strict=True):
            if "$" in source:
                expect(cell.locator("mjx-container").first).to_be_attached(timeout=30_000)
        assert formulas(page, ".jp-Notebook") == []

        theorem = rendered.locator(".admonition", has_text="Theorem").first
        expect(theorem.locator(".admonition-title b")).to_be_visible()
        expect(theorem.locator("mjx-container").first).to_be_visible()
        assert theorem.evaluate("box => parseFloat(getComputedStyle(box).borderLeftWidth)") > 0
        folds = rendered.locator("details")
        expect(folds).to_have_count("".join(prose).count("<details"))
        proof = folds.filter(has=page.locator("mjx-container")).first
        expect(proof.locator("p").first).to_be_hidden()
        proof.locator("summary").click()
        expect(proof.locator("p").first).to_be_visible()
        expect(proof.locator("p mjx-container").first).to_be_visible()
        expect(rendered.locator(".explorer")).to_be_hidden()
        results = page.locator(".jp-OutputArea details pre")  # what the solutions print
        assert results.count() > 0
        for result in results.all():
            expect(result).to_be_hidden()
        first_lines = page.locator(".jp-InputPlaceholder .jp-Placeholder-content").all_inner_texts()
        assert first_lines and all(
            re.match("# (Draw|Check|Self-check|Solution)", x) for x in first_lines
        )
        assert rendered.locator(".hint + .pause").first.bounding_box()["height"] > 250
        expect(page.locator(".jp-OutputArea img").first).to_be_visible()
