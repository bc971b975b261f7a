"""`python -m voxport.ray` on a cluster of two nodes, on loopback, beside the command line on the same cores."""

import json
import os
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from unittest import mock

from bench.measure import BenchError, Run, in_turn, run, time_ratio
from bench.results import ROOT
from bench.workspace import PACKAGE, SAMPLE, Workspace, emptied

MODEL = "whisper-base"
# pip leaves bytecode, and uv does not; without it each of Ray's processes would compile its modules anew.
VARIABLES = {
    "PYTHONPATH": str(PACKAGE),
    "PYTHONPYCACHEPREFIX": str(ROOT / ".cache" / "bytecode"),
    "PYTHONDONTWRITEBYTECODE": "",
    "RAY_ADDRESS": "",
}


def make_manifest(space: Workspace) -> Path:
    clips = space.english()
    manifest = space.scratch / "manifest.jsonl"
    manifest.write_text("".join(json.dumps({"audio_filepath": str(clip.path)}) + "\n" for clip in clips))
    return manifest


def texts_of(lines: str) -> list[tuple[str, str]]:
    return sorted((row["file"], row["text"]) for row in map(json.loads, lines.splitlines()))


def on_new_cluster(space: Workspace, manifest: Path, starts: list[float]) -> Run:
    """Times the driver's whole process. No cluster is left to take anything from the command line's turn."""
    sys.path.insert(0, str(PACKAGE))
    from ray.cluster_utils import Cluster

    from voxport.ray._cluster import private_cluster

    output = emptied(space.scratch / "rows")
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        mock.patch.dict(os.environ, VARIABLES, RAY_TMPDIR=scratch),
        private_cluster(),
    ):
        start = time.perf_counter()
        head = {"num_cpus": space.threads - space.threads // 2, "include_dashboard": False}
        cluster = Cluster(initialize_head=True, head_node_args=head)
        try:
            cluster.add_node(num_cpus=space.threads // 2)
            starts.append(time.perf_counter() - start)
            options: list[str] = ["-m", MODEL, "-o", str(output), "--address", cluster.address]
            job = run(sys.executable, "-m", "voxport.ray", "transcribe", manifest, *options)
        finally:
            cluster.shutdown()
    return replace(job, output="".join(part.read_text(encoding="utf-8") for part in output.glob("*.jsonl")))


def throughput(space: Workspace) -> None:
    if (os.cpu_count() or 1) > space.threads:
        print(f"Ray's own processes may use the cores beyond the {space.threads} that both are given.\n")
    manifest = make_manifest(space)
    space.voxport("transcribe", SAMPLE, "-m", MODEL)  # Makes the tuned build.
    with mock.patch.dict(os.environ, VARIABLES):
        run(sys.executable, "-m", "voxport.ray", "--help")  # Makes the bytecode.
    starts: list[float] = []
    contenders = {
        "command line": lambda: space.voxport("transcribe", manifest, "-m", MODEL, "-f", "jsonl"),
        "Ray": lambda: on_new_cluster(space, manifest, starts),
    }
    alone, jobs = in_turn(contenders, space.rounds).values()
    with_starts = [replace(job, seconds=job.seconds + start) for job, start in zip(jobs, starts, strict=True)]

    for name, runs in {"Ray": jobs, "Ray, with starting the cluster": with_starts}.items():
        space.record(
            "throughput", {"Front": name, "Model": MODEL, "Share of the command line's": time_ratio(alone, runs)}
        )
    if any(texts_of(job.output) != texts_of(alone[0].output) for job in jobs):
        raise BenchError("Ray's rows differ from the command line's in their files or texts")
