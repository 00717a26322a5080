"""The pipeline against a real Ollama, with a Qwen2.5-VL of random weights: the text is nonsense."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from string import ascii_lowercase

import httpx
import pytest
from analysis.made import call
from PIL import Image
from support.commands import run
from support.needs import SHARED, needs_program, needs_shared

from ocrlab.backends.base import Question
from ocrlab.backends.ollama import OllamaModel
from ocrlab.backends.options import Options
from ocrlab.errors import UserError
from ocrlab.inference.worker import warm_up_image
from ocrlab.pipeline.results import load_result

pytestmark = [pytest.mark.service, needs_shared, needs_program("ollama")]


@pytest.fixture
def ollama(tmp_path, monkeypatch, workspace):
    with socket.create_server(("127.0.0.1", 0)) as free:
        url = f"http://127.0.0.1:{free.getsockname()[1]}"
    monkeypatch.setenv("OLLAMA_HOST", url)
    own = {"HOME": str(tmp_path), "OLLAMA_MODELS": str(tmp_path / "models"), "OLLAMA_NO_CLOUD": "1"}
    with (tmp_path / "ollama.log").open("w") as log:
        process = subprocess.Popen(["ollama", "serve"], env=os.environ | own, stdout=log, stderr=log)
    try:
        run(sys.executable, SHARED / "tools/make_random_qwen.py", tmp_path / "qwen")
        for _ in range(600):
            with suppress(httpx.TransportError):
                httpx.get(f"{url}/api/version")
                break
            time.sleep(0.1)
        run("ollama", "create", "random-qwen", "-f", "Modelfile", cwd=tmp_path / "qwen")
        yield url
    finally:
        process.terminate()
        process.wait()


def test_the_pipeline_on_the_native_api_and_on_v1(workspace, ollama):
    labels = workspace.add_images("real", ["一", "二", "小"])
    Image.new("RGB", (120, 20), "grey").save(labels.with_name("2.png"))
    workspace.set(
        {
            "models.native": {"backend": "ollama", "tag": "random-qwen", "quantisation": "F16"},
            "models.v1": {"backend": "openai", "tag": "random-qwen", "base_url": f"{ollama}/v1"},
            "run.models": ["native", "v1"],
            "ollama.num_ctx": 4096,
            "benchmarks.words.source.path": str(labels),
            "benchmarks.words.options.num_predict": 6,
        }
    )
    # Its random weights give every image the same nonsense, which only a person can tell from an outage.
    for _ in ("native", "v1"):
        with pytest.raises(UserError, match="approve --failures"):
            workspace.run_stages(until="infer")
        call("approve", "--failures", "--yes")
    workspace.dvc("repro")
    (listed,) = httpx.get(f"{ollama}/api/tags").json()["models"]
    for model in ("native", "v1"):
        result = load_result("words", model)
        assert [(bool(row["raw"]), row["error"], row["truncated"]) for row in result.rows] == [
            (True, None, True)
        ] * 3
        assert result.manifest.conditions["digest"] == listed["digest"]
        assert result.manifest.data.converted_images == 1
        assert result.manifest.engineering.output_tokens == 18
    assert httpx.get(f"{ollama}/api/ps").json()["models"] == []

    unpenalised = [row["raw"] for row in load_result("words", "native").rows]
    workspace.set({"run.models": ["native"], "ollama.repeat_penalty": 1.6})
    with pytest.raises(UserError, match="approve --failures"):
        workspace.run_stages(until="infer")
    call("approve", "--failures", "--yes")
    workspace.run_stages(until="score")
    result = load_result("words", "native")
    assert [row["raw"] for row in result.rows] == unpenalised
    assert "accepts repeat_penalty for this model but does not apply it" in result.manifest.notices[0].text()


def test_cut_loops_stops_a_real_generation(workspace, ollama, tmp_path):
    # Each token that it can predict becomes a run of "ab". They differ, so Ollama's own guard sees no loop.
    tokenizer = json.loads((file := tmp_path / "qwen/tokenizer.json").read_text())
    vocabulary = tokenizer["model"]["vocab"]
    for number, letter in enumerate(ascii_lowercase):
        vocabulary["ab" * (10 + number)] = vocabulary[letter]
        vocabulary[letter] = vocabulary.pop(f"<{300 + number}>")
    file.write_text(json.dumps(tokenizer))
    run("ollama", "create", "looping", "-f", "Modelfile", cwd=file.parent)
    model = OllamaModel(backend="ollama", tag="looping")
    options = Options(num_predict=30_000, num_ctx=32768, temperature=100, top_k=5, seed=1, num_thread=1)
    identity = model.identify()
    settings = model.settings(Question("line", "Read.", options, cut_loops=True), identity)
    with model.load(settings, identity, 120) as loaded:
        reply = loaded.read(warm_up_image())
        assert reply.flags == ["loop_cut"] and 2400 <= len(reply.text) < 3000
        # Ollama has one slot, so this would wait for 30,000 tokens if the first request went on.
        assert loaded.read_briefly(warm_up_image()).text
