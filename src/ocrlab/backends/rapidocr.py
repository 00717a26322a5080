"""RapidOCR: classic OCR whose models are inside its wheel."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import distribution
from io import BytesIO
from pathlib import Path
from threading import Lock
from typing import Any

from ocrlab.backends.base import Identity, Model, Question, Reader, Reply
from ocrlab.data.stamp import stamp_files


class RapidOCRModel(Model):
    def identify(self) -> Identity:
        models = Path(str(distribution("rapidocr").locate_file("rapidocr/models")))
        return Identity(stamp_files(sorted(models.glob("*.onnx"))))

    def settings(self, question: Question) -> dict[str, Any]:
        return {"layout": question.layout}

    @contextmanager
    def open(self, settings: dict[str, Any], timeout: float) -> Iterator[Reader]:
        from PIL import Image
        from rapidocr import RapidOCR

        engine = RapidOCR(params={"Global.log_level": "critical"})
        engine_in_use = Lock()
        # Detection finds nothing in most tight crops, so a line goes straight to recognition.
        find_lines = settings["layout"] == "page"

        def read(image: bytes) -> Reply:
            with engine_in_use:
                found = engine(
                    Image.open(BytesIO(image)).convert("RGB"),
                    use_det=find_lines,
                    use_cls=find_lines,
                    use_rec=True,
                )
            return Reply("\n".join(getattr(found, "txts", None) or ()), truncated=False)

        yield read
