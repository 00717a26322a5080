"""What the signature beside a score covers."""

from ocrlab.pipeline.results import load_result
from ocrlab.stages import score
from ocrlab.tasks import ScoreSettings


def test_another_tex_gives_another_signature(workspace, monkeypatch):
    def scored_with(tex):
        monkeypatch.setattr(ScoreSettings, "environment", lambda settings: tex)
        score.run("words")
        return load_result("words", "vlm").manifest

    workspace.run_stages(until="postprocess")
    without, older, newer = map(scored_with, ["", "TeX Live 2022", "TeX Live 2025"])
    assert "scored_with" not in without.conditions
    assert newer.conditions["scored_with"] == "TeX Live 2025"
    assert len({manifest.signature for manifest in (without, older, newer)}) == 3
