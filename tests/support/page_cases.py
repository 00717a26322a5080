"""Pages for the scorer's tests: small ones made here, and the official evaluator's reference cases."""

import json
from functools import cache

from support.needs import SHARED

REFERENCE_SETS = ("omnidocbench", "omnidocbench-2")  # they share no page
_FIELDS = {"table": "html", "equation_isolated": "latex"}


def block(content, category="text_block", **more):
    return {"category_type": category, _FIELDS.get(category, "text"): content, **more}


def page(*blocks, name="page.png", relations=(), **attributes):
    """Blocks are numbered and ordered as given. A string is a paragraph."""
    blocks = [block(given) if isinstance(given, str) else given for given in blocks]
    return {
        "page_info": {"image_path": name, "page_attribute": attributes},
        "layout_dets": [{"anno_id": place, "order": place, **given} for place, given in enumerate(blocks, 1)],
        "extra": {"relation": list(relations)},
    }


def table(*rows):
    cells = ("".join(f"<td>{cell}</td>" for cell in row) for row in rows)
    return f"<table> {''.join(f'<tr>{row}</tr>' for row in cells)}</table>"


@cache
def reference(name, folder=REFERENCE_SETS[0]):
    text = (SHARED / "data" / folder / name).read_text(encoding="utf-8")
    return [json.loads(line) for line in text.split("\n") if line] if name.endswith("l") else json.loads(text)


def reference_pages(case, folder=REFERENCE_SETS[0]):
    """The name, ground truth, answer and official result of each page of a case."""
    truth = next(entry["gt"] for entry in reference("cases.json", folder) if entry["case"] == case)
    answers = reference(f"predictions/{case}.json", folder)
    expected = reference(f"expected/{case}.json", folder)["pages"]
    for record in reference(f"gt/{truth}.json", folder):
        name = record["page_info"]["image_path"]
        yield name, record, answers.get(f"{name[:-4]}.md", ""), expected.get(name, {})
