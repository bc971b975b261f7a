"""`voxport serve` under load, on loopback: its throughput beside the command line's, and its memory over time."""

import contextlib
import json
import random
import re
import subprocess
import time
import urllib.request
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import soundfile

from bench.measure import BenchError, Run, in_turn, time_ratio
from bench.workspace import RATE, Workspace

CLIENTS = 16
SHORT_SECONDS = 10
BOUNDARY = "voxport-bench-boundary"
# No proxy has any business with loopback.
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass(frozen=True)
class Server:
    url: str
    pid: int

    def transcribe(self, file: Path) -> str:
        start = f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="file"\r\n\r\n'.encode()
        body = start + file.read_bytes() + f"\r\n--{BOUNDARY}--\r\n".encode()
        headers = {"Content-Type": f"multipart/form-data; boundary={BOUNDARY}"}
        with OPENER.open(urllib.request.Request(f"{self.url}/v1/audio/transcriptions", body, headers)) as response:
            return json.load(response)["text"]

    def run(self, files: Sequence[Path], clients: int) -> Run:
        """The output is a JSON list of the texts; the memory is what is resident at the end."""
        start = time.perf_counter()
        with ThreadPoolExecutor(clients) as pool:
            texts = list(pool.map(self.transcribe, files))
        seconds = time.perf_counter() - start
        kibibytes = int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(self.pid)]))
        return Run(seconds, kibibytes * 1024 / 1e6, json.dumps(texts))


@contextlib.contextmanager
def serving(space: Workspace, model: str) -> Iterator[Server]:
    log = space.scratch / "serve.log"
    command = [str(space.program), "serve", "-m", model, "--port", "0", "--threads", str(space.threads)]
    with log.open("w") as errors, subprocess.Popen(command, stderr=errors) as process:
        try:
            while not (started := re.search(r" at (http://\S+)\n", log.read_text())):
                if process.poll() is not None:
                    raise BenchError(f"the server ended with status {process.returncode}:\n{log.read_text()}")
                time.sleep(0.05)
            yield Server(started[1], process.pid)
        except OSError as error:
            raise BenchError(f"a request failed: {error}\n{log.read_text()[-2000:]}") from error
        finally:
            process.terminate()


def compare(space: Workspace, model: str, count: int) -> None:
    clips = [clip for clip in space.english() if clip.seconds <= SHORT_SECONDS][:count]
    files = [clip.path for clip in clips]
    silence = space.scratch / "silence.wav"
    soundfile.write(silence, [0.0] * RATE, RATE)

    def command_line() -> Run:
        whole = space.voxport("transcribe", *files, "-m", model, "-f", "jsonl")
        starting = space.voxport("transcribe", silence, "-m", model)
        texts = [json.loads(line)["text"] for line in whole.output.splitlines()]
        return replace(whole, seconds=whole.seconds - starting.seconds, output=json.dumps(texts))

    with serving(space, model) as server:
        alone = server.run(files, clients=1)
        contenders = {
            f"serve, {CLIENTS} clients": lambda: server.run(files, CLIENTS),
            "transcribe, less its start": command_line,
        }
        served, direct = in_turn(contenders, space.rounds).values()
    space.record(
        "throughput", {"Front": "Server", "Model": model, "Share of the command line's": time_ratio(direct, served)}
    )
    if any(run.output != alone.output for run in served):
        raise BenchError("under load, a client got another text than it gets alone")


def throughput(space: Workspace) -> None:
    for model in ["whisper-base", "wav2vec2-base"]:
        compare(space, model, count=64)


def memory(space: Workspace, model: str = "whisper-tiny", requests: int = 500) -> None:
    """Every request has a length of its own, from half a second to two minutes, so that no size of buffer repeats."""
    chance = random.Random(0)
    chapter = soundfile.read(space.chapter().path, dtype="int16")[0]
    files = [space.scratch / f"request{index}.flac" for index in range(requests // 10)]
    with serving(space, model) as server:
        for tenth in range(1, 11):
            for file in files:
                length = int(RATE * min(120, 0.5 + chance.lognormvariate(1.5, 1.1)))
                start = chance.randrange(len(chapter) - length)
                soundfile.write(file, chapter[start : start + length], RATE)
            resident = server.run(files, CLIENTS).peak_megabytes
            space.record("serve-memory", {"Requests": tenth * len(files), "Resident MB": resident})
