"""Invented people for test documents, in pairs whose names differ in one character."""

from collections.abc import Iterator
from random import Random

# Each pair of characters looks alike, sounds alike, or is a usual alternative in names.
_SURNAMES = {
    "common": "陳林黃張李王吳劉蔡楊許鄭謝郭洪趙周徐孫朱胡何高",
    "rare": "闕酈逯郗芮邴婁璩禚佘隗藺茆甯亓仉冼蒯郜佟",
}
_MIDDLES = {"common": "建志淑美雅俊家文怡明秀國宗佳冠玉", "rare": "珩翀昶婧堃燊愷旻璟劭翊芃垚祎琮頡"}
_TWINS = {
    "common": "國華 芬華 敏慧 玲鈴 峰鋒 偉緯 晴清 宇雨 傑潔 婷庭 明銘 芬芳 宏弘 豪浩 君軍 娟涓 文雯 英瑛",
    "rare": "旻旼 昶旭 珺琚 嫚熳 燁曄 璿濬 翾儇 昱煜 玥鈅 琀晗 灝顥 姞佶 芃芄 嶸榮 犇賁 彧戫 澂徵 翯皜",
}
FREQUENCIES = tuple(_SURNAMES)


def confusable_people(frequency: str, rng: Random) -> Iterator[str]:
    """Names in Traditional characters, without end. Each is followed by its twin."""
    twins = _TWINS[frequency].split()
    while True:
        stem = rng.choice(_SURNAMES[frequency]) + (
            rng.choice(_MIDDLES[frequency]) if rng.random() < 0.85 else ""
        )
        yield from (stem + ending for ending in rng.sample(rng.choice(twins), 2))
