"""`ocrlab retry`: failed answers become earlier attempts, so their samples are asked for again."""

import sys
from collections import defaultdict

from ocrlab import workspace
from ocrlab.inference.export import RETRIED, UNEXPORTED, exports, import_exports, read_export, retry_round
from ocrlab.inference.job import Job
from ocrlab.inference.runner import complete
from ocrlab.inference.store import Answer, Store


def complete_unexported(job: Job, store: Store) -> list[Answer]:
    """For a job with no export, in which its failures would show and `reopen_failures` would find them."""
    answers = complete(job, store)
    if keys := store.failed(job.keys):
        noted = {"workspace": workspace.identity(), "title": job.title, "keys": keys}
        store.set_record("failures", job.signature, noted)
        print(
            f"{job.title}: {len(keys):,} failed, and count as empty. `ocrlab retry` has them asked again.",
            file=sys.stderr,
        )
    return answers


def reopen_failures(store: Store) -> dict[str, int]:
    """Of this workspace. Gives each run's count, by its title."""
    import_exports(store)
    failed: dict[str, set[str]] = defaultdict(set)
    rounds = set()
    for path in exports():
        manifest, rows = read_export(path)
        if keys := {row["key"] for row in rows if row["error"] is not None}:
            failed[f"{manifest.model} on {manifest.benchmark}"] = keys
            assert manifest.store
            rounds.add(manifest.store.request)
    for noted in store.records("failures").values():
        if noted["workspace"] == workspace.identity() and (keys := set(store.failed(noted["keys"]))):
            failed[noted["title"]] |= keys
            rounds.add(UNEXPORTED)
    with store.transaction():
        for keys in failed.values():
            store.withdraw(store.failed(keys), RETRIED)
        for name in rounds:
            store.set_record("retries", name, retry_round(store, name) + 1)
    return {title: len(keys) for title, keys in failed.items()}
