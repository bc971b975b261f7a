"""Installs an environment.yml into a folder with the rattler library, for machines that have no conda.

It runs in whatever Python the system has, before the project's own exists.
"""

import argparse
import asyncio
import os
from pathlib import Path

import rattler
import yaml


async def create(description: Path, prefix: Path) -> None:
    wanted = yaml.safe_load(description.read_text(encoding="utf-8"))
    # The variable is conda's own, for an environment of another machine.
    platform = rattler.Platform(os.environ.get("CONDA_SUBDIR") or str(rattler.Platform.current()))
    records = await rattler.solve(
        wanted["channels"],
        wanted["dependencies"],
        platforms=[platform, "noarch"],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, platform=platform, show_progress=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("description", type=Path)
    parser.add_argument("prefix", type=Path)
    args = parser.parse_args()
    asyncio.run(create(args.description, args.prefix))
    # One of rattler's threads may still be calling into Python, and would abort it if it shut down in the usual way.
    os._exit(0)


if __name__ == "__main__":
    main()
