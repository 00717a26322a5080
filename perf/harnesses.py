"""ocrlab beside evalscope, on one scripted server."""

from argparse import Namespace
from pathlib import Path

import inputs
from bench import bench
from measure import Cost, heading, timed

from ocrlab.files import write_jsonl


def harnesses(folder: Path, given: Namespace) -> None:
    heading("Beside evalscope, on one server's `/v1`")
    sizes = (1000, 4000)
    costs: dict[str, list[Cost]] = {"ocrlab": [], "evalscope": []}
    for count in sizes:
        data = inputs.crops(folder / f"crops{count}", count, given.seed)
        with bench(folder / f"workspace{count}", {"crops": data}) as workspace:
            url = f"{workspace.server.url}/v1"
            workspace.set({"models.m0": {"backend": "openai", "tag": "m0", "base_url": url}})
            costs["ocrlab"].append(timed(f"`dvc repro`, {count:,} crops", "dvc", "repro", cwd=workspace.root))
            if count == sizes[0]:
                answers = data.write_answers(folder / "answers.jsonl", given.seed)
                timed(
                    f"`ocrlab score`, {count:,} answers", "ocrlab", "score", data.labels, answers, cwd=folder
                )
            if given.evalscope:
                script = Path(__file__).with_name("evalscope_run.py")
                command = (given.evalscope, script, _as_chats(data), url, folder / f"evalscope{count}")
                costs["evalscope"].append(timed(f"evalscope, {count:,} crops", *command, cwd=folder))
                if count == sizes[0]:
                    timed(f"evalscope, re-scoring {count:,} answers", *command, "rescore", cwd=folder)
    print()
    for name, both in costs.items():
        if both:
            milliseconds = (both[1].cpu - both[0].cpu) / (sizes[1] - sizes[0]) * 1000
            print(f"Each further sample costs {name} {milliseconds:.2f} ms.")


def _as_chats(data: inputs.DataSet) -> Path:
    def chat(label: dict) -> dict:
        image = {"type": "image_url", "image_url": {"url": str(data.images[label["image"]])}}
        content = [{"type": "text", "text": "Read the text."}, image]
        return {"messages": [{"role": "user", "content": content}], "answer": label["text"]}

    folder = data.labels.parent / "chats"
    write_jsonl(folder / "test.jsonl", map(chat, inputs.read_jsonl(data.labels)))
    return folder
