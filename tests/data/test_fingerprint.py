from hashlib import sha256

from support.needs import REPO, SHARED, needs_shared

from ocrlab.data.selection import fingerprint
from ocrlab.params import read_yaml
from ocrlab.records import Sample


@needs_shared
def test_tc_str_manifest_gives_the_pinned_fingerprint():
    lines = (SHARED / "data/tc-str/test-manifest.tsv").read_text(encoding="utf-8").splitlines()
    rows = [line.split("\t") for line in lines]
    samples = [Sample(f"images/{name}", label) for _, name, _, label in rows]
    pinned = read_yaml(REPO / "params.yaml")["benchmarks"]["tc_str"]["fingerprint"]
    assert fingerprint(samples, {f"images/{name}": image for _, name, image, _ in rows}) == pinned


def test_fingerprint_is_the_hash_of_the_manifest_lines():
    found = fingerprint([Sample("x/a.jpg", "甲"), Sample("b.jpg", "乙")], {"x/a.jpg": "11", "b.jpg": "22"})
    assert found == sha256("0\ta.jpg\t11\t甲\n1\tb.jpg\t22\t乙".encode()).hexdigest()
