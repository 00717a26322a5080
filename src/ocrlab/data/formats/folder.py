"""Finds the label files in a folder, or reads the text file beside each image."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ocrlab import workspace
from ocrlab.data.formats.annotations import WAY_OUT, plain_text
from ocrlab.data.formats.base import (
    IMAGE_SUFFIXES,
    InputRow,
    Location,
    OwnFormat,
    ReadContext,
    WrongEncodingError,
    open_text,
)
from ocrlab.errors import UserError, unknown

_TEXT_SUFFIX = re.compile(r"(\.gt)?\.(txt|md|mmd)$", re.IGNORECASE)
# Where a folder has no text files, the first of these kinds that it has stands in for them.
_ANNOTATION_SUFFIXES = [
    re.compile(suffix, re.IGNORECASE)
    for suffix in (r"(\.gt|\.page|\.alto)?\.xml$", r"\.(hocr|x?html)$", r"(_res)?\.json$", r"\.(tsv|box)$")
]
_NOT_PAGES = re.compile(r"(.*/)?(mets|metadata|doc)\.xml", re.IGNORECASE)
# ICDAR's prefix, and the subfolders that Transkribus and eScriptorium export to.
_ANNOTATION_PLACE = re.compile(r"(?:^|(?<=/))(?:(?:page|alto)/|gt_|res_)(?=[^/]+$)")
_BINARISED = re.compile(r"\.(bin|nrm)$")  # ocropy and Calamari pair `a.bin.png` with `a.gt.txt`
_NOTES = re.compile(r"(.*/)?(readme|licen[cs]e)", re.IGNORECASE)
_LABEL_FILE = re.compile(r"(labels|metadata)\.(tsv|csv|jsonl?)|labels\.txt|.*\.parquet")
_SPLITS = {"train", "training", "test", "testing", "validation", "valid", "val", "dev", "eval"}
_WORKSPACE_FOLDERS = {
    *(path.as_posix() for path in workspace.OUTPUTS),
    "data/demo",
    "experiments",
    "dvc_plots",
}


def list_files(folder: Path) -> list[str]:
    """Lists the paths within a folder in order, less hidden files and those of a workspace inside it."""
    found = []
    seen = set()
    skipped: set[str] = set()
    for parent, folders, files in os.walk(folder, onerror=_raise, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        if "dvc.yaml" in files:
            skipped.update(prefix + name for name in _WORKSPACE_FOLDERS)
        visible = (name for name in folders if not name.startswith((".", "__MACOSX")))
        folders[:] = sorted(name for name in visible if prefix + name not in skipped)
        found += [prefix + name for name in files if not name.startswith(".")]
    return sorted(found)


def label_files(path: Path, split: str | None = None, own: Sequence[OwnFormat] = ()) -> list[Path]:
    """Lists the files that hold a folder's labels, or the folder itself if it is read as a whole."""
    if not path.is_dir() or any(it.recognises(path, None) for it in own):
        return [path]
    usual = {name for it in own for name in it.file_names}
    bare = {name: name.rpartition("/")[2].lower() for name in list_files(path)}
    names = [name for name in bare if bare[name] in usual or _LABEL_FILE.fullmatch(bare[name])]
    names = names or [name for name in bare if name == "Label.txt"]  # PPOCRLabel's
    if not names and not split and not text_files(sample_files(path)):
        names = [name for name in bare if bare[name].endswith(".xlsx") and not bare[name].startswith("~$")]
    if split:
        if not (chosen := [name for name in names if split in _words(name)]):
            raise UserError(f"{path}: {unknown('split', split, _splits(names))}")
        names = chosen
    elif len(splits := _splits(names)) > 1:
        raise UserError(f"{path} has the splits {', '.join(splits)}. Set source.split, or name one's file.")
    if len(names) > 1 and not all(name.lower().endswith(".parquet") for name in names):
        raise UserError(f"{path} holds several label files: {', '.join(names[:5])}. Name one of them.")
    return [path / name for name in names] or [path]


def text_files(names: Iterable[str]) -> dict[str, list[str]]:
    """Groups text files by what they stand for: `a.txt` and `a.gt.txt` for `a`, `a.jpg.txt` for `a.jpg`."""
    names = [name for name in names if not _NOT_PAGES.fullmatch(name)]
    texts = _by_suffix(names, _TEXT_SUFFIX)
    if all(map(_NOTES.fullmatch, texts)):
        return texts | next(filter(None, (_by_suffix(names, it) for it in _ANNOTATION_SUFFIXES)), {})
    return texts


