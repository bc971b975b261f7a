"""Joining a cluster or starting one, and dividing it among actors."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from unittest import mock

import ray

import voxport

# One batch keeps about this many threads busy.
USUAL_THREADS = 4


@contextmanager
def private_cluster() -> Iterator[None]:
    """A cluster that is started inside this stays on loopback, and talks to nobody else.

    With the dashboard and usage statistics both off, Ray still starts the dashboard's process, which asks the cloud
    providers' metadata addresses where it is. No setting prevents that, so the process is left out.
    """
    variables = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with (
        mock.patch.dict(os.environ, variables),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        yield


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """With no address, here or in RAY_ADDRESS, it starts a cluster on this machine."""
    address = address or os.environ.get("RAY_ADDRESS") or "local"
    try:
        if address == "local":
            with private_cluster():
                ray.init(address, include_dashboard=False, logging_level=logging.ERROR)
                yield
        else:
            ray.init(address, logging_level=logging.ERROR)
            yield
    finally:
        ray.shutdown()


@dataclass(frozen=True)
class Pool:
    actors: int
    threads: int
    gpus: int  # Of each actor.


def plan_pool(actors: int | None, threads: int | None, device: str | None) -> Pool:
    """What is not given is chosen to fill the cluster as it is now."""
    gpus = int((device or "").lower().startswith("cuda"))
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    cpus = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1 and node.get("GPU", 0) >= gpus]
    if threads is None:
        # The most that leave no CPU of a node idle, so that a node of 6 has two actors of 3.
        threads = next(n for n in range(USUAL_THREADS, 0, -1) if all(count % n == 0 for count in cpus))
    if actors is None:
        fits = [(int(node.get("CPU", 0)) // threads, int(node.get("GPU", 0))) for node in nodes]
        actors = sum(min(by_cpus, by_gpus) if gpus else by_cpus for by_cpus, by_gpus in fits)
    if actors == 0:
        raise voxport.UsageError(
            f"no node of the cluster has {threads} CPUs{' and a GPU' if gpus else ''}; "
            "lower --threads, or give --actors to wait for the cluster to grow"
        )
    return Pool(actors, threads, gpus)
