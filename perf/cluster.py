"""Throughput of a Ray cluster on loopback, with one node and then with two."""

import json
import os
from argparse import Namespace
from contextlib import ExitStack, chdir
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import inputs
from bench import bench, elapsed, slowed
from measure import heading, timed
from support.server import ScriptedServer
from support.workspace import Workspace

_CROPS, _SECONDS = 120, 0.5


def ray_nodes(folder: Path, given: Namespace) -> None:
    if not find_spec("ray"):
        print("\nThe cluster is not timed: install ocrlab[ray].")
        return
    from support.cluster import LoopbackCluster

    heading(f"A Ray cluster whose nodes' servers take one request at a time, for {_SECONDS} s")
    crops = inputs.crops(folder / "crops", _CROPS, given.seed)
    rates, answers, spans = [], [], []
    with bench(folder / "workspace", {"crops": crops}) as workspace, ExitStack() as stack:
        with chdir(workspace.root):
            workspace.run_stages(until="smoke")
        cluster = stack.enter_context(LoopbackCluster())
        for count in (1, 2):
            cluster.add(f"node{count}", stack.enter_context(_slow_server(workspace, spans)))
            spans.clear()
            with patch.dict(os.environ, cluster.environment, OCRLAB_STORE=f"{count}.sqlite"):
                stage = ("ocrlab", "stage", "infer", "crops", "m0")
                timed(f"the driver's `infer`, {_CROPS} crops, nodes: {count}", *stage, cwd=workspace.root)
            rates.append(len(spans) / elapsed(spans))
            rows = (workspace.root / "data/raw/crops/m0.jsonl").read_bytes().splitlines()[1:]
            answers.append([json.loads(row)["text"] for row in rows])
    assert answers[0] == answers[1]
    print(
        f"\nFrom the first request to the last, one node gave {rates[0]:.2f} answers a second "
        f"and two gave {rates[1]:.2f}: {rates[1] / rates[0]:.2f} times as many."
    )


def _slow_server(workspace: Workspace, spans: list[tuple[float, float]]) -> ScriptedServer:
    server = ScriptedServer()
    server.labels, server.digests = workspace.server.labels, workspace.server.digests
    server.answer = slowed(1, _SECONDS, spans)
    return server
