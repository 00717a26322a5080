from hashlib import md5
from pathlib import Path

from ocrlab._util.cache import digest_of, stamp_files
from ocrlab._util.hashing import hash_file


def test_a_files_digest_follows_its_edits_in_one_entry():
    file = Path("a")
    for text in ("a", "bb", "ccc"):
        file.write_text(text)
        assert digest_of(file, "md5") == digest_of(file, "md5") == md5(text.encode()).hexdigest()
    assert len(list(Path(".store/cache").glob("*/*"))) == 1


def test_a_cache_that_cannot_be_written_is_done_without():
    (file := Path("a")).write_text("a")
    Path(".store").write_text("")  # no folder can be made in it, whoever runs this
    assert digest_of(file, "sha256") == hash_file(file) and stamp_files([file])
