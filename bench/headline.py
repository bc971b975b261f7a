"""The rows that each comparison with the fastest peer adds to the two headline tables."""

from dataclasses import dataclass

from bench.limits import Work
from bench.measure import Run, median_seconds, peak_megabytes, time_ratio
from bench.workspace import Workspace


@dataclass(frozen=True)
class Headline:
    name: str
    peer: str
    ours: list[Run]
    theirs: list[Run]
    audio_seconds: float
    work: Work
    start_seconds: float
    error_rates: tuple[float, float] | tuple[None, None] = (None, None)

    def record(self, space: Workspace) -> None:
        seconds = median_seconds(self.ours)
        space.record(
            "speed",
            {
                "Work": self.name,
                "Times real time": self.audio_seconds / seconds,
                "Peer": self.peer,
                "Peer's times real time": self.audio_seconds / median_seconds(self.theirs),
                "Speed-up": time_ratio(self.theirs, self.ours),
            },
        )
        space.record(
            "resources",
            {
                "Work": self.name,
                "Peak MB": peak_megabytes(self.ours),
                "Peer's peak MB": peak_megabytes(self.theirs),
                "Start-up, s": self.start_seconds,
                "Share of the hardware limit, %": round(100 * space.limits().seconds(self.work) / seconds),
                "WER %": self.error_rates[0],
                "Peer's WER %": self.error_rates[1],
            },
        )
