"""Loads a post-processing step that the user wrote, named as `module:function`."""

import importlib
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

from ocrlab._util.hashing import hash_file, hash_json
from ocrlab._util.user_code import module_files
from ocrlab.errors import UserError

OWN_STEP = re.compile(r"(?!\d)\w+(?:\.\w+)*:\w+")

_imported: dict[str, str] = {}  # the stamp that each step's source had when it was imported


def source_stamp(name: str) -> str:
    """Hashes a step's module and the user's other files that it imports, without running them."""
    return hash_json([hash_file(file) for file in _files(name)])[:16]


def forget_if_edited(name: str) -> None:
    """Makes a long-lived process, such as a notebook, run the source that its results will name."""
    stamp = source_stamp(name)
    if _imported.setdefault(name, stamp) == stamp:
        return
    files = {str(file) for file in _files(name)}
    for module_name, module in list(sys.modules.items()):
        if module_name != "__main__" and getattr(module, "__file__", None) in files:
            del sys.modules[module_name]
    _imported[name] = stamp
    _module.cache_clear()


def own_step(name: str) -> Callable[[str], str]:
    module, _, function_name = name.partition(":")
    if not callable(function := getattr(_module(module), function_name, None)):
        raise UserError(f"the post-processing step {name}: {module} has no function {function_name}")

    def step(text: str) -> str:
        try:
            changed = function(text)
        except (Exception, SystemExit) as error:
            raise UserError(f"the post-processing step {name} failed on {text!r:.80}: {error!r}") from error
        if not isinstance(changed, str):
            raise UserError(f"the post-processing step {name} gave {changed!r:.40}, not a string")
        return changed

    return step


def _files(name: str) -> list[Path]:
    return module_files(name.partition(":")[0], sys.path)


@cache
def _module(name: str) -> object:
    sys.path.insert(0, folder := str(Path.cwd()))
    importlib.invalidate_caches()
    try:
        return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        raise UserError(f"the post-processing module {name} can't be imported: {error!r}") from error
    finally:
        sys.path.remove(folder)
