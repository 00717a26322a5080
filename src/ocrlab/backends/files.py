"""Answers made elsewhere, in any format that `ocrlab score` takes."""

from collections.abc import Sequence
from pathlib import Path

from ocrlab import workspace
from ocrlab._util.cache import stamp_files
from ocrlab._util.files import files_under
from ocrlab._util.hashing import hash_json
from ocrlab.backends.base import Outage, Question, RecordedModel, Reply, RequestSettings
from ocrlab.data.formats.base import LabelFormat
from ocrlab.records import Identity, Sample


class FilesModel(RecordedModel):
    path: str
    encoding: str | None = None

    def inputs(self) -> list[Path]:
        return [workspace.locate(self.path)]

    def identify(self) -> Identity:
        path = workspace.locate(self.path)
        if not path.exists():
            raise Outage(f"there is nothing at {self.path}")
        files = files_under(path)
        names = [file.relative_to(path).as_posix() for file in files]
        return Identity(hash_json([names, stamp_files(files), self.encoding]), verified=False)

    def settings(self, question: Question, identity: Identity) -> RequestSettings:
        return {}

    def look_up(self, samples: Sequence[Sample], label_format: LabelFormat) -> list[Reply]:
        # Every stage imports the backends, and only this needs the file readers.
        from ocrlab.data.predictions import read_predictions

        matched = read_predictions(workspace.locate(self.path), samples, self.encoding, label_format)
        return [Reply(flags=["missing"]) if text is None else Reply(text) for text in matched.answers]
