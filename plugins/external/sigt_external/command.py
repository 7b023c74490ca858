"""A command line with placeholders."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

import sigt_core as sigt

FILES = ("image", "output", "mask")
NUMBERS = ("k", "seed", "width", "height", "depth", "bands", "bits", "pixels")
FORMATS = ("raw", "pgm", "ppm", "png", "tif", "tiff", "npy", "mat")

_IS_WINDOWS = os.name == "nt"
_PLACEHOLDER = re.compile(
    r"\{\{([a-z]+(?::\w*)?)\}\}|(?<!\$)\{([a-z]+)(?::(\w*))?\}", re.IGNORECASE
)
_SCRIPTS = (".py", ".m", ".r", ".jl", ".sh", ".pl", ".rb", ".js", ".lua", ".jar", ".ps1")
_WINDOWS_PROGRAMS = (".com", ".exe", ".bat", ".cmd")
_SHELL_WORDS = {"|", "||", "&&", ";", ">", ">>", "<", "2>", "2>&1", "&"}


class Command:
    """Split as a shell would split it; placeholders are filled in afterwards, word by word."""

    def __init__(self, text: str) -> None:
        lexer = shlex.shlex(text, posix=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        # On Windows a backslash divides a path, and escapes nothing.
        lexer.escape = "" if _IS_WINDOWS else "\\"
        try:
            self.words = list(lexer)
        except ValueError as error:
            raise sigt.OptionError(
                f"the command cannot be split ({error}); check its quotes"
            ) from None
        if not self.words or "\0" in text:
            raise sigt.OptionError("the command is empty, or is not text")
        if operators := _SHELL_WORDS.intersection(self.words).intersection(text.split()):
            shell = "a .bat file" if _IS_WINDOWS else "sh -c '...'"
            raise sigt.OptionError(
                f"commands run without a shell, so {operators.pop()} means nothing; use {shell}"
            )
        self.files: dict[str, set[str]] = {}
        """The formats in which each file is asked for."""
        for word in self.words:
            for _, name, suffix in _PLACEHOLDER.findall(word):
                self._add_placeholder(name.lower(), suffix.lower())

    def _add_placeholder(self, name: str, suffix: str) -> None:
        if name in FILES:
            if suffix and suffix not in FORMATS:
                raise sigt.OptionError(f"unknown format {suffix!r}; known: {', '.join(FORMATS)}")
            self.files.setdefault(name, set()).add(suffix or "raw")
        elif name and (name not in NUMBERS or suffix):
            # Other braces, as in an awk program, are the command's own.
            from difflib import get_close_matches

            if close := get_close_matches(name, FILES + NUMBERS, n=1, cutoff=0.75):
                raise sigt.OptionError(
                    f"unknown placeholder {name!r}; write {{{close[0]}}}, or double the braces"
                )

    def filled(self, folder: Path, numbers: Mapping[str, int], output: str | None) -> list[str]:
        """With a fixed `output`, the command runs in `folder`: its other paths become absolute."""

        def fill(match: re.Match[str]) -> str:
            escaped, name, suffix = match[1], (match[2] or "").lower(), match[3] or "raw"
            if name in FILES:
                return str(folder / f"{name}.{suffix.lower()}")
            return f"{{{escaped}}}" if escaped else str(numbers.get(name, match[0]))

        words = (
            word if output is None else _made_absolute(word, output) for word in self.words[1:]
        )
        # Windows would search in other places than `program` does, and only for an .exe.
        return [str(self.program()), *(_PLACEHOLDER.sub(fill, word) for word in words)]

    def program(self) -> Path:
        name = self.words[0]
        names = [name]
        if _IS_WINDOWS and not name.lower().endswith(_WINDOWS_PROGRAMS):
            # Before Python 3.12, `which` adds no ending to a name with a folder.
            names = [name + ending for ending in _WINDOWS_PROGRAMS]
        if path := next(filter(None, map(shutil.which, names)), None):
            return Path(path).absolute()
        hint = "check its path"
        if os.path.isfile(name):
            hint = f"make it executable and call it as {os.path.join('.', name)}"
            hint = "put its interpreter before it" if _IS_WINDOWS else hint
        raise sigt.OptionError(f"the program '{name}' cannot be run; {hint}")

    def named_files(self) -> list[Path]:
        """The program, and the scripts that the command names."""
        scripts = (word for word in self.words if word.lower().endswith(_SCRIPTS))
        return [self.program(), *map(Path, filter(os.path.isfile, scripts))]


def _made_absolute(word: str, output: str) -> str:
    """A word, or the value in `--flag=value`, is a path if it or the folder it names exists."""
    flag, equals, value = word.rpartition("=")
    for prefix, path in (("", word), (flag + equals, value)):
        is_path = os.path.exists(path) or os.path.isdir(os.path.dirname(path))
        # With a drive before it, a Windows switch such as /Q would be one no more.
        if is_path and not Path(path).root and Path(path) != Path(output):
            return f"{prefix}{Path(path).absolute()}"
    return word
