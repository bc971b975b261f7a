"""Prints the diarization error rate of RTTM files, in percent, by pyannote.metrics: no collar, overlaps counted."""

import argparse
from pathlib import Path

import soundfile
from pyannote.core import Annotation, Segment, Timeline
from pyannote.database.util import load_rttm
from pyannote.metrics.diarization import DiarizationErrorRate


def turns_in(file: Path) -> Annotation:
    return next(iter(load_rttm(file).values())) if file.stat().st_size else Annotation()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("found", type=Path, help="a folder with a file of each reference's name")
    parser.add_argument("recordings", type=Path, nargs="+", help="each with its reference beside it")
    args = parser.parse_args()
    rate = DiarizationErrorRate(collar=0, skip_overlap=False)
    for recording in args.recordings:
        reference = recording.with_suffix(".rttm")
        # pyannote.audio's last turn may end after the recording, which is not to count against it.
        whole = Timeline([Segment(0, soundfile.info(recording).duration)])
        rate(turns_in(reference), turns_in(args.found / reference.name), uem=whole)
    print(100 * abs(rate))


if __name__ == "__main__":
    main()
