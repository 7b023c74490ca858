"""Programs as methods: what `exec` and `exec_output` add to the clusterers."""

import os
from collections.abc import Mapping, Sequence

from sigt_core.plugins.options import fields_of
from sigt_core.plugins.pipeline import resolve_method
from sigt_core.plugins.resolve import resolve
from sigt_core.support.defaults import EXECUTABLE
from sigt_core.support.errors import OptionError
from sigt_core.trials.method import Method

CommandsLike = str | Sequence[str] | Mapping[str, str] | None


def with_programs(
    methods: Sequence[Method], commands: CommandsLike, output: str | None, timeout: float | None
) -> list[Method]:
    """`output` is the file that a command without {output} writes."""
    programs = _labelled(commands)
    if output is not None and all("{output" in command.lower() for _, command in programs):
        raise OptionError("--exec-output is for --exec, if the command has no {output}")
    methods = list(methods)
    for label, command in programs:
        if any(method.text == label for method in methods):
            raise OptionError(f"two methods have the label {label!r}; give each its own")
        methods.append(Method(label, resolve(EXECUTABLE, {"command": command, "output": output})))
    return [_timed(method, timeout) for method in methods] if timeout else methods


def _timed(method: Method, timeout: float) -> Method:
    """A program that ends its own trial can tell what it wrote to standard error."""
    clusterer = method.last
    if "timeout" in fields_of(type(clusterer)) and getattr(clusterer, "timeout", None) is None:
        return Method(method.text, resolve_method(method.clusterer, {"timeout": timeout}))
    return method


def _labelled(commands: CommandsLike) -> list[tuple[str, str]]:
    if isinstance(commands, Mapping):
        return list(commands.items())
    texts = [commands] if isinstance(commands, str) else commands or ()
    if not isinstance(texts, Sequence) or not all(isinstance(text, str) for text in texts):
        raise OptionError(f"--exec takes a command as text, not {commands!r}")
    return [_label_and_command(text) for text in dict.fromkeys(texts)]


def _label_and_command(text: str) -> tuple[str, str]:
    """`LABEL=command`, unless the text starts with a program."""
    import shutil

    label, equals, command = text.partition("=")
    is_program = label.lstrip().startswith(("'", '"')) or shutil.which([*label.split(), ""][0])
    is_label = (
        equals
        and label.strip()
        and not (is_program and " " in label)
        and not {"/", os.sep, "{"} & set(label)
    )
    return (label.strip(), command.strip()) if is_label else (text, text)
