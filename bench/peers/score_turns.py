"""Prints the diarization error rate of RTTM files, in percent, by pyannote.metrics: no collar, overlaps counted."""

import argparse
from pathlib import Path

from pyannote.core import Annotation
from pyannote.database.util import load_rttm
from pyannote.metrics.diarization import DiarizationErrorRate


def turns_in(file: Path) -> Annotation:
    return next(iter(load_rttm(file).values())) if file.stat().st_size else Annotation()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("found", type=Path, help="a folder with a file of each reference's name")
    parser.add_argument("references", type=Path, nargs="+")
    args = parser.parse_args()
    rate = DiarizationErrorRate(collar=0, skip_overlap=False)
    for reference in args.references:
        rate(turns_in(reference), turns_in(args.found / reference.name))
    print(100 * abs(rate))


if __name__ == "__main__":
    main()
