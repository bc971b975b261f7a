"""Transcribing on many machines with Ray Data. It needs `pip install voxport[ray]`.

recordings = voxport.ray.read_recordings("calls.jsonl")
rows = recordings.map_batches(
    voxport.ray.Transcriber,
    fn_constructor_kwargs={"model": "whisper-base"},
    compute=ray.data.ActorPoolStrategy(size=8),
    num_cpus=4,
)

`python -m voxport.ray transcribe` does this as a job that can be resumed.
"""

from importlib.util import find_spec

if not (find_spec("ray") and find_spec("pyarrow")):
    raise ModuleNotFoundError("voxport.ray needs Ray Data: pip install 'voxport[ray]'", name="ray")

from voxport.ray._batches import read_recordings
from voxport.ray._transcriber import Transcriber

__all__ = ["Transcriber", "read_recordings"]
