import sys

from support.commands import ocrlab, run

AFTERWARDS = """
import sys, pathlib
from ocrlab._util.files import write_table
write_table(pathlib.Path("t.parquet"), [{"a": "x"}], {})
assert "pandas" not in sys.modules
import pandas, pyarrow
frame = pandas.read_parquet("t.parquet")
print(pyarrow.table(frame).to_pylist(), pyarrow.array(frame["a"].str.upper()).to_pylist())
"""


def test_a_users_step_can_use_pandas_after_it_was_hidden(tmp_path):
    assert run(sys.executable, "-c", AFTERWARDS, cwd=tmp_path).stdout == "[{'a': 'x'}] ['X']\n"


def test_stages_load_no_library_that_they_do_not_use(workspace, monkeypatch):
    workspace.run_stages()
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    unused = {"probe": "rich.style", "evaluate words": "pydantic", "report": "pandas.core"}
    for stage, module in unused.items():
        said = ocrlab("stage", *stage.split(), cwd=workspace.root).stderr
        loaded = {line.split("|")[-1].strip() for line in said.splitlines()}
        assert "click" in loaded and module not in loaded, stage
