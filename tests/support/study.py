"""A scripted study of 80 crops, and a quick way to record a run as DVC would."""

import hashlib
import json
from pathlib import Path

from support.workspace import WORDS

FAULTS = {"refuser": ("gave_up", 14), "looper": ("looped", 20), "wrapper": ("wrapped", 30)}


def script_study(workspace):
    labels = [f"{WORDS[number % 6]}{number}" for number in range(80)]
    folder = workspace.add_images("study", labels).parent
    lines = []
    for number, label in enumerate(labels):
        image = (folder / f"{number}.png").rename(folder / f"crop-{number}.png").name
        lines.append(
            json.dumps({"image": image, "text": label, "shape": "wide" if number < 60 else "vertical"})
        )
    (folder / "labels.jsonl").write_text("\n".join(lines))

    def answer(label, body):
        number, model = labels.index(label) if label in labels else 0, body["model"].split(":")[0]
        if model == "refuser" and 20 <= number < 34:
            return "抱歉，我無法辨識這張圖片。"
        if model == "looper" and number >= 60:
            return label * 12
        if model == "wrapper" and number < 30 and "只要文字" not in body["prompt"]:
            return f"圖中的文字是「{label}」"
        return label.replace("肉", "內") if model == "steady" and number < 12 else label

    models = [*FAULTS, "steady"]
    workspace.server.answer = answer
    workspace.server.digests = {f"{model}:latest": f"{place:064}" for place, model in enumerate(models)}
    workspace.set(
        {f"models.{model}": {"backend": "ollama", "tag": model} for model in models}
        | {
            "benchmarks.words.source.path": str(folder / "labels.jsonl"),
            "benchmarks.words.thresholds": None,
            "run.models": models,
            "run.approve_above": None,
        }
    )


def record(workspace):
    workspace.run_stages()
    return commit_scores(workspace)


def commit_scores(workspace):
    """Puts the scores in DVC's cache and commits. It returns the commit."""

    def cache(file, suffix=""):
        md5 = hashlib.md5(file.read_bytes()).hexdigest() + suffix
        (folder := Path(".dvc/cache/files/md5", md5[:2])).mkdir(parents=True, exist_ok=True)
        (folder / md5[2:]).write_bytes(file.read_bytes())
        return md5

    stages, listing = {}, Path("data/listing.json")
    for folder in Path("data/scores").iterdir():
        listing.write_text(json.dumps([{"md5": cache(it), "relpath": it.name} for it in folder.iterdir()]))
        stages[f"score@{folder.name}"] = {"outs": [{"path": str(folder), "md5": cache(listing, ".dir")}]}
    Path("dvc.lock").write_text(json.dumps({"schema": "2.0", "stages": stages}))
    workspace.commit()
    return workspace.git("rev-parse", "HEAD").strip()
