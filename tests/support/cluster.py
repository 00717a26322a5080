"""A real Ray cluster on loopback. Its head only drives: it has no cores and no model server."""

import json
import os
import secrets
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE, Popen
from tempfile import mkdtemp

import psutil

_EVERY_NODE = {
    "node_ip_address": "127.0.0.1",
    "num_gpus": 0,
    "object_store_memory": 100_000_000,
    "include_log_monitor": False,
    **dict.fromkeys(("min_worker_port", "max_worker_port", "node_manager_port"), 0),
}
_HEAD = {"num_cpus": 0, "include_dashboard": False, "no_monitor": True}


class LoopbackCluster:
    def __init__(self):
        self.folder = Path(mkdtemp(prefix="ray"))  # short, since Ray's socket paths have a limit
        # For the nodes and for drivers.
        self.environment = {
            # Despite its name: on any system, 0 makes Ray take loopback for its address and listen only
            # there. Otherwise it finds its address by aiming a socket at a public name server.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(),
            "RAY_TMPDIR": str(self.folder),
        }
        self._nodes = {}

    def __enter__(self):
        quick = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 400}  # to notice a dead node
        self.address = self._start("head", _HEAD | {"_system_config": quick}, OLLAMA_HOST="it has no server")
        self.environment["OCRLAB_RAY_ADDRESS"] = self.address
        return self

    def __exit__(self, *error):
        for name in reversed(list(self._nodes)):
            self.kill(name)
        shutil.rmtree(self.folder, ignore_errors=True)

    def __contains__(self, name):
        return name in self._nodes

    def add(self, name, server, **variables):
        """A node with one core, whose OLLAMA_HOST is this scripted server."""
        joining = {"gcs_address": self.address, "num_cpus": 1, "resources": {"model_server": 1}}
        self._start(name, joining, OLLAMA_HOST=server.url, **variables)

    def kill(self, name):
        """Every process of the node at once, with no goodbye."""
        for process in self._processes(name):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        with self._nodes.pop(name):
            pass

    def sockets(self, name):
        owners = {process.pid for process in self._processes(name)}
        return [socket for socket in psutil.net_connections() if socket.pid in owners]

    def _processes(self, name):
        node = psutil.Process(self._nodes[name].pid)
        return [node, *node.children(recursive=True)]

    def _start(self, name, role, **variables):
        given = json.dumps(_EVERY_NODE | role | {"node_name": name})
        command = [sys.executable, "-P", Path(__file__).with_name("ray_node.py"), given]
        environment = os.environ | self.environment | variables
        node = self._nodes[name] = Popen(command, env=environment, cwd=self.folder, stdin=PIPE, stdout=PIPE)
        address = node.stdout.readline().decode().strip()
        assert address.startswith("127.0.0.1:"), f"node {name} did not start"
        return address
