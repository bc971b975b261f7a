"""What converting a full-size checkpoint costs in time and memory."""

import hashlib
import json

from bench import whisper_peers
from bench.measure import BenchError, Results, Run, in_turn, median_seconds, peak_megabytes, run, time_ratio
from bench.results import Row
from bench.workspace import SAMPLE, Workspace, emptied, full_size, run_recipe


def record_export(space: Workspace, work: str, results: Results) -> None:
    """Adds a row for each peer. voxport is first in `results`."""
    (_, ours), *peers = results.items()
    row: Row = {"Work": work, "Seconds": median_seconds(ours), "Peak MB": peak_megabytes(ours)}
    for peer, theirs in peers:
        figures: Row = {"Peer's seconds": median_seconds(theirs), "Peer's peak MB": peak_megabytes(theirs)}
        space.record("exports", row | {"Peer": peer} | figures | {"Speed-up": time_ratio(theirs, ours)})
    if not peers:
        space.record("exports", row)


def against_recipe(space: Workspace, title: str, name: str, tools: str) -> None:
    checkpoint = full_size(name)
    space.export(checkpoint, "fp32,int8")  # Brings the checkpoint into the page cache.
    contenders = {"voxport": lambda: space.export(checkpoint, "fp32,int8")[1], tools: lambda: run_recipe(name)}
    record_export(space, f"{title} to ONNX, fp32 and int8", in_turn(contenders, space.rounds))


def sensevoice(space: Workspace) -> None:
    against_recipe(space, "SenseVoice", "sensevoice", "FunASR and torch.onnx")


def gigaam(space: Workspace) -> None:
    against_recipe(space, "GigaAM v1", "gigaam-v1", "NeMo")


def parakeet(space: Workspace) -> None:
    folder, export = space.export(full_size("parakeet-tdt"), "fp32,int8")
    moved = folder.rename(space.scratch / "moved")
    ours = space.voxport("transcribe", SAMPLE, "-m", moved, "--precision", "fp32")
    theirs = space.peer("run_sherpa_onnx.py", "transducer", moved / "encoder.onnx", SAMPLE)
    if not ours.output.strip() or not json.loads(theirs.output)["texts"][0]:
        raise BenchError("the moved files loaded but gave no text")
    record_export(space, "Parakeet TDT to ONNX, fp32 and int8", {"voxport": [export]})


def ctranslate2(space: Workspace) -> None:
    source, folder = whisper_peers.checkpoint("turbo"), space.scratch / "export"

    def export() -> Run:
        options = ["--to", "ctranslate2", "--precision", "int8", "--no-verify"]
        return run(space.program, "export", source, *options, "-o", emptied(folder))

    def convert() -> Run:
        return whisper_peers.convert_to_ctranslate2("turbo", "int8_float32", emptied(folder))

    # These bring the checkpoint, and the peer's modules, into the page cache.
    digests = set()
    for contender in (export, convert):
        contender()
        with (folder / "model.bin").open("rb") as weights:
            digests.add(hashlib.file_digest(weights, "sha256").hexdigest())
    if len(digests) > 1:
        raise BenchError("the two converters wrote different weights")
    contenders = {"voxport": export, "ct2-transformers-converter": convert}
    record_export(space, "whisper-turbo to CTranslate2, int8", in_turn(contenders, space.rounds))


def coreml(space: Workspace) -> None:
    checkpoint, folder, copy = full_size("haas"), space.scratch / "export", space.scratch / "copy"

    def export() -> Run:
        return run(space.program, "export", checkpoint, "--to", "coreml", "--no-verify", "-o", emptied(folder))

    def copy_to_cache() -> Run:
        return run("cp", "-R", folder, emptied(copy))

    def copy_to_disk() -> Run:
        return run("sh", "-c", 'cp -R "$0" "$1" && find "$1" -type f -exec sync {} +', folder, emptied(copy))

    export()  # Brings the checkpoint into the page cache, and leaves something to copy.
    # An export ends only when its bytes are on the disk; a plain copy ends sooner.
    contenders = {"voxport": export, "`cp -R` of the result": copy_to_cache, "`cp -R`, then `sync`": copy_to_disk}
    record_export(space, "Haas to Core ML, fp32", in_turn(contenders, space.rounds))
