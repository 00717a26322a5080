import sys
import unicodedata
from random import Random

import pytest

from ocrlab.scoring.unicode_forms import _LONG_RUN, normal_form

MARKS = "\u0301\u0316\u0323\u0344\u0345\u0f71\u0f73\u0f75\u3099\uff9e\u0cc6\u0cc2\u0338≠、"


@pytest.mark.parametrize("form", ["NFC", "NFKC"])
def test_it_gives_what_python_does(form):
    random = Random(0)
    for _ in range(200):
        runs = ("".join(random.choices(MARKS, k=random.randrange(90))) for _ in range(3))
        text = "".join(random.choice("aệかｶ=\u1100 ") + run for run in runs)
        assert normal_form(form, text) == unicodedata.normalize(form, text)


def test_a_run_of_any_mark_is_sorted_first():
    characters = map(chr, range(sys.maxunicode + 1))
    marks = [it for it in characters if unicodedata.combining(unicodedata.normalize("NFKD", it)[0])]
    assert _LONG_RUN.fullmatch("".join(marks))
