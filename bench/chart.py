"""The chart of the headline speeds, as SVG."""

import itertools
from typing import Any
from xml.sax.saxutils import escape

COLOURS = "#0b7285", "#5f3dc4", "#d9480f"


def speed_chart(rows: list[dict[str, Any]]) -> str:
    """For each work, a bar of voxport's speed on each CPU, over one of its peer's, which is 1."""
    width, left, pitch = 880, 320, 18
    cpus = list(dict.fromkeys(row["CPU"] for row in rows))

    def speed_of(row: dict[str, Any]) -> float:
        return row["Speed-up"]["median"]

    unit = (width - left - 170) / max(1, *map(speed_of, rows))
    y = 44
    parts = []

    def bar(speed: float, fill: str, label: str, style: str) -> None:
        nonlocal y
        parts.append(f'<rect x="{left}" y="{y}" width="{speed * unit:.0f}" height="16" rx="2" fill="{fill}"/>')
        parts.append(f'<text x="{left + speed * unit + 6:.0f}" y="{y + 13}" {style}>{escape(label)}</text>')
        y += pitch

    for work, group in itertools.groupby(rows, lambda row: row["Work"]):
        own = list(group)
        parts.append(f'<text x="{left - 10}" y="{y + 13}" text-anchor="end">{escape(work)}</text>')
        for row in own:
            fill = COLOURS[cpus.index(row["CPU"]) % len(COLOURS)]
            bar(speed_of(row), fill, f"{speed_of(row):.1f}\u00d7 on {row['CPU']}", 'font-weight="600"')
        bar(1, "#b8c2cc", " / ".join(dict.fromkeys(row["Peer"] for row in own)), 'font-size="12" fill="#52606d"')
        y += 10
    head = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {y}" width="{width}" role="img"'
        ' font-family="system-ui, sans-serif" font-size="13" fill="#1f2933">',
        "<title>voxport's speed as a multiple of its peers'</title>",
        f'<rect width="{width}" height="{y}" rx="8" fill="#fff"/>',
        '<text x="16" y="26" font-size="15" font-weight="600">Speed beside the fastest peer, on the same cores</text>',
    ]
    return "\n".join([*head, *parts, "</svg>\n"])
