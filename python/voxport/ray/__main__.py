"""`python -m voxport.ray`."""

import argparse
import re
import sys
from pathlib import Path

import ray.exceptions

import voxport
from voxport.ray._flags import add_flags, given_options, with_flags
from voxport.ray._job import Job, note, run
from voxport.ray._output import FORMATS

FAILED, USAGE, INTERRUPTED = 1, 2, 130
EXAMPLES = """examples:
  python -m voxport.ray transcribe calls/ -m whisper-base -o rows/
  python -m voxport.ray transcribe calls.jsonl -m whisper-base -o rows.parquet --address auto"""


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def make_parser() -> argparse.ArgumentParser:
    program = argparse.ArgumentParser(prog="python -m voxport.ray", description="voxport on a Ray cluster.")
    about = "Transcribe many recordings into a folder of rows. The same command resumes."
    command = program.add_subparsers(required=True).add_parser(
        "transcribe",
        help=about,
        description=about,
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = command.add_argument
    add("input", type=Path, metavar="MANIFEST|DIR", help="a manifest, a list of paths, or a folder")
    add("-m", "--model", required=True, help="a short name, a hub id, or a path that every node has")
    add("-o", "--output", required=True, metavar="OUT", help="a folder on this machine")
    add("-f", "--format", choices=FORMATS, help="[parquet if OUT ends so, else jsonl]")
    add("--overwrite", action="store_true", help="delete the results of earlier runs, edited ones too")

    add = command.add_argument_group("cluster").add_argument
    add("--address", help="a running cluster's, or auto [RAY_ADDRESS, else start one on this machine]")
    add("--actors", type=positive, metavar="N", help="copies of the model [as many as fit]")
    add("--threads", type=positive, metavar="N", help="CPUs for each actor [up to 4]")

    add_flags(command.add_argument_group("as for voxport transcribe").add_argument)
    return program


def job_of(arguments: argparse.Namespace) -> Job:
    given = vars(arguments)
    if "://" in given["output"]:
        raise voxport.UsageError(f"-o names a folder on this machine, not {given['output']}")
    output = Path(given["output"])
    format = given["format"] or ("parquet" if output.suffix.lower() == ".parquet" else "jsonl")
    own = {name: given[name] for name in ("input", "overwrite", "address", "actors", "threads")}
    return Job(output=output, format=format, options={"model": given["model"], **given_options(given)}, **own)


def main() -> int:
    arguments = make_parser().parse_args()
    try:
        return FAILED if run(job_of(arguments)) else 0
    except (voxport.Error, OSError) as error:
        note(f"voxport: {with_flags(str(error))}")
        return USAGE if isinstance(error, voxport.UsageError) else FAILED
    except ray.exceptions.RayError as error:
        # An actor's exception arrives as the text of a traceback.
        raised = re.findall(r"^voxport\.(\w*Error): (.*)", str(error), re.MULTILINE)
        kind, message = raised[-1] if raised else ("", error)
        note(f"voxport: on a worker: {with_flags(str(message))}")
        return USAGE if kind == "UsageError" else FAILED
    except KeyboardInterrupt:
        note("Stopped; the same command resumes.")
        return INTERRUPTED


if __name__ == "__main__":
    sys.exit(main())
