"""The first table of docs/performance.md, and its chart. A run replaces the rows of its work and its CPU."""

import itertools
import re
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

from bench.measure import Run, median_seconds, peak_megabytes, ratio_text, ratios, table_lines

LEAST_ROUNDS = 5
HEADER = [
    "Work",
    "CPU",
    "Times real time",
    "Peer",
    "Times the peer",
    "Share of the limit",
    "Peak MB",
    "Start-up",
    "WER %",
]
ROWS = re.compile(r"(?<=^\| Work \| CPU \|).*\n.*\n((?:\|.*\n)*)", re.MULTILINE)
CPU_NAMES = {"AVX3_DL": "AVX-512", "AVX3_SPR": "AMX"}
COLOURS = "#0b7285", "#5f3dc4", "#d9480f"


@dataclass(frozen=True)
class Headline:
    work: str
    peer: str
    ours: list[Run]
    theirs: list[Run]
    audio_seconds: float
    least_seconds: float
    start_seconds: float
    error_rates: tuple[float, float] | None = None

    def cells(self, cpu: str) -> list[str]:
        """The peer's own figures are in brackets."""
        seconds = median_seconds(self.ours)
        speeds = [self.audio_seconds / each for each in (seconds, median_seconds(self.theirs))]
        return [
            self.work,
            cpu,
            "{:.3g} ({:.3g})".format(*speeds),
            self.peer,
            ratio_text(ratios(self.theirs, self.ours)),
            f"{self.least_seconds / seconds:.0%}",
            f"{peak_megabytes(self.ours):.0f} ({peak_megabytes(self.theirs):.0f})",
            f"{self.start_seconds:.2f} s",
            "{:.2f} ({:.2f})".format(*self.error_rates) if self.error_rates else "",
        ]


def publish(headlines: list[Headline], target: str, page: Path) -> None:
    text = page.read_text(encoding="utf-8")
    table = ROWS.search(text)
    if table is None:
        raise ValueError(f"{page} has no table that starts with the columns {HEADER[:2]}")
    old = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table[1].splitlines()]
    works: dict[str, dict[str, list[str]]] = {}
    for row in old + [each.cells(CPU_NAMES.get(target, target)) for each in headlines]:
        works.setdefault(row[0], {})[row[1]] = row
    rows = [row for by_cpu in works.values() for row in by_cpu.values()]
    body = "".join(line + "\n" for line in table_lines(HEADER, rows)[2:])
    page.write_text(text[: table.start(1)] + body + text[table.end(1) :], encoding="utf-8")
    page.with_suffix(".svg").write_text(chart(rows), encoding="utf-8")


def chart(rows: list[list[str]]) -> str:
    """For each work, a bar of voxport's speed on each CPU, over one of its peer's, which is 1."""
    width, left, pitch = 880, 320, 18
    cpus = list(dict.fromkeys(row[1] for row in rows))

    def speed_of(row: list[str]) -> float:
        return float(row[4].split("**")[1])

    unit = (width - left - 170) / max(1, *map(speed_of, rows))
    y = 44
    parts = []

    def bar(speed: float, fill: str, label: str, style: str) -> None:
        nonlocal y
        parts.append(f'<rect x="{left}" y="{y}" width="{speed * unit:.0f}" height="16" rx="2" fill="{fill}"/>')
        parts.append(f'<text x="{left + speed * unit + 6:.0f}" y="{y + 13}" {style}>{escape(label)}</text>')
        y += pitch

    for work, group in itertools.groupby(rows, lambda row: row[0]):
        own = list(group)
        parts.append(f'<text x="{left - 10}" y="{y + 13}" text-anchor="end">{escape(work)}</text>')
        for row in own:
            fill = COLOURS[cpus.index(row[1]) % len(COLOURS)]
            bar(speed_of(row), fill, f"{speed_of(row):.1f}\u00d7 on {row[1]}", 'font-weight="600"')
        bar(1, "#b8c2cc", " / ".join(dict.fromkeys(row[3] for row in own)), 'font-size="12" fill="#52606d"')
        y += 10
    head = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {y}" width="{width}" role="img"'
        ' font-family="system-ui, sans-serif" font-size="13" fill="#1f2933">',
        "<title>voxport's speed as a multiple of its peers'</title>",
        f'<rect width="{width}" height="{y}" rx="8" fill="#fff"/>',
        '<text x="16" y="26" font-size="15" font-weight="600">Speed beside the fastest peer, on the same cores</text>',
    ]
    return "\n".join([*head, *parts, "</svg>\n"])
