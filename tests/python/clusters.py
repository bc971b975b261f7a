"""Ray clusters on loopback."""

import contextlib
import subprocess
import sys

from ray.cluster_utils import Cluster

from voxport.ray._cluster import private_cluster

AGENTS = """
import ray._private.runtime_env.agent.main
from ray.dashboard import agent, utils
utils.get_all_modules(utils.DashboardAgentModule)
"""


@contextlib.contextmanager
def cluster_with(**head):
    # A node dies unless its agents answer within a fixed 15 s. On a busy machine, compiling their modules takes longer.
    subprocess.run([sys.executable, "-c", AGENTS], check=True)
    with private_cluster():
        cluster = Cluster(initialize_head=True, head_node_args={"include_dashboard": False, **head})
        try:
            yield cluster
        finally:
            cluster.shutdown()
