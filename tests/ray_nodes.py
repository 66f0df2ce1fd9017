"""A Ray cluster on loopback, as a program. It prints its address, and then obeys lines of input.

It stops when its input ends. The caller sets the environment, with the token.
"""

import sys

from ray.cluster_utils import Cluster

from sparring.training.scaling.ray_cluster import no_api_server

NODE = {"num_cpus": 1, "resources": {"TPU": 0}}
SOON_MISSED = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 500,
    "health_check_failure_threshold": 3,
}

with no_api_server():
    head = NODE | {"include_dashboard": False, "_system_config": SOON_MISSED}
    cluster = Cluster(initialize_head=True, head_node_args=head)
print(cluster.address, flush=True)
for line in sys.stdin:
    if line == "add\n" and not cluster.worker_nodes:
        cluster.add_node(**NODE)
    elif line == "kill\n":
        cluster.remove_node(*cluster.worker_nodes, allow_graceful=False)
    print("done", flush=True)
cluster.shutdown()
