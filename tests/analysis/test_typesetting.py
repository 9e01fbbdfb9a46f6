"""Reports in the programs that read them. These need pdflatex, pdftotext and Chromium."""

import json
import os
import re
import shutil
import subprocess
from html import unescape

import pytest
from analysis.books import FORMULA, MARKUP

from harness.analysis.commands import report

pytestmark = pytest.mark.slow

PROBE = """<script>addEventListener("load", () => document.title = JSON.stringify({
  cells: [...document.querySelectorAll("td")].map(cell => cell.textContent),
  markup: document.querySelectorAll("b").length,
  drawn: [...document.images].map(image => image.naturalWidth > 0),
  outside: [...document.querySelectorAll("[src]:not([src^='data:']), [href]")].length,
  overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
}))</script>"""


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def test_the_latex_compiles_and_keeps_labels_as_text(mixed, tmp_path):
    report([str(mixed), "-o", str(tmp_path / "report.tex")])
    command = [program("pdflatex"), "-halt-on-error", "-no-shell-escape", "-interaction=nonstopmode", "report.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Overfull \\hbox" not in done.stdout
    text = subprocess.check_output([program("pdftotext"), tmp_path / "report.pdf", "-"], text=True)
    assert "& <b>50%</b> $x$" in text
    assert "Protocol card" in text


@pytest.mark.parametrize("width", [500, 1200])
def test_chromium_shows_every_figure_and_keeps_labels_as_text(mixed, tmp_path, width):
    page = tmp_path / "report.html"
    report([str(mixed), "-o", str(page)])
    page.write_text(page.read_text() + PROBE)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += f" --disable-component-update --disable-sync --window-size={width},800 --dump-dom"
    flags += " --no-sandbox" if os.geteuid() == 0 else ""
    command = [program("chromium"), *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    seen = json.loads(unescape(re.search(r"<title>(.*)</title>", dom)[1]))
    assert {MARKUP, FORMULA} <= set(seen["cells"])
    assert (seen["markup"], seen["outside"], seen["overflow"]) == (0, 0, 0)
    assert set(seen["drawn"]) == {True}
