"""What converting a full-size checkpoint costs in time and memory."""

import json

from bench.measure import BenchError, Run, in_turn, print_comparison, print_table, run
from bench.workspace import SAMPLE, Workspace, emptied, full_size, run_recipe


def against_recipe(space: Workspace, name: str, tools: str) -> None:
    checkpoint = full_size(name)
    space.export(checkpoint, "fp32,int8")  # Brings the checkpoint into the page cache.
    contenders = {"voxport": lambda: space.export(checkpoint, "fp32,int8")[1], tools: lambda: run_recipe(name)}
    results = in_turn(contenders, space.rounds)
    print(f"Full-size {name} to ONNX, fp32 and int8, not verified; whole processes, free to use every core.\n")
    print_comparison(results, {})


def sensevoice(space: Workspace) -> None:
    against_recipe(space, "sensevoice", "FunASR, torch.onnx and ONNX Runtime")


def gigaam(space: Workspace) -> None:
    against_recipe(space, "gigaam-v1", "NeMo and ONNX Runtime")


def parakeet(space: Workspace) -> None:
    folder, export = space.export(full_size("parakeet-tdt"), "fp32,int8")
    moved = folder.rename(space.scratch / "moved")
    ours = space.voxport("transcribe", SAMPLE, "-m", moved, "--precision", "fp32")
    theirs = space.peer("run_sherpa_onnx.py", "transducer", moved / "encoder.onnx", SAMPLE)
    if not ours.output.strip() or not json.loads(theirs.output)["texts"][0]:
        raise BenchError("the moved files loaded but gave no text")
    runs = {
        "voxport export, fp32 and int8, not verified": export,
        "voxport transcribe, from the moved fp32 files": ours,
        "sherpa-onnx, from the moved fp32 files": theirs,
    }
    print(f"Full-size Parakeet TDT: {sum(file.stat().st_size for file in moved.iterdir()) / 1e6:.0f} MB written.\n")
    rows = [[step, f"{each.seconds:.2f}", f"{each.peak_megabytes:.0f}"] for step, each in runs.items()]
    print_table(["Step", "Seconds", "Peak MB"], rows)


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
    contenders = {"voxport": export, "cp -R of the result": copy_to_cache, "cp -R, then sync": copy_to_disk}
    results = in_turn(contenders, space.rounds)
    size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    print(f"Full-size Haas to five Core ML packages, fp32, not verified: {size / 1e6:.0f} MB written.\n")
    print_comparison(results, {})
