"""What the signature beside a score covers."""

from dataclasses import replace

from ocrlab.pipeline.results import load_result
from ocrlab.stages import score
from ocrlab.tasks import get_task


def test_another_tex_gives_another_signature(workspace, monkeypatch):
    def scored_with(tex):
        task = replace(get_task("text"), environment=lambda settings: tex)
        monkeypatch.setattr(score, "get_task", lambda name: task)
        score.run("words")
        return load_result("words", "vlm").manifest

    workspace.run_stages(until="postprocess")
    without, older, newer = map(scored_with, ["", "TeX Live 2022", "TeX Live 2025"])
    assert "scored_with" not in without.conditions
    assert newer.conditions["scored_with"] == "TeX Live 2025"
    assert len({manifest.signature for manifest in (without, older, newer)}) == 3
