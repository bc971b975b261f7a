"""What exporting, verifying and inspecting find. The fields are the keys of the commands' `--json`."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Difference:
    """Of one output of a written graph from the fp32 graph's, on the same input."""

    output: str
    max_difference: float
    largest_value: float
    snr_db: float | None = None


@dataclass(frozen=True, kw_only=True)
class Graph:
    """A graph of a bundle, at one precision."""

    name: str
    precision: str
    files: tuple[str, ...]  # The one to open, then any that it refers to.
    verified: bool
    differences: tuple[Difference, ...] = ()  # Only `export` gives them, and the next two.
    sample_text: str | None = None  # What the model transcribed from the built-in recording, or was given to say.
    word_differences: int | None = None  # Between its transcript and that of fp32.


@dataclass(frozen=True, kw_only=True)
class Bundle:
    """What a bundle holds, and where it came from."""

    format: str
    layout: str
    source: str
    revision: str | None
    producer: str
    graphs: tuple[Graph, ...]


@dataclass(frozen=True, kw_only=True)
class TensorInfo:
    """A tensor of a checkpoint."""

    name: str
    dtype: str
    shape: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class Inspection:
    """What a checkpoint or a bundle holds."""

    family: str | None  # None, with the reason among the warnings, if it cannot be converted.
    config: Mapping[str, str]
    front_end: Mapping[str, str]
    vocabulary_size: int
    license: str | None
    credit: str | None
    warnings: tuple[str, ...]
    bundle: Bundle | None
    weights: str | None
    inert_globals: tuple[str, ...]  # What its pickle names, and was not run.
    parameters: int
    tensors: tuple[TensorInfo, ...]


@dataclass(frozen=True, kw_only=True)
class Finding:
    """Something wrong or odd."""

    file: str
    place: str | None  # The layer, weight, output, key or token.
    problem: str


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Of an output or a layer with its reference."""

    name: str
    passed: bool
    max_difference: float | None
    largest_value: float | None
    snr_db: float | None
    decisions: int
    agreement: float | None


@dataclass(frozen=True, kw_only=True)
class VerifiedGraph:
    """How one graph compares."""

    name: str
    file: str
    precision: str
    weights_compared: int
    outputs: tuple[Comparison, ...]
    expected: tuple[Comparison, ...]
    layers: tuple[Comparison, ...]


@dataclass(frozen=True, kw_only=True)
class VerifiedSample:
    """One sample through the whole model: texts if it transcribes, and sounds if it speaks."""

    name: str
    fp32_text: str | None = None
    text: str | None = None
    words: int | None = None
    word_differences: int | None = None
    fp32_seconds: float | None = None
    seconds: float | None = None
    snr_db: float | None = None


@dataclass(frozen=True, kw_only=True)
class VerifiedPrecision:
    """The graphs that run together at one precision."""

    precision: str
    drift: float
    bytes: int
    fp32_bytes: int
    compute_seconds: float
    fp32_compute_seconds: float
    graphs: tuple[VerifiedGraph, ...]
    samples: tuple[VerifiedSample, ...]


@dataclass(frozen=True, kw_only=True)
class Verification:
    """Whether a model still matches its source. It is true if it passed."""

    passed: bool
    family: str
    format: str
    faults: tuple[Finding, ...]  # Causes come before their effects.
    notes: tuple[Finding, ...]
    precisions: tuple[VerifiedPrecision, ...]

    def __bool__(self) -> bool:
        return self.passed
