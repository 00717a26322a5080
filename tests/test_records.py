"""The stored forms of records, and the wording of notices."""

import string
import tomllib
from pathlib import Path

import pytest

from ocrlab import notices
from ocrlab.errors import UserError
from ocrlab.records import Conditions, DataFacts, Identity, Manifest, Notice

TABLE = tomllib.loads(Path(notices.__file__).with_suffix(".toml").read_text(encoding="utf-8"))
MANIFEST = Manifest("words", "vlm", Conditions(task="text"), DataFacts("d", "d", 2, 2), Identity("a"))


def blanks(template):
    return {name for _, name, _, _ in string.Formatter().parse(template) if name}


def test_each_notice_has_the_same_blanks_in_every_language():
    for code, wordings in TABLE["notice"].items():
        assert len(wordings) == len(notices.LANGUAGES), code
        assert all(blanks(wording) == blanks(wordings[0]) for wording in wordings), code


def test_a_manifest_survives_being_stored():
    manifest = MANIFEST.with_notices([Notice("failed", {"count": 1200})])
    assert Manifest.from_json(manifest.to_json()) == manifest
    assert manifest.notices[0].text("zh-TW") == "有 1,200 個請求失敗，以答錯計分。"


def test_sentences_of_the_first_release_become_notices():
    stored = MANIFEST.to_json()
    del stored["notices"]
    stored["exceptions"] = [
        "The context was 40,960 tokens, not the 65,536 of num_ctx.",
        "Other models were loaded too: 7b.",
        "Something else.",
    ]
    assert Manifest.from_json(stored).notices == [
        Notice("context", {"given": 40960, "asked": 65536}),
        Notice("other_models", {"names": "7b"}),
        Notice("text", {"text": "Something else."}),
    ]


def test_a_damaged_manifest_names_the_field():
    with pytest.raises(UserError, match=r"\$\.identity\.digest"):
        Manifest.from_json(MANIFEST.to_json() | {"identity": {"digest": 5}})
