"""Follows a page of the manual word for word, in the current folder.

A block with `title="NAME"` is saved under that name. Other `sh` and `python` blocks are run; one
that ends with `# status N` must exit so. An `output` block holds paragraphs that the block before
it printed, with `...` for any that are left out.
"""

import io
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path

BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
LEFT_OUT = "..."


def run(page: Path) -> Iterator[tuple[str, list[str]]]:
    """Yields each `output` block, with the paragraphs and the notes that were really printed."""
    names, printed = {"__name__": "manual"}, list[str]()
    for language, title, body in BLOCK.findall(page.read_text(encoding="utf-8")):
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(body, encoding="utf-8")
        elif language == "sh":
            done = subprocess.run(["bash", "-e", "-c", body], capture_output=True, encoding="utf-8")
            status = re.search(r"# status (\d+)\n\Z", body)
            assert done.returncode == (int(status[1]) if status else 0), body + done.stderr
            printed = paragraphs(done.stdout) + done.stderr.splitlines()
        elif language == "python":
            with redirect_stdout(io.StringIO()) as out:
                exec(compile(body, str(page), "exec"), names)
            printed = paragraphs(out.getvalue())
        elif language == "output":
            yield body, printed


def paragraphs(text: str) -> list[str]:
    return re.split(r"\n\n+", text.strip("\n"))


def timeless(text: str) -> str:
    """Without the spacing too: a time sets its column's width, and a page wraps sentences."""
    return re.sub(r"[\d.,]+ (ms|s|min)\b|-{3,}", "", " ".join(text.split()))


def follow(page: Path) -> list[str]:
    """Returns the paragraphs that the page shows, but that were not printed."""
    return [
        shown
        for body, printed in run(page)
        for shown in paragraphs(body)
        if shown != LEFT_OUT and timeless(shown) not in map(timeless, printed)
    ]


if __name__ == "__main__":
    sys.exit("\n\n".join(follow(Path(sys.argv[1]))) or 0)
