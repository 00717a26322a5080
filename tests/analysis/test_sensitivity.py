from analysis.made import call, call_json


def test_sensitivity_shows_a_ranking_that_depends_on_cleaning(workspace, server):
    server.answer = lambda label, body: f"文字：{label}" if body["model"] == "vlm" else label[:3]
    workspace.set({"run.models": ["vlm", "other"]})
    workspace.run_stages(until="score")
    server.take()
    table = call_json("sensitivity")["words"]
    values = {(one["postprocess"], one["scorer"]): one["values"] for one in table["settings"]}
    assert values["none", "strict"] == {"other": 0.5, "vlm": 0}
    assert values["aligned", "strict"] == {"other": 0.5, "vlm": 1}
    assert not table["ranking_holds"] and "vlm passes other" in call("sensitivity").stdout
    assert server.take() == []
