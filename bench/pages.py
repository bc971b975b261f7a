"""Makes the manual's tables, its chart and the README's figures from bench/results: `python3 -m bench.pages`.

A page asks for a table by a comment, `<!-- results: TABLE from BENCHMARK... -->`. All up to `<!-- end -->` is replaced.
"""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from bench.chart import speed_chart
from bench.results import ROOT, Cell, Row, load, stored_benchmarks

PAGES = "README.md", "docs/performance.md"
CHART = "docs/performance.svg"
REQUEST = re.compile(r"(?s)(<!-- results: (\S+)(?: from (.*?))? -->\n).*?(?=<!-- end -->)")


def cell_text(cell: Cell) -> str:
    if isinstance(cell, dict):
        spread = "" if cell["min"] == cell["max"] else " ({min:g} to {max:g})".format(**cell)
        return f"**{cell['median']:g}**{spread}"
    return "" if cell is None else cell if isinstance(cell, str) else f"{cell:,g}"


def markdown(rows: Sequence[Row]) -> str:
    """Leaves out the columns that are empty."""
    names = dict.fromkeys(name for row in rows for name in row)
    headings = [name for name in names if any(row.get(name) is not None for row in rows)]
    lines = [headings, ["---"] * len(headings), *([cell_text(row.get(name)) for name in headings] for row in rows)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def rows_of(table: str, benchmarks: Sequence[str], root: Path) -> list[dict[str, Any]]:
    """Each has its CPU as the second column. Rows that start alike come together."""
    groups: dict[Cell, list[Row]] = {}
    for benchmark in benchmarks:
        for measurement in load(benchmark, root):
            for row in measurement.tables.get(table, []):
                heading, name = next(iter(row.items()))
                groups.setdefault(name, []).append({heading: name, "CPU": measurement.instructions} | row)
    return [row for group in groups.values() for row in group]


def table_text(table: str, benchmarks: Sequence[str], root: Path) -> str:
    rows = rows_of(table, benchmarks, root)
    if not rows:
        return f"`./dev bench {' '.join(benchmarks)}` makes this table.\n"
    one_cpu = len({row["CPU"] for row in rows}) == 1
    return markdown([row | {"CPU": None} if one_cpu else row for row in rows])


def measurements(root: Path) -> str:
    rows: list[Row] = [
        {
            "Benchmark": f"`{benchmark}`",
            "CPU": f"{each.cpu}, {each.instructions}",
            "Threads": each.threads,
            "Rounds": each.rounds,
            "Date": each.date,
            "Commit": each.commit,
            "Peers": ", ".join(f"{name} {version}" for name, version in each.peers.items()),
        }
        for benchmark in stored_benchmarks(root)
        for each in load(benchmark, root)
    ]
    return markdown(rows)


def headlines(root: Path) -> str:
    """Where several CPUs were measured, it takes the one that is worst for voxport."""
    lost = "Most words lost in a row"
    small = [row for row in rows_of("conversations", ["conversations"], root) if row["Model"] == "whisper-small"]
    ours = max(row[lost] for row in small if row["Program"] == "voxport")
    theirs = min(row[lost] for row in small if row["Program"].startswith("faster-whisper"))
    export = min(rows_of("exports", ["export-sensevoice"], root), key=lambda row: row["Speed-up"]["median"])
    seconds, megabytes, peers = (export[name] for name in ("Seconds", "Peak MB", "Peer's peak MB"))
    return (
        "- Speech that a model skips is decoded again. In [conversations of several readers]"
        f"(docs/performance.md#conversations),\n  the most words that whisper-small loses in a row is {ours} in"
        f" voxport, and {theirs} in faster-whisper.\n"
        f"- Exporting SenseVoice to ONNX, in fp32 and int8, takes {seconds:g} s and {megabytes} MB. The Python recipe"
        f" takes {export['Speed-up']['median']:.0f} times\n  as long, and {peers / 1000:.1f} GB.\n"
    )


SUMMARIES: dict[str, Callable[[Path], str]] = {"measurements": measurements, "headlines": headlines}


def requests(root: Path = ROOT) -> dict[str, list[str]]:
    """The benchmarks of each table that the pages show."""
    found = (match for page in PAGES for match in REQUEST.finditer((root / page).read_text(encoding="utf-8")))
    return {match[2]: (match[3] or "").split() for match in found}


def made_pages(root: Path = ROOT) -> dict[Path, str]:
    def fill(match: re.Match[str]) -> str:
        text = table_text(match[2], match[3].split(), root) if match[3] else SUMMARIES[match[2]](root)
        return f"{match[1]}\n{text}\n"

    pages = {root / page: REQUEST.sub(fill, (root / page).read_text(encoding="utf-8")) for page in PAGES}
    return pages | {root / CHART: speed_chart(rows_of("speed", requests(root)["speed"], root))}


def write_pages(root: Path = ROOT) -> None:
    for path, text in made_pages(root).items():
        path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    write_pages()
