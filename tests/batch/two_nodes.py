"""Run a Ray cluster of two nodes on loopback, print its address, and stop it when standard input ends."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from ray.cluster_utils import Cluster

from unmurk.batch.connection import home_for_ray

with TemporaryDirectory() as home:
    with home_for_ray(Path(home)):
        cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 1, "include_dashboard": False})
    cluster.add_node(num_cpus=1)
    print(cluster.address, flush=True)
    sys.stdin.read()
    cluster.shutdown()
