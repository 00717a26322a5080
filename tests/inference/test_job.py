"""Requests and jobs."""

import sys

from support.commands import run

from ocrlab.inference.job import Request
from ocrlab.records import Identity


def test_an_answers_key_is_that_of_the_first_release():
    request = Request("ollama", Identity("a" * 64, "0.24.0"), {"prompt": "讀", "options": {"seed": 1}})
    assert request.key("b" * 64) == "1c1bef50f8ec96b5aa6020a2b38dbd44813037d5075417823ddc0277cfcc7b76"


def test_planning_a_request_loads_no_table_or_image_library():
    """`probe` does it before every run."""
    listing = "import sys, ocrlab.stages.probe; print({'pyarrow', 'PIL', 'ray'} & set(sys.modules))"
    assert run(sys.executable, "-c", listing).stdout.strip() == "set()"
