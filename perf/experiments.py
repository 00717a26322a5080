"""Times the ranking of 30 experiments, each with its own scores in DVC's cache."""

from argparse import Namespace
from contextlib import chdir, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from random import Random

import inputs
from bench import bench
from measure import heading, timed
from support.study import commit_scores

from ocrlab._util.files import read_table, write_table
from ocrlab.pipeline.dvc_repo import experiment_ref
from ocrlab.tasks import get_task
from ocrlab.tasks.grading import summarise
from ocrlab.workspace import scores_file

_EXPERIMENTS = 30


def experiments(folder: Path, given: Namespace) -> None:
    heading(f"{_EXPERIMENTS} experiments on 3,706 crops")
    root, random = folder / "workspace", Random(given.seed)
    with (
        bench(root, {"crops": inputs.crops(folder / "crops", 3706, given.seed)}) as workspace,
        chdir(root),
        redirect_stdout(StringIO()),
        redirect_stderr(StringIO()),
    ):
        workspace.run_stages()
        head = commit_scores(workspace)
        rows, about = read_table(file := scores_file("crops", "m0"))
        # Thirty real runs would take minutes, so each gets the first one's rows with some answers spoiled.
        for number in range(_EXPERIMENTS):
            workspace.set({"benchmarks.crops.options.seed": number})
            about["manifest"]["conditions"]["options.seed"] = number
            own = [row | {"em": 0.0, "prediction": ""} if random.random() < 0.05 else row for row in rows]
            write_table(file, own, about | {"summary": summarise(get_task("text"), own)})
            workspace.git("update-ref", experiment_ref(head, f"seed-{number}"), commit_scores(workspace))
        workspace.git("reset", "--hard", head)
    timed("`ocrlab leaderboard --experiments`", "ocrlab", "leaderboard", "--experiments", cwd=root)
