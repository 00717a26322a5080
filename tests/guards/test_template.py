from pathlib import Path

import pytest

from ocrlab.errors import UserError
from ocrlab.tasks.template import read_template


def kind_read_from(given):
    Path("template.yaml").write_text(f"buyer: {{after: 買受人, kind: '{given}'}}", "utf-8")
    return read_template(Path("template.yaml"))[0]["buyer"].kind


def test_kinds_are_read_as_in_labels():
    assert {kind_read_from(kind) for kind in ("Person", "PERSON ", "ｐｅｒｓｏｎ")} == {"person"}
    assert [kind_read_from(kind) for kind in ("Amount", "period", "company_name")] == [
        "amount",
        "period",
        "company_name",
    ]


@pytest.mark.parametrize("kind", ["persn", "preson", "persons", "personne", "people", "Name", "姓名", ""])
def test_a_slip_for_person_is_refused(kind):
    with pytest.raises(UserError, match=r"template\.yaml: field buyer: unknown kind .*person"):
        kind_read_from(kind)
