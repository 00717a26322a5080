"""The wording of generated invoices, contracts and certificates."""

from dataclasses import dataclass
from random import Random
from string import Formatter
from typing import Any

from ocrlab.scoring.explain import converter

# A title, then lines. `{name:kind}` is a field. template.yaml says where the people are.
FORMS = {
    "invoice": (
        "統一發票",
        "賣方：{seller:organisation}",
        "買受人：{buyer:person}",
        "統一編號：{tax_number:id}",
        "金額：{total:amount}元",
        "開票人：{issuer:person}",
    ),
    "contract": (
        "租賃合約",
        "甲方：{party_a:person}",
        "乙方：{party_b:person}",
        "地址：{address:address}",
        "月租金：{rent:amount}元",
        "日期：{date:date}",
    ),
    "certificate": (
        "在職證明",
        "茲證明{holder:person}現任職於",
        "{employer:organisation}",
        "證號：{number:id}",
        "負責人：{signer:person}",
        "{date:date}",
    ),
}
_BRANDS = ("青嵐", "禾順", "遠帆", "石橋", "晨禾", "嶺南", "澄海", "松濤", "朗川", "雲杉")
_TRADES = ("貿易", "印刷", "食品", "營造", "物流", "電機")
_STREETS = ("中山", "民生", "和平", "光復", "建國", "文化", "復興", "長安")


@dataclass(frozen=True)
class Wording:
    lines: list[str]
    fields: list[dict[str, Any]]  # as in a label file, with `start`

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def in_script(text: str, script: str) -> str:
    return str(converter("tw2s").convert(text)) if script == "simplified" else text


def fill(form: str, script: str, people: list[str], rng: Random) -> Wording:
    """The form with these people, in its order, and invented values for the rest."""
    waiting, text, fields = iter(people), "", []
    for words, name, kind, _ in Formatter().parse("\n".join(FORMS[form])):
        text += in_script(words, script)
        if name:
            value = in_script(next(waiting) if kind == "person" else _invent(str(kind), rng), script)
            fields.append({"name": name, "kind": kind, "value": value, "start": len(text)})
            text += value
    return Wording(text.split("\n"), fields)


def _invent(kind: str, rng: Random) -> str:
    return {
        "organisation": f"{rng.choice(_BRANDS)}{rng.choice(_TRADES)}有限公司",
        "id": f"{rng.randrange(10**8):08d}",
        "amount": f"{rng.randint(100, 9999) * 10:,}",
        "date": f"{rng.randint(2019, 2026)}年{rng.randint(1, 12)}月{rng.randint(1, 28)}日",
        "address": f"{rng.choice(_STREETS)}路{rng.randint(1, 399)}號{rng.randint(2, 12)}樓",
    }[kind]
