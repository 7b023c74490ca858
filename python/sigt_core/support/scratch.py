"""The hidden folders in which files are written, and the removal of those that a kill left."""

import os
import platform
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO

from sigt_core.support.watchdog import if_killed

PARTIAL_PREFIX = ".sigt-partial-"

_LOCK = f"{PARTIAL_PREFIX}lock"
# Not every network drive shares locks, so another machine's folder must also have been idle.
_IDLE_SECONDS = 24 * 3600
# Of the time, at most this share goes to listing a folder that gets file after file.
_LISTING_SHARE = 0.01
_next_listing: dict[Path, float] = {}


@contextmanager
def scratch_folder(parent: Path, *, is_watched: bool = False) -> Iterator[Path]:
    """Its lock tells that it is in use. The system drops a lock when its process dies."""
    if (started := time.monotonic()) >= _next_listing.get(parent, 0):
        clear_abandoned(parent)
        _next_listing[parent] = started + (time.monotonic() - started) / _LISTING_SHARE
    folder = parent / (PARTIAL_PREFIX + os.urandom(6).hex())
    watchdog = if_killed(remove=folder) if is_watched else nullcontext()
    try:
        folder.mkdir()
        with watchdog, (folder / _LOCK).open("wb", buffering=0) as lock:
            with suppress(OSError):
                _take(lock, wait=True)
                lock.write(platform.node().encode())
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def clear_abandoned(parent: Path) -> None:
    with suppress(OSError):
        for name in os.listdir(parent):
            if name.startswith(PARTIAL_PREFIX) and _is_abandoned(parent / name):
                shutil.rmtree(parent / name, ignore_errors=True)


def _is_abandoned(folder: Path) -> bool:
    try:
        machine = None
        with suppress(FileNotFoundError), (folder / _LOCK).open("r+b") as lock:
            _take(lock, wait=False)
            machine = lock.read()
        if machine and machine == platform.node().encode():
            return True
        changed = max(path.stat().st_mtime for path in (folder, *folder.iterdir()))
    except OSError:
        return False
    return time.time() - changed > _IDLE_SECONDS


def _take(lock: IO[bytes], *, wait: bool) -> None:
    """Until the file is closed. Raises `OSError` if another holds it, or there are no locks."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(lock.fileno(), msvcrt.LK_LOCK if wait else msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
