"""Cleans up after this process if it is killed, which it cannot do itself."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def if_killed(script: str, *arguments: object) -> Iterator[None]:
    """Has a shell run the script if this process dies within the block. Windows has none.

    The shell waits on a pipe that only we hold, in a session of its own, so that it neither needs
    Python's lock nor shares a signal to our group.
    """
    shell = None
    if os.path.exists("/bin/sh"):
        shell = subprocess.Popen(
            ["/bin/sh", "-c", f"read _; {script}", "sigt-watchdog", *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.environ.get("PATH", "") + os.pathsep + os.defpath},
            start_new_session=True,
        )
    try:
        yield
    finally:
        if shell:
            with shell:
                shell.kill()
