"""Runs RapidOCR, a classic engine whose models are inside its wheel."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import distribution
from io import BytesIO
from pathlib import Path
from threading import Lock
from typing import ClassVar

from ocrlab._util.cache import stamp_files
from ocrlab.backends.base import Failure, LiveModel, Loaded, Question, Reply, RequestSettings
from ocrlab.records import Identity

# By default detection enlarges the shorter side to 736 px, which costs several times as much.
_DETECTION_MIN_SIDE = 32
_UNNAMED_VERSION = "3.10.0"  # stored answers of this version have keys that name none
_ENGINE = {
    "Global.log_level": "critical",
    # A thread for every core spends half of the time waiting.
    "EngineConfig.onnxruntime.intra_op_num_threads": max(1, (os.cpu_count() or 1) // 2),
}


class RapidOCRModel(LiveModel):
    tried_in_preflight: ClassVar[bool] = False  # it starts slowly, and needs no setting up

    @property
    def on_each_node(self) -> bool:
        return True

    def identify(self) -> Identity:
        library = distribution("rapidocr")
        # Other programs download models into the same folder.
        models = [Path(str(file.locate())) for file in library.files or () if file.suffix == ".onnx"]
        version = None if library.version == _UNNAMED_VERSION else library.version
        return Identity(stamp_files(sorted(models)), version)

    def settings(self, question: Question, identity: Identity) -> RequestSettings:
        return {"layout": question.layout, "detection_min_side": _DETECTION_MIN_SIDE}

    @contextmanager
    def load(self, settings: RequestSettings, identity: Identity, timeout: float) -> Iterator[Loaded]:
        from PIL import Image
        from rapidocr import RapidOCR

        engine = RapidOCR(params=_ENGINE | {"Det.limit_side_len": settings["detection_min_side"]})
        engine_in_use = Lock()
        # Detection often misses a tight crop, so a line goes straight to recognition.
        find_lines = settings["layout"] == "page"

        def read(image: bytes) -> Reply:
            pixels = Image.open(BytesIO(image)).convert("RGB")
            with engine_in_use:
                try:
                    found = engine(pixels, use_det=find_lines, use_cls=find_lines, use_rec=True)
                except Exception as error:  # its errors share no base class; a very thin image raises one
                    raise Failure(f"RapidOCR raised {error!r}") from error
            return Reply("\n".join(getattr(found, "txts", None) or ()), truncated=False)

        try:
            yield Loaded(read, read)
        finally:
            with engine_in_use:  # the process must not end while a thread is inside onnxruntime
                pass
