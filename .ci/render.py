"""Typeset notebooks in Chromium with a local MathJax 2, and fail on a formula that is broken or wider than the page.

python .ci/render.py [--screenshots DIR] NOTEBOOK ...

The screenshots show the page as a reader first sees it. Its folds are then opened, and checked too.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from nbconvert import HTMLExporter
from playwright.sync_api import sync_playwright

MATHJAX = Path(os.environ.get("MATHJAX", "/usr/share/javascript/mathjax"), "MathJax.js")
WIDTH, HEIGHT = 1000, 1900

# By default MathJax passes over errors and unknown commands.
STRICT = """window.MathJax = {TeX: {noErrors: {disabled: true}, noUndefined: {disabled: true}},
  "fast-preview": {disabled: true}, AssistiveMML: {disabled: true}, SVG: {EqnChunk: 10000}};"""
IDLE = "MathJax.isReady && !MathJax.Hub.queue.pending && !MathJax.Hub.queue.running"
# A hidden formula has no width, and the page's style shrinks one that is too wide until it fits.
UNFOLD = """() => {
  document.querySelectorAll("details").forEach(fold => fold.open = true);
  document.querySelectorAll("svg").forEach(formula => formula.style.maxWidth = "none");
}"""
PROBLEMS = """() => {
  const formulas = MathJax.Hub.getAllJax(), problems = [];
  for (const jax of formulas) {
    const frame = document.getElementById(jax.inputID + "-Frame");
    const page = frame.closest(".jp-RenderedHTMLCommon, .jp-RenderedLatex").getBoundingClientRect();
    if (jax.texError) problems.push(`${frame.textContent.slice(0, 60)}: ${jax.originalText}`);
    if (frame.firstChild.getBoundingClientRect().width > page.width) problems.push(`too wide: ${jax.originalText}`);
  }
  for (const cell of document.querySelectorAll(".jp-RenderedMarkdown")) {
    const prose = cell.cloneNode(true);
    prose.querySelectorAll("script, code, pre, span").forEach(part => part.remove());
    const left = prose.textContent.match(/.{0,40}(\\$|\\\\[a-zA-Z]{2}).{0,40}/);
    if (left) problems.push(`not typeset: ${left[0]}`);
  }
  return [formulas.length, problems];
}"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="+", type=Path)
    parser.add_argument("--screenshots", type=Path)
    arguments = parser.parse_args()
    exporter = HTMLExporter(mathjax_url=f"{MATHJAX.as_uri()}?config=TeX-AMS_SVG-full", require_js_url="")
    total, failures = 0, []
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        context = browser.new_context(viewport={"width": WIDTH, "height": HEIGHT}, offline=True)
        context.add_init_script(STRICT)
        page = context.new_page()
        for notebook in arguments.notebooks:
            html = Path(folder, f"{notebook.stem}.html")
            html.write_text(exporter.from_filename(notebook)[0], encoding="utf-8")
            page.goto(html.as_uri(), timeout=180_000)
            page.wait_for_function(IDLE, timeout=120_000)
            for top in range(0, page.evaluate("document.body.scrollHeight"), HEIGHT) if arguments.screenshots else ():
                page.evaluate("top => window.scrollTo(0, top)", top)
                page.screenshot(path=arguments.screenshots / f"{notebook.stem}-{top // HEIGHT:02}.png")
            page.evaluate(UNFOLD)
            count, problems = page.evaluate(PROBLEMS)
            total += count
            failures += [f"{notebook}: {problem}" for problem in problems or ["no formula was typeset"] * (not count)]
    print(*failures, f"{total} formulas in {len(arguments.notebooks)} notebooks, {len(failures)} problems.", sep="\n")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
