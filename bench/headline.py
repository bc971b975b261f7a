"""The first table of docs/performance.md, and its chart. A run replaces the rows that it measured."""

import re
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

from bench.measure import Run, median_seconds, peak_megabytes, ratio_text, ratios, table_lines

LEAST_ROUNDS = 5
HEADER = ["Work", "Times real time", "Peer", "Times the peer", "Share of the limit", "Peak MB", "Start-up", "WER %"]
ROWS = re.compile(r"(?<=^\| Work \| Times real time \|).*\n.*\n((?:\|.*\n)*)", re.MULTILINE)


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

    def cells(self) -> list[str]:
        """The peer's own figures are in brackets."""
        seconds = median_seconds(self.ours)
        speeds = [self.audio_seconds / each for each in (seconds, median_seconds(self.theirs))]
        return [
            self.work,
            "{:.3g} ({:.3g})".format(*speeds),
            self.peer,
            ratio_text(ratios(self.theirs, self.ours)),
            f"{self.least_seconds / seconds:.0%}",
            f"{peak_megabytes(self.ours):.0f} ({peak_megabytes(self.theirs):.0f})",
            f"{self.start_seconds:.2f} s",
            "{:.2f} ({:.2f})".format(*self.error_rates) if self.error_rates else "",
        ]


def publish(headlines: list[Headline], page: Path) -> None:
    text = page.read_text(encoding="utf-8")
    table = ROWS.search(text)
    if table is None:
        raise ValueError(f"{page} has no table that starts with the columns {HEADER[:2]}")
    old = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table[1].splitlines()]
    rows = list(({row[0]: row for row in old} | {each.work: each.cells() for each in headlines}).values())
    body = "".join(line + "\n" for line in table_lines(HEADER, rows)[2:])
    page.write_text(text[: table.start(1)] + body + text[table.end(1) :], encoding="utf-8")
    page.with_suffix(".svg").write_text(chart(rows), encoding="utf-8")


def chart(rows: list[list[str]]) -> str:
    """For each row, a bar of voxport's speed over one of its peer's, which is 1."""
    width, left, pitch, top = 820, 290, 46, 44
    speeds = [float(row[3].split("**")[1]) for row in rows]
    unit = (width - left - 110) / max(1, *speeds)
    height = top + pitch * len(rows) + 4
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" role="img"'
        ' font-family="system-ui, sans-serif" font-size="13" fill="#1f2933">',
        "<title>voxport's speed as a multiple of its peers'</title>",
        f'<rect width="{width}" height="{height}" rx="8" fill="#fff"/>',
        '<text x="16" y="26" font-size="15" font-weight="600">Speed beside the fastest peer, on the same cores</text>',
    ]
    for index, (row, speed) in enumerate(zip(rows, speeds, strict=True)):
        y = top + pitch * index
        parts += [
            f'<text x="{left - 10}" y="{y + 21}" text-anchor="end">{escape(row[0])}</text>',
            f'<rect x="{left}" y="{y}" width="{speed * unit:.0f}" height="18" rx="2" fill="#0b7285"/>',
            f'<text x="{left + speed * unit + 6:.0f}" y="{y + 14}" font-weight="600">voxport {speed:.1f}&#215;</text>',
            f'<rect x="{left}" y="{y + 20}" width="{unit:.0f}" height="13" rx="2" fill="#b8c2cc"/>',
            f'<text x="{left + unit + 6:.0f}" y="{y + 31}" font-size="12" fill="#52606d">{escape(row[2])}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
