"""Reading fixtures and what the program wrote."""

import ctypes
import functools
import json
import os
from pathlib import Path

import numpy as np

import paths


def checkpoint(name):
    return paths.fixture(name) / "checkpoint"


@functools.cache
def oracle_of(name):
    """What the makers' code computes from that checkpoint. It is read once: do not change it."""
    return dict(np.load(paths.fixture(name) / "expected.npz"))


def files_of(folder):
    """The content of each file below it, by its relative name."""
    found = (Path(parent, name) for parent, _, names in os.walk(folder, followlinks=True) for name in names)
    return {str(path.relative_to(folder)): path.read_bytes() for path in found if path.is_file()}


def read_json(path):
    return json.loads(Path(path).read_text())


def obey_permissions():
    """For a child of root: drops CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH, with PR_CAPBSET_DROP."""
    for capability in (1, 2) if os.geteuid() == 0 else ():
        assert ctypes.CDLL(None).prctl(24, capability, 0, 0, 0) == 0
