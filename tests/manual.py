"""Follows a page of the manual word for word, in the current folder.

A block with `title="NAME"` is saved under that name. Other `sh` and `python` blocks are run.
"""

import re
import subprocess
import sys
from pathlib import Path

BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def follow(page):
    """Returns the number of blocks that were run."""
    names, count = {"__name__": "manual"}, 0
    for language, title, body in BLOCK.findall(Path(page).read_text(encoding="utf-8")):
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(body, encoding="utf-8")
        elif language == "sh":
            subprocess.run(["bash", "-e", "-c", body], check=True, stdout=subprocess.DEVNULL)
        elif language == "python":
            exec(compile(body, str(page), "exec"), names)
        count += not title and language in ("sh", "python")
    return count


if __name__ == "__main__":
    sys.exit(not follow(sys.argv[1]))
