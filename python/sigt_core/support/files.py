"""Reads what users typed, and writes files whole or not at all."""

import filecmp
import hashlib
import os
import shutil
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeGuard

from sigt_core.support.errors import DataError, OptionError, OutputError
from sigt_core.support.limits import MAX_TEXT_BYTES

PathLike = str | os.PathLike[str]

GEOJSON = (".geojson", ".json")
PARTIAL_PREFIX = ".sigt-partial-"
RESULT_MARK = "SIGT result"
# A TIFF's mark follows the list of its strips, and a PDF's stands at its end.
_HEAD, _TAIL = 2**22, 2**16


@dataclass(frozen=True)
class Output:
    write: Callable[[Path], object]
    """Gets the target's name in a scratch folder, and may write its side files there too."""
    mark: str | None = None
    """Text in the file by which a later output of the same kind knows it."""
    side_files: Sequence[Path] = ()
    """Files that would describe the target, and so must go when it is replaced."""


def result_mark(kind: str) -> str:
    return f"{RESULT_MARK} - {kind}"


def is_path(source: object) -> TypeGuard[PathLike]:
    return isinstance(source, str | os.PathLike)


def is_points(source: object) -> bool:
    """Whether a reference is a list of labelled places, and no map."""
    endings = (".csv", ".tsv", *GEOJSON)
    return is_path(source) and str(source).lower().endswith(endings)


def with_companion(path: PathLike, noun: str, ending: str, other: str) -> tuple[Path, Path]:
    """An output that must have this ending, and the file of the same name that goes beside it."""
    if Path(path).suffix.lower() != ending:
        raise OptionError(f"{path}: {noun} must end in {ending}")
    return Path(path), Path(path).with_suffix(other)


def split_variable(path: PathLike) -> tuple[Path, str | None]:
    """`scene.mat:cube` or `wells.tif:2` names one part of a file that holds several."""
    file, _, part = str(path).rpartition(":")
    endings = (".mat", ".npz", *(".tif", ".tiff") * part.isdecimal())
    return (Path(file), part) if file.lower().endswith(endings) else (Path(path), None)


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
    if path.is_dir():
        parts = sorted(hash_file(each) for each in path.iterdir() if each.is_file())
        return hashlib.sha256("".join(parts).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def bytes_output(content: bytes, mark: str | None = None) -> Output:
    return Output(lambda path: path.write_bytes(content), mark)


def text_output(text: str, mark: str | None = None) -> Output:
    return bytes_output(text.encode(errors="backslashreplace"), mark)


def check_targets(targets: Iterable[PathLike | None], inputs: Iterable[PathLike | None]) -> None:
    """Refuses, before any work is done, outputs that would land on an input or on each other."""
    taken = {_identity(split_variable(path)[0]): "an input" for path in inputs if path is not None}
    for target in (Path(path) for path in targets if path is not None):
        if role := taken.get(_identity(target)):
            raise OutputError(f"{target}: this is also {role}; choose another name")
        taken[_identity(target)] = "another output"


def _identity(path: Path) -> tuple[str, int | None]:
    """The same for SCAN.png and scan.png where they are one file, as on a Mac."""
    name = unicodedata.normalize("NFC", str(path.resolve()).casefold())
    return name, path.stat().st_ino if os.path.exists(path) else None


def write_files(outputs: Mapping[Path, Output], *, force: bool = False) -> None:
    """Writes each file in a scratch folder beside its target, and moves them once all are whole.

    Without `force`, a file is replaced only by the same bytes, or if it bears the output's mark.
    """
    scratches: dict[Path, Path] = {}
    try:
        for target, output in outputs.items():
            if target.exists() and not target.is_file():
                raise OutputError(f"{target}: this is not a file; give a file name")
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
            except (FileExistsError, NotADirectoryError) as error:
                raise OutputError(f"{target.parent}: this is a file; give a folder") from error
            scratch = target.with_name(PARTIAL_PREFIX + os.urandom(6).hex())
            scratch = scratches.setdefault(target.parent, scratch)
            try:
                scratch.mkdir(exist_ok=True)
                output.write(scratch / target.name)
            except OSError as error:
                raise OSError(error.errno, error.strerror or str(error), str(target)) from error
            if not force:
                _check_replaceable(target, output, scratch)
        files = (file for target, own in outputs.items() for file in (*own.side_files, target))
        for file in dict.fromkeys(files):
            _replace(file, scratches[file.parent] / file.name)
    finally:
        for scratch in scratches.values():
            shutil.rmtree(scratch, ignore_errors=True)


def _replace(file: Path, new: Path) -> None:
    try:
        if new.exists():
            new.replace(file)
        else:
            file.unlink(missing_ok=True)
    except PermissionError as error:
        # Windows replaces no file that is open, as in Excel.
        remedy = "close it, if a program has it open"
        raise OutputError(f"{file}: it may not be replaced; {remedy}") from error


def _check_replaceable(target: Path, output: Output, scratch: Path) -> None:
    if output.mark and bears_mark(target, output.mark):
        return
    for file in (target, *output.side_files):
        new = scratch / file.name
        is_free = not file.exists() or not file.stat().st_size
        if not (is_free or (new.exists() and filecmp.cmp(file, new, shallow=False))):
            raise _taken(file)


def check_free(target: Path, mark: str) -> None:
    """Before long work: refuses a file that is not an earlier result with that mark."""
    if target.exists() and target.stat().st_size and not bears_mark(target, mark):
        raise _taken(target)


def _taken(file: Path) -> OutputError:
    return OutputError(f"{file}: a different file has this name; choose another, or add --force")


def bears_mark(path: Path, mark: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(_HEAD)
        file.seek(max(0, path.stat().st_size - _TAIL))
        return mark.encode() in head or mark.encode() in file.read()
