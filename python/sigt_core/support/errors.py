"""The errors that users see. Each message gives the cause and, where there is one, the remedy.

A message names options as the shell does, as in `--use-bands`; `str()` spells them for Python.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any


class Caller:
    """Who reads the errors of this process."""

    is_shell = False


class SigtError(Exception):
    """The base of every error that SIGT raises on purpose."""

    _subjects: tuple[str, ...] = ()
    """The files and places that `about` has put before the message, outermost first."""

    def __str__(self) -> str:
        message = as_written(self)
        if isinstance(self, ClustererError | PluginError):
            # These pass on what users' code said.
            return message
        subjects = "".join(f"{subject}: " for subject in self._subjects)
        return subjects + _for_caller(message.removeprefix(subjects))


class DataError(SigtError, ValueError):
    """An image, a label map or a list that cannot be used."""


class LimitError(DataError):
    """Input past one of the stated limits."""


class LegendError(DataError):
    """Maps that can be read in more than one way. Its note is a legend to edit."""


class SpecError(SigtError, ValueError):
    """A spec that describes no image."""


class OptionError(SigtError, ValueError):
    """An unknown name, or an option with a value that it cannot take."""


class UnsuitedError(DataError):
    """An image that a clusterer says it cannot do."""


class PluginError(SigtError):
    """A plugin or a user's Python file that cannot be loaded."""


class OutputError(SigtError):
    """A place that may not be written to."""


class ClustererError(SigtError):
    """A clusterer that crashed or returned something unusable."""


class WorkerLostError(ClustererError):
    """A worker process that crashed, or was ended at its time limit."""


class BudgetSpentError(SigtError):
    """A problem was called for more evaluations than its budget has left."""


class SigtWarning(UserWarning):
    """A result that stands, but should not be taken at face value."""

    def __str__(self) -> str:
        return _for_caller(as_written(self))


def _for_caller(message: str) -> str:
    from sigt_core.support.spelling import with_keywords

    return message if Caller.is_shell else with_keywords(message)


def as_written(error: BaseException) -> str:
    """The message with the shell's options, whoever called: for a record that either may read."""
    return BaseException.__str__(error)


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """Words for a name that is not one of `known`, with the likeliest spelling."""
    from difflib import get_close_matches

    known = list(known)
    close = get_close_matches(str(name).lower(), known, n=1)
    guess = f"did you mean {close[0]!r}? Known" if close else "known"
    return f"unknown {kind} {name!r}; {guess}: {', '.join(known) or 'none'}"


def one_of(kind: str, value: object, known: Iterable[str]) -> str:
    """`value` in lower case, if it is one of `known`."""
    if not isinstance(value, str) or value.lower() not in known:
        raise OptionError(unknown(kind, value, known))
    return value.lower()


def check_keywords(keywords: Iterable[str], known: Any) -> None:
    """`known` is the TypedDict of a function's keywords."""
    if wrong := sorted(set(keywords) - known.__optional_keys__):
        raise OptionError(unknown("argument", wrong[0], sorted(known.__optional_keys__)))


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Names the file or the place in any SIGT error raised inside."""
    try:
        yield
    except SigtError as error:
        if str(subject) not in error._subjects[:1]:
            error.args = (f"{subject}: {as_written(error)}",)
            error._subjects = (str(subject), *error._subjects)
        raise


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise PluginError(
            f"{purpose} needs the '{extra}' extra; install it with: pip install {module}"
        ) from error


def printable(text: str) -> str:
    """Without the lone surrogates of a file name that is not UTF-8, which cannot be stored."""
    return text.encode(errors="backslashreplace").decode()
