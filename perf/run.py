"""Times every feature through DVC, the command line and the library, and prints Markdown tables."""

import os
import sys
from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

REPO = Path(__file__).resolve().parents[1]
# Each case's function, and the module that holds it.
CASES = {
    "demo": "cases",
    "harnesses": "harnesses",
    "slots": "cases",
    "ray_nodes": "cluster",
    "crops": "cases",
    "documents": "cases",
    "pdf": "cases",
    "pages": "cases",
    "features": "features",
    "formats": "formats",
    "study": "cases",
    "report": "report",
    "experiments": "experiments",
    "official": "cases",
    "olmocr": "cases",
    "library": "cases",
    "stopping": "stopping",
    "streaming": "streaming",
    "loops": "streaming",
}
_SCALED = ("crops", "documents", "pages", "features", "library")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}; default: all")
    parser.add_argument(
        "--scale", type=int, default=1, help=f"times the usual size, for {', '.join(_SCALED)}"
    )
    parser.add_argument("--seed", type=int, default=0, help="another seed gives other labels and answers")
    parser.add_argument("--evalscope", type=os.path.abspath, help="the python of a venv that has evalscope")
    parser.add_argument(
        "--reference",
        type=lambda path: Path(path).resolve(),
        default=REPO.parent / "shared/data/omnidocbench",
        help="the OmniDocBench reference cases, with those of olmOCR-Bench beside them",
    )
    given = parser.parse_args()
    if unknown := set(given.cases) - set(CASES):
        parser.error(f"unknown case: {', '.join(unknown)}")

    _isolate()
    sys.path.append(str(REPO / "tests"))
    for name in given.cases or (CASES if given.scale == 1 else _SCALED):
        with TemporaryDirectory() as folder:
            getattr(import_module(CASES[name]), name)(Path(folder), given)


def _isolate() -> None:
    for name in ("OCRLAB_STORE", "PYTHONDONTWRITEBYTECODE"):
        os.environ.pop(name, None)
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ |= {"HF_HUB_OFFLINE": "1", "DVC_NO_ANALYTICS": "1"}
    for role in ("AUTHOR", "COMMITTER"):
        os.environ |= {f"GIT_{role}_NAME": "perf", f"GIT_{role}_EMAIL": "perf@example.invalid"}


if __name__ == "__main__":
    main()
