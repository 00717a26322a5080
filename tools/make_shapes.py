"""Rewrites ocrlab's table of character shapes from Unihan.

python tools/make_shapes.py /usr/share/unicode    # from Debian's unicode-data
"""

import bz2
import sys
from collections import defaultdict
from pathlib import Path

from ocrlab.scoring.explain import TABLE


def main(folder: Path) -> None:
    characters: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for part in ("DictionaryLikeData", "IRGSources"):
        with bz2.open(folder / f"Unihan_{part}.txt.bz2", "rt", encoding="utf-8") as file:
            for code, key, value in (line.rstrip().split("\t") for line in file if line.startswith("U+")):
                characters[chr(int(code[2:], 16))][key] = value.split()
    with TABLE.open("w", encoding="utf-8", newline="\n") as table:
        # The commonest first, since the table is searched from its start.
        for character, facts in sorted(characters.items(), key=lambda item: item[1].get("kFrequency", ["9"])):
            if "kCangjie" in facts:
                corners = " ".join(code[:4] for code in facts.get("kFourCornerCode", []))
                series = " ".join(number.rstrip("*") for number in facts.get("kPhonetic", []))
                print(
                    character,
                    facts["kTotalStrokes"][0],
                    facts["kCangjie"][0],
                    corners,
                    series,
                    sep="\t",
                    file=table,
                )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
