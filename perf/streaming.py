"""Measures what a streamed reply costs the client, and how many tokens `cut_loops` saves."""

import json
import os
import time
from argparse import Namespace
from pathlib import Path
from random import Random

from support.jobs import OLLAMA, make_job, openai
from support.server import ScriptedServer

_TOKEN_LIMIT, _LOOPING_SHARE = 16384, 0.3


def streaming(folder: Path, given: Namespace) -> None:
    """The server has threads of its own, so this thread's CPU time is the client's."""
    print("\n| client's CPU ms for a reply | whole | streamed |\n|---|--:|--:|")
    with ScriptedServer() as server:
        os.environ["OLLAMA_HOST"] = server.url
        for api, entry in (("Ollama", OLLAMA), ("/v1", openai(server))):
            for tokens, count in ((8, 1000), (1000, 30)):
                server.answer = lambda label, body, tokens=tokens: "word" * tokens
                costs = []
                for server.streams in (False, True):
                    start = time.thread_time()
                    _read(server, entry, count)
                    costs.append(f"{(time.thread_time() - start) / count * 1000:.2f}")
                print(f"| {api}, {tokens:,} tokens | {' | '.join(costs)} |")


def loops(folder: Path, given: Namespace) -> None:
    """Real answers, of which a share run into one of the reference loops and go on to the token limit."""
    random = Random(given.seed)
    files = sorted((given.reference / "predictions").glob("model_*.json"))
    pages = random.sample([text for file in files for text in json.loads(file.read_bytes()).values()], 60)
    units = [loop["unit"] for loop in json.loads((given.reference / "long_loops.json").read_bytes())]
    with ScriptedServer() as server:
        os.environ["OLLAMA_HOST"] = server.url
        for place in range(round(len(pages) * _LOOPING_SHARE)):
            start = pages[place][: random.randrange(len(pages[place]) + 1)]
            pages[place] = (start + random.choice(units) * _TOKEN_LIMIT)[: _TOKEN_LIMIT * server.token_length]
        server.answer = lambda label, body: pages[int(label)]
        whole, cut = (_read(server, OLLAMA, len(pages), cut_loops=on) for on in (False, True))
    print(f"\nWith {_LOOPING_SHARE:.0%} of pages looping, cut_loops takes {cut / whole:.1%} of the tokens.")
    print("The target is a third or less.")


def _read(server: ScriptedServer, entry: dict, count: int, cut_loops: bool = False) -> int:
    """Returns how many characters came. The server's tokens all have the same length."""
    job = make_job(server, count, entry, question={"cut_loops": cut_loops})
    with job.model.load(job.request.settings, job.request.identity, 600) as loaded:
        return sum(len(loaded.read(f"words {number}".encode()).text) for number in range(count))
