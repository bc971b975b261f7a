"""The manual's links, and its figures, which are made from the benchmarks' stored results."""

import dataclasses
import importlib
import re
import shutil
from pathlib import Path

import pytest

import paths

PAGES = [*paths.ROOT.glob("*.md"), *(paths.ROOT / "docs").rglob("*.md"), *(paths.ROOT / "tests").glob("*/README.md")]


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(paths.ROOT)
    importlib.import_module("bench.pages")
    return importlib.import_module("bench")


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors_of(page):
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall("(?m)^#+ (.*)", prose_of(page))
    }


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
            target = page.parent / (path or page.name)
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def test_the_pages_show_the_stored_results(bench):
    stale = [path.name for path, text in bench.pages.made_pages().items() if path.read_text() != text]
    assert not stale, "run python3 -m bench.pages"


def test_a_new_measurement_replaces_only_that_of_its_cpu_on_every_page(bench, tmp_path):
    for folder in ("docs", "bench/results"):
        shutil.copytree(paths.ROOT / folder, tmp_path / folder)
    shutil.copy(paths.ROOT / "README.md", tmp_path)

    def measure(benchmark, table, figures):
        old = bench.results.load(benchmark, tmp_path)[0]
        tables = old.tables | {table: [old.tables[table][0] | figures]}
        bench.results.store(benchmark, dataclasses.replace(old, commit="abc1234", tables=tables), tmp_path)

    others = bench.results.load("whisper-base")[1:]
    measure("whisper-base", "speed", {"Speed-up": {"median": 77.7, "min": 70, "max": 80}})
    measure("export-sensevoice", "exports", {"Seconds": 0.25, "Speed-up": {"median": 0.5, "min": 0.5, "max": 0.5}})
    bench.pages.write_pages(tmp_path)
    page = Path(tmp_path, "docs/performance.md").read_text()
    assert "**77.7** (70 to 80)" in page and page.count("abc1234") == 2
    assert others and bench.results.load("whisper-base", tmp_path)[1:] == others
    assert "77.7× on " in Path(tmp_path, "docs/performance.svg").read_text()
    assert "takes 0.25 s" in Path(tmp_path, "README.md").read_text()
