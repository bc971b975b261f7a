"""Writes tests/fixtures/bundles: tiny fixtures exported by the usual Python recipes, as folders that are not ours."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests" / "fixtures"
RECIPES = {"sensevoice": "export_sensevoice.py", "gigaam-v1": "export_gigaam.py"}


def main() -> None:
    for name, script in RECIPES.items():
        recipe = ROOT / "bench" / "peers" / script
        subprocess.run(
            [sys.executable, recipe, FIXTURES / name / "checkpoint", FIXTURES / "bundles" / name], check=True
        )


if __name__ == "__main__":
    main()
