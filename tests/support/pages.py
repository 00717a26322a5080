"""Pages for the evaluator's tests."""

from support.needs import REPO

from ocrlab.evaluator.records import AnsweredPage

DEMO_LABELS = REPO / "data/demo/pages/labels.json"


def page_record(image, text="Some words."):
    block = {"category_type": "text_block", "anno_id": 1, "order": 1, "ignore": False, "text": text}
    return {"page_info": {"image_path": image, "page_attribute": {}}, "layout_dets": [block]}


def answered(*answers):
    return [AnsweredPage(page_record(f"page{number}.png"), answer) for number, answer in enumerate(answers)]


def use_demo_pages(workspace, **keys):
    """Makes the demo pages, answered rightly from files, the workspace's only run."""
    from ocrlab.tasks import read_task_labels

    (folder := workspace.root / "answers").mkdir()
    for sample in read_task_labels(DEMO_LABELS)[1]:
        (folder / sample.id).with_suffix(".md").write_text(sample.text, encoding="utf-8")
    changes = {f"benchmarks.demo_pages.{key}": value for key, value in keys.items()}
    workspace.set(changes | {"models.vendor": {"backend": "files", "path": "answers"}})
    workspace.set({"run.benchmarks": ["demo_pages"], "run.models": ["vendor"]})
    return folder
