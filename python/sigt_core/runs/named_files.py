"""Tells a program's inputs from its outputs, among the files that its command names.

A changed settings file makes stored trials stale; a log that grows with each trial does not. A
file counts as an output if it appears during the run, or changes in the very first batch.
"""

import sqlite3
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import msgspec

from sigt_core.runs.contestant import Contestant
from sigt_core.runs.fingerprint import is_code, named_files
from sigt_core.runs.records import Entrant
from sigt_core.support.errors import DataError
from sigt_core.support.files import hash_file

T = TypeVar("T")


class NamedFiles:
    def __init__(
        self, database: sqlite3.Connection, contestant: Contestant, entrant: Entrant
    ) -> None:
        """Completes `entrant`: with the same code and inputs as a stored one, it gets that key."""
        self._database, self._contestant, self._code = database, contestant, entrant.key
        self._seen, self._is_first = self._look(), True
        self._outputs = {
            name
            for (name,) in database.execute("SELECT name FROM outputs WHERE code = ?", [self._code])
        }
        data = (path for path in self._seen if not is_code(path))
        inputs = self._inputs({_name(path): path for path in data})
        entrant.files = {name: hash_file(path) for name, path in sorted(inputs.items())}
        entrant.key = f"{self._code}-{sha256(repr(entrant.files).encode()).hexdigest()[:16]}"
        for key, text in database.execute(
            "SELECT * FROM clusterers WHERE key LIKE ?", [f"{self._code}-%"]
        ):
            if self._inputs(msgspec.json.decode(text, type=Entrant).files) == entrant.files:
                entrant.key = key
                break

    def _inputs(self, files: dict[str, T]) -> dict[str, T]:
        return {name: value for name, value in files.items() if name not in self._outputs}

    def _look(self) -> dict[Path, tuple[int, int]]:
        states = {path: path.stat() for path in named_files(self._contestant.clusterer)}
        return {path: (state.st_mtime_ns, state.st_size) for path, state in states.items()}

    def check(self) -> None:
        """Before a batch is stored."""
        for path, state in self._look().items():
            if state == self._seen.get(path) or _name(path) in self._outputs:
                continue
            if is_code(path) or (path in self._seen and not self._is_first):
                raise DataError(
                    f"{path}: it changed during the run, which would mix two versions' results; "
                    "give the command again"
                )
            self._outputs.add(_name(path))
            self._database.execute(
                "INSERT OR IGNORE INTO outputs VALUES (?, ?)", (self._code, _name(path))
            )
        self._is_first = False


def _name(path: Path) -> str:
    """The same wherever the project's folder is moved to."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
