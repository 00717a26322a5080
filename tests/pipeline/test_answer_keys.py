"""What asks the model again, and what does not."""

import pytest
from support.workspace import WORDS


@pytest.fixture
def asked_again(workspace, server):
    workspace.set({"run.models": ["vlm", "other"]})
    workspace.run_stages(until="infer")
    assert len(server.take()) == 2 * len(WORDS)

    def models_asked():
        workspace.run_stages(until="infer")
        return [body["model"] for body in server.take()]

    return models_asked


def test_new_weights_ask_that_model_again_and_the_old_answers_stay(asked_again, server):
    old, server.digests["vlm:latest"] = server.digests["vlm:latest"], "c" * 64
    assert asked_again() == ["vlm"] * len(WORDS)
    server.digests["vlm:latest"] = old
    assert asked_again() == []


def test_a_new_server_version_asks_all_its_models_again(asked_again, server):
    server.version = "0.30.0"
    assert len(asked_again()) == 2 * len(WORDS)


@pytest.mark.parametrize("change", [{"ollama.endpoint": "chat"}, {"benchmarks.words.prompt": "Read."}])
def test_another_request_asks_again(asked_again, workspace, change):
    workspace.set(change)
    assert len(asked_again()) == 2 * len(WORDS)


def test_the_same_number_spelt_otherwise_asks_nothing(asked_again, workspace):
    workspace.set({"ollama.repeat_penalty": 1, "ollama.temperature": 0.0})
    assert asked_again() == []


def test_an_edited_image_alone_is_asked_for(asked_again, workspace):
    fresh = workspace.add_images("fresh", ["新"]).with_name("0.png")
    fresh.replace("data/words/0.png")
    assert asked_again() == ["vlm", "other"]


def test_a_larger_limit_asks_only_for_the_rest(workspace, server):
    for limit, new in ((2, 2), (5, 3), (None, 1)):
        workspace.set({"run.limit": limit})
        workspace.run_stages(until="infer")
        assert len(server.take()) == new