def _by_suffix(names: list[str], pattern: re.Pattern[str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for name in names:
        if suffix := pattern.search(name):
            found[name[: suffix.start()]].append(name)
    return dict(found)


def annotated_name(key: str) -> str:
    """Returns what an annotation file is about: `img_1` for `gt_img_1` and for `page/img_1`."""
    return _ANNOTATION_PLACE.sub("", key)


def sample_files(folder: Path) -> list[str]:
    """Lists images and text files. A README is no label, but `license.txt` beside `license.jpg` is."""
    names = list_files(folder)
    images = [name for name in names if stem(name) != name]
    stems = set(map(stem, images))
    texts = text_files(names).items()
    return images + [
        name for key, files in texts if key in stems or not _NOTES.fullmatch(key) for name in files
    ]


def stem(name: str) -> str:
    return name.rpartition(".")[0] if name.lower().endswith(IMAGE_SUFFIXES) else name


def read_folder(folder: Path, context: ReadContext) -> Iterator[InputRow]:
    """Reads the text file of each image or, where there are no images, the text files alone."""
    names = sample_files(folder)
    texts = text_files(names)
    images = [name for name in names if name.lower().endswith(IMAGE_SUFFIXES)]
    keys = {image: _key_of(image, texts) for image in images}
    taken = set(keys.values())
    for key in [key for key in texts if key not in taken and annotated_name(key) not in texts]:
        if images or _is_annotation(folder / texts[key][0], context):
            texts[annotated_name(key)] = texts.pop(key)
    if images and not any(_key_of(image, texts) in texts for image in images):
        raise UserError(f"{folder}: no image has a .txt file of its name beside it. Name the label file.")
    owners: dict[str, str] = {}
    for image in images or texts:
        files = texts.get(key := _key_of(image, texts), [])
        if not files:
            context.report(Location(name=image), f"no {key}.txt beside it")
        elif owners.setdefault(key, image) != image:
            context.report(Location(name=files[0]), f"both {owners[key]} and {image} fit. Add {image}.txt")
        elif len(files) > 1:
            context.report(Location(name=image), f"both {files[0]} and {files[1]} fit. Keep one")
        elif (text := read_text(folder / files[0], context)) is not None:
            yield InputRow(Location(name=files[0]), image, text.rstrip())
    for key, files in texts.items():
        if key not in owners:
            context.report(Location(name=files[0]), "no image of that name beside it")


def read_text(path: Path, context: ReadContext) -> str | None:
    """Reads a text file as it is, and the text of an annotation file."""
    try:
        with open_text(path, context.encoding) as file:
            content = file.read()
        if _TEXT_SUFFIX.search(path.name):
            return content
        if (text := plain_text(content, context.is_answers)) != content:
            return text
        # A model's own JSON or HTML is an answer, which post-processing reads.
        if context.is_answers and path.suffix.lower() in (".json", ".html"):
            return content
        raise UserError(f"it is not PAGE-XML, ALTO, hOCR or another annotation that is read. {WAY_OUT}")
    except WrongEncodingError as error:
        context.report(Location(), str(error))
    except UserError as error:
        context.report(Location(name=path.name), str(error))
    return None


def _key_of(image: str, texts: dict[str, list[str]]) -> str:
    choices = (image, stem(image), _BINARISED.sub("", stem(image)))
    return next((key for key in choices if key in texts), stem(image))


def _is_annotation(path: Path, context: ReadContext) -> bool:
    if not _ANNOTATION_PLACE.search(path.as_posix()):
        return False
    content = read_text(path, context) or ""
    with suppress(UserError):
        return not _TEXT_SUFFIX.search(path.name) or not content.strip() or plain_text(content) != content
    return True


def _words(name: str) -> list[str]:
    return re.split(r"[-./ ]", name) + re.split(r"[-_./ ]", name)


def _splits(names: list[str]) -> list[str]:
    return sorted({word for name in names for word in _words(name) if word in _SPLITS})


def _raise(error: OSError) -> None:
    raise error
