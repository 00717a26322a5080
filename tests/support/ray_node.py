"""One Ray node, started as `ray.cluster_utils` starts one, but without Ray's API server.

Even with the dashboard and usage statistics off, that process asks three clouds' metadata addresses where it
runs, and reports to Ray's makers that statistics are off (ray/dashboard/modules/usage_stats).
"""

import json
import sys

from ray._private.node import Node
from ray._private.parameter import RayParams
from ray._private.services import wait_for_node

assert hasattr(Node, "start_api_server"), "this Ray starts its API server elsewhere: read what it contacts"
Node.start_api_server = lambda *arguments, **named: None

given = json.loads(sys.argv[1])
node = Node(RayParams(**given), head="gcs_address" not in given)
wait_for_node(node.gcs_address, node.plasma_store_socket_name, timeout=120)
print(node.gcs_address, flush=True)
sys.stdin.read()  # so the node ends with the process that started it
