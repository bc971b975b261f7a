"""The figures in bench/results: a file for each benchmark, with its latest measurement on each instruction set."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDER = Path("bench", "results")

# A ratio has the "median", the "min" and the "max" of its rounds.
Ratio = dict[str, float]
Cell = str | float | Ratio | None
# By the headings of the columns.
Row = dict[str, Cell]


@dataclass(frozen=True)
class Measurement:
    cpu: str
    instructions: str
    threads: int
    rounds: int
    date: str
    commit: str
    peers: dict[str, str]  # Each package's version.
    tables: dict[str, list[Row]]
    notes: list[str] = field(default_factory=list)


def rounded(cell: Cell) -> Cell:
    """To three digits, which is more than any timing here repeats; whole numbers keep all of theirs."""
    if isinstance(cell, dict):
        return {name: float(f"{value:.3g}") for name, value in cell.items()}
    if isinstance(cell, float):
        return round(cell) if abs(cell) >= 100 else float(f"{cell:.3g}")
    return cell


def load(benchmark: str, root: Path = ROOT) -> list[Measurement]:
    file = root / FOLDER / f"{benchmark}.json"
    return [Measurement(**each) for each in json.loads(file.read_text(encoding="utf-8"))] if file.exists() else []


def stored_benchmarks(root: Path = ROOT) -> list[str]:
    return sorted(file.stem for file in (root / FOLDER).glob("*.json"))


def store(benchmark: str, measurement: Measurement, root: Path = ROOT) -> None:
    latest = {each.instructions: asdict(each) for each in [*load(benchmark, root), measurement]}
    text = json.dumps(list(latest.values()), indent=1, ensure_ascii=False)
    (root / FOLDER / f"{benchmark}.json").write_text(text + "\n", encoding="utf-8")
