"""Says where a workspace keeps its files. Relative paths agree with dvc.yaml."""

import os
from collections.abc import Collection
from pathlib import Path

PARAMS = Path("params.yaml")
DVC_YAML = Path("dvc.yaml")
DVC_LOCK = Path("dvc.lock")
PROBE_LOCK = Path("probe.lock")
PROBE = Path("data/probe")
DATASETS = Path("data/datasets")
SAMPLES = Path("data/samples")
SMOKE_OK = Path("data/smoke.ok")
RAW = Path("data/raw")
PREDICTIONS = Path("data/predictions")
SCORES = Path("data/scores")
OFFICIAL = Path("data/official")
GUARDS = Path("data/guards")
REPORT = Path("data/report")
METRICS = Path("metrics")
# The stages replace and delete files in these places.
OUTPUTS = (
    PROBE_LOCK,
    PROBE,
    DATASETS,
    SAMPLES,
    SMOKE_OK,
    RAW,
    PREDICTIONS,
    SCORES,
    OFFICIAL,
    GUARDS,
    REPORT,
    METRICS,
)

SCRATCH = Path(".dvc/tmp/ablate")  # the clone in which `ocrlab ablate` runs its variants
CACHE = Path(".store/cache")
REVIEW_QUEUE = Path("data/review.csv")  # it holds people's names, and git ignores `data`
REPORT_PROBE = PROBE / "report.json"
REPORT_PAGE = REPORT / "index.html"
METRICS_FILES = (METRICS / "metrics.json", METRICS / "plots/custom/leaderboard.json")
PROBED_STAGES = ("fetch", "fingerprint", "postprocess", "score", "evaluate", "guard")


def outputs(benchmarks: Collection[str], models: Collection[str]) -> list[Path]:
    """Lists the files and folders that dvc.yaml declares as outputs for these runs, but for probe.lock."""
    found = [PROBE, SMOKE_OK, REPORT, *METRICS_FILES]
    for name in benchmarks:
        found += [dataset_file(name), samples_file(name), PREDICTIONS / name, SCORES / name]
        found += [official_file(name), guards_file(name), *(raw_file(name, model) for model in models)]
    return found


def root() -> Path:
    """Returns the user's workspace. A queued or `--temp` experiment runs in a copy without ignored files."""
    return Path(os.environ.get("DVC_ROOT") or Path.cwd())


def in_scratch() -> bool:
    """Says whether this process runs a variant for `ocrlab ablate`."""
    return Path.cwd().is_relative_to(root() / SCRATCH)


def identity() -> str:
    """Tells this workspace's records from those of others that share its store."""
    return str(root().resolve())


def template() -> Path:
    """Returns what a new workspace starts from: a folder of the wheel, or an editable install's checkout."""
    package = Path(__file__).parent
    return package / "template" if (package / "template").is_dir() else package.parents[1]


def store_path() -> Path:
    # A relative OCRLAB_STORE must not land in an experiment's copy, which DVC deletes.
    return root() / Path(os.environ.get("OCRLAB_STORE") or ".store/answers.sqlite").expanduser()


def cache_dir(name: str) -> Path:
    """Returns a folder for what can be made again, such as downloads, file hashes and page scores."""
    folder = root() / CACHE / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def locate(path: str) -> Path:
    """Finds a path from params.yaml: in the running copy if it is there, else in the user's workspace."""
    given = Path(path).expanduser()
    return given if given.exists() or root() == Path.cwd() else root() / given


def probe_file(benchmark: str, stage: str) -> Path:
    return PROBE / benchmark / f"{stage}.json"


def plan_file(benchmark: str, model: str) -> Path:
    return PROBE / "plans" / benchmark / f"{model}.json"


def dataset_file(benchmark: str) -> Path:
    return DATASETS / f"{benchmark}.parquet"


def samples_file(benchmark: str) -> Path:
    return SAMPLES / f"{benchmark}.parquet"


def raw_file(benchmark: str, model: str) -> Path:
    return RAW / benchmark / f"{model}.jsonl"


def predictions_file(benchmark: str, model: str) -> Path:
    return PREDICTIONS / benchmark / f"{model}.parquet"


def scores_file(benchmark: str, model: str) -> Path:
    return SCORES / benchmark / f"{model}.parquet"


def official_file(benchmark: str) -> Path:
    return OFFICIAL / f"{benchmark}.json"


def guards_file(benchmark: str) -> Path:
    return GUARDS / f"{benchmark}.json"
