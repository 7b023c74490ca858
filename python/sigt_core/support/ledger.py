"""Remembers the digests of the results that were written, so that an edited one can be told.

Most formats have no room for a digest, and editors copy any text that a file holds. So digests are
kept in the user's state folder, where they also serve for copies. A file carries its own as an
extended attribute too, where it can, for other users and for containers that keep no home.

Whatever fails here only makes a result unknown, and an unknown file is not replaced.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path

_ATTRIBUTE = "user.sigt"
# Each of the 256 lists then drops its older half, which leaves at least two million digests.
_DIGEST_BYTES, _MOST_BYTES = 16, 2**18


def remember(digest: bytes, file: Path | None = None) -> None:
    if file and sys.platform == "linux":
        with suppress(OSError):
            os.setxattr(file, _ATTRIBUTE, digest)
    with suppress(OSError, RuntimeError):
        (path := _list_for(digest)).parent.mkdir(parents=True, exist_ok=True)
        # Appending needs no lock between processes.
        with path.open("a+b") as listed:
            listed.seek(0)
            if digest[:_DIGEST_BYTES] in (known := listed.read()):
                return
            if len(known) >= _MOST_BYTES:
                listed.truncate(0)
                listed.write(known[-_MOST_BYTES // 2 :])
            listed.write(digest[:_DIGEST_BYTES])


def knows(digest: bytes, file: Path | None = None) -> bool:
    if file and sys.platform == "linux":
        with suppress(OSError):
            if os.getxattr(file, _ATTRIBUTE) == digest:
                return True
    try:
        return digest[:_DIGEST_BYTES] in _list_for(digest).read_bytes()
    except (OSError, RuntimeError):
        return False


def _list_for(digest: bytes) -> Path:
    """Raises `RuntimeError` if the user has no home."""
    state = os.environ.get("XDG_STATE_HOME") or os.environ.get("LOCALAPPDATA")
    return Path(state or Path.home() / ".local" / "state", "sigt", "written", digest[:1].hex())
