"""Reads what users typed, and writes files whole or not at all."""

import filecmp
import hashlib
import os
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from sigt_core.support.errors import DataError, OutputError
from sigt_core.support.limits import MAX_TEXT_BYTES

PathLike = str | os.PathLike[str]
Writer = Callable[[Path], object]

STARTED = time.time()
"""About when this process began to use SIGT."""
PARTIAL_PREFIX = ".sigt-partial-"
# A file that names this near its start is an earlier result, which a new one may replace.
RESULT_MARK = "SIGT result"


def split_variable(path: PathLike) -> tuple[Path, str | None]:
    """`scene.mat:cube` names one array of a file that holds several."""
    file, _, variable = str(path).rpartition(":")
    return (Path(file), variable) if file.lower().endswith((".mat", ".npz")) else (Path(path), None)


def check_readable(path: Path) -> None:
    if not os.path.isfile(path):
        problem = "this is a folder, not a file" if os.path.isdir(path) else "no such file"
        raise DataError(f"{path}: {problem}; check the path")


def read_text(path: Path) -> str:
    check_readable(path)
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise DataError(f"{path}: it passes the limit of {MAX_TEXT_BYTES >> 20} MB for text files")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from error
    if "\0" in text:
        raise DataError(f"{path}: this is not UTF-8 text; save it as UTF-8")
    return text


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def text_writer(text: str) -> Writer:
    return lambda path: path.write_bytes(text.encode(errors="backslashreplace"))


def check_targets(targets: Iterable[PathLike | None], inputs: Iterable[PathLike | None]) -> None:
    """Refuses, before any work is done, outputs that would land on an input or on each other."""
    taken = {split_variable(path)[0].resolve(): "an input" for path in inputs if path is not None}
    for target in (Path(path) for path in targets if path is not None):
        if role := taken.get(target.resolve()):
            raise OutputError(f"{target}: this is also {role}; choose another name")
        taken[target.resolve()] = "another output"


def write_files(
    writers: Mapping[Path, Writer], *, force: bool = False, mark: str = RESULT_MARK
) -> None:
    """Writes each file beside its target, and renames them once all are complete.

    Without `force`, a file is replaced only by the same bytes, or if it bears `mark`.
    """
    partials: dict[Path, Path] = {}
    try:
        for target, write in writers.items():
            if target.exists() and not target.is_file():
                raise OutputError(f"{target}: this is not a file; give a file name")
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
            except (FileExistsError, NotADirectoryError) as error:
                raise OutputError(f"{target.parent}: this is a file; give a folder") from error
            partial = target.with_name(f"{PARTIAL_PREFIX}{os.urandom(4).hex()}-{target.name[-99:]}")
            partials[target] = partial
            try:
                write(partial)
            except OSError as error:
                raise OSError(error.errno, error.strerror or str(error), str(target)) from error
            if not force and not _may_replace(target, partial, mark):
                raise OutputError(
                    f"{target}: a different file has this name; choose another, or add --force"
                )
        for target, partial in partials.items():
            partial.replace(target)
    finally:
        for partial in partials.values():
            partial.unlink(missing_ok=True)


def _may_replace(target: Path, new: Path, mark: str) -> bool:
    if not target.exists() or not target.stat().st_size:
        return True
    with target.open("rb") as file:
        return mark.encode() in file.read(4096) or filecmp.cmp(target, new, shallow=False)
