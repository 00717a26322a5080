"""CDM with the machine's real TeX."""

import os
import random
from statistics import fmean

import pytest
from support.needs import needs, needs_shared
from support.page_cases import reference

from ocrlab.errors import UserError
from ocrlab.scoring.pages.cdm import score_formulas, tex, tex_version
from ocrlab.scoring.pages.cdm.typeset import _PREAMBLE, typeset
from ocrlab.scoring.pages.cdm.vocabulary import COMMANDS

pytestmark = [pytest.mark.service, needs(tex_version(), "TeX Live with the packages in docs/omnidocbench.md")]

PLAIN = r"\frac{a}{b}+\sqrt{x_1}=\alpha"


@needs_shared
@pytest.mark.parametrize(
    ("folder", "mean_gap", "unequal_scores", "unlike_drawings"),
    [("omnidocbench", 0.001, 2, 0), ("omnidocbench-2", 0.007, 5, 2)],  # see docs/page-scoring.md
)
def test_scores_and_boxes_agree_with_the_official_evaluator(
    folder, mean_gap, unequal_scores, unlike_drawings
):
    rows = reference("elements/cdm.jsonl", folder)
    ours, official = score_formulas([(row["gt"], row["pred"]) for row in rows]), [row["cdm"] for row in rows]
    assert fmean(ours) == pytest.approx(fmean(official), abs=mean_gap)
    assert sum(a != b for a, b in zip(ours, official, strict=True)) <= unequal_scores

    renders = {row[f"{side}_cdm"]: row[f"{side}_render"] for row in rows for side in ("gt", "pred")}
    unlike = [
        text
        for text, drawing in typeset(renders).items()
        if list(drawing.tokens) != renders[text]["tokens"]
        or list(drawing.boxes) != [pytest.approx(box, abs=3) for box in renders[text]["boxes"]]
    ]
    assert len(unlike) <= unlike_drawings, unlike


def test_what_counts_is_what_is_drawn():
    pairs = [
        (r"$$a\le b$$", r"\[a \leq b\]"),
        ("面积=ab", r"\text{面积}=a b"),
        ("a+b", "a-b"),
        (r"\upalpha x", "x"),
        ("a+b", r"\frac{a}{b"),
        ("a+b", ""),
    ]
    assert score_formulas(pairs) == [1, 1, 0.667, 0.667, 0, 0]


@pytest.mark.parametrize(
    ("word", "other"),
    [
        *(("體積", "總額"), ("たて", "よこ"), ("ー・", "ヴゞ"), ("ㄅㄆ", "ㄇㄈ")),
        *(("넓이", "부피"), ("𠮷𩸽", "𡘙𪚥"), ("㐀々", "㐁〇")),
    ],
)
@pytest.mark.parametrize("form", [r"\text{@}", "@", r"\mathrm{@}"])
def test_characters_that_the_official_font_lacks_count_as_any_other(word, other, form):
    right, wrong = form.replace("@", word), form.replace("@", other)
    fraction = rf"x=\frac{{{right}}}{{面}}"
    scores = score_formulas([(right, right), (f"{right}=n", f"{wrong}=n"), (fraction, r"x=\frac{}{面}")])
    assert scores == [1, 0.5, 0.8]


def test_an_accent_that_ends_a_cut_off_formula_is_drawn():
    assert score_formulas([(r"p\neq q", r"p\bar")]) == [0.4]  # the official score


def test_an_equation_number_goes_to_the_margin():
    numbered, plain = typeset([r"a=b \eqno(1)", "a=b (1)"]).values()
    assert numbered.tokens == plain.tokens
    assert numbered.size[0] > 3 * plain.size[0]


def test_a_wide_formula_gets_larger_paper():
    text = "+".join("x" * 100)
    assert len(typeset([text])[text].tokens) == 199


def test_no_formula_changes_the_drawing_of_another():
    generator = random.Random(6)
    pieces = [
        *"{}{}^_&$#x1 ",
        r"\\",
        r"\left(",
        r"\right)",
        r"\begin{array}{l}",
        r"\end{array}",
        r"\[",
        r"\]",
    ]
    pieces = pieces * 20 + [f"\\{name} " for name in sorted(COMMANDS)]
    faulty = ["".join(generator.choices(pieces, k=8)) for _ in range(20)]
    faulty += [
        r"\gdef\alpha{}x",
        r"\global\let\sqrt\relax x{",
        r"x\end{document}",
        r"\root n \of x",
        "#" * 200,
    ]
    witnesses = [PLAIN + " " * number for number in range(len(faulty))]
    forwards = typeset(text for pair in zip(faulty, witnesses, strict=True) for text in pair)
    alone = typeset([PLAIN])[PLAIN]
    assert len(alone.tokens) == 9
    assert all(forwards[text] == alone for text in witnesses)
    assert typeset(reversed(faulty)) == {text: forwards[text] for text in faulty}


def test_a_formula_reads_no_file(tmp_path):
    (tmp_path / "secret.tex").write_text("abcdefghijklmnopqrstuvwxyz")
    # The lone \left keeps the stretch in one token, whose box would span the file's text.
    reading, missing = (rf"x\input{{{tmp_path}/{name}}}\left" for name in ("secret", "tecres"))
    drawn = typeset([reading, missing])
    assert drawn[reading].tokens
    assert drawn[reading].size == pytest.approx(drawn[missing].size, abs=5)


def test_tex_itself_is_confined_to_its_folder(tmp_path):
    (tmp_path / "secret.tex").write_text("private")
    (folder := tmp_path / "run").mkdir()
    (folder / "job.tex").write_text(
        rf"\immediate\write18{{touch ran}}\openin1={tmp_path}/secret \message{{\ifeof1 closed\else open\fi!}}"
        rf"\immediate\openout1={tmp_path}/written \stop"
    )
    assert "closed!" in tex.run_latex(folder, "job").transcript
    assert not (folder / "ran").exists()
    assert not (tmp_path / "written.tex").exists()


def test_a_formula_that_never_ends_costs_only_its_own_score(monkeypatch):
    monkeypatch.setattr(tex, "CPU_SECONDS", 1)
    endless = r"\phantom{" * 40 + "x" + "}" * 40 + "y"
    assert score_formulas([("a", "a"), ("y", endless), ("b", "b")]) == [1, 0, 1]


def test_a_loop_too_long_for_tex_costs_only_its_own_score():
    assert score_formulas([("a", "a"), ("x", r"\alpha_{1} + " * 6000), ("b", "b")]) == [1, 0, 1]


def test_a_missing_package_is_an_error_not_a_zero(monkeypatch):
    broken = _PREAMBLE.replace("upgreek", "no-such-package")
    monkeypatch.setattr("ocrlab.scoring.pages.cdm.typeset._PREAMBLE", broken)
    with pytest.raises(UserError, match="no-such-package"):
        score_formulas([("x", "x")])


@pytest.mark.parametrize("script", ["exit 0", "exit 1", "kill -9 $$"])
def test_a_latex_that_does_nothing_is_an_error_not_a_zero(monkeypatch, tmp_path, script):
    (tmp_path / "latex").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "latex").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    with pytest.raises(UserError, match="TeX cannot typeset"):
        score_formulas([("x", "x")])
