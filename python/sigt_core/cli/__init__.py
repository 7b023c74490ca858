"""The `sigt` command. Each subcommand imports the rest of SIGT only when it runs."""

import gc
import io
import os
import signal
import sys
import warnings
from typing import NoReturn

import click

from sigt_core.cli import compare, experiments, generate, plugins, sample, segment, worst_case
from sigt_core.cli.help import Group
from sigt_core.cli.options import threads_option
from sigt_core.cli.output import note
from sigt_core.support.defaults import COMPLETION_VARIABLE
from sigt_core.support.errors import Caller, ClustererError, LegendError, SigtError, SigtWarning
from sigt_core.support.signals import handle, interrupter

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


@click.group(
    cls=Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="sigt-core", prog_name="sigt")
@threads_option
def sigt() -> None:
    """Find out how good an image-clustering algorithm really is.

    Start with `sigt bench`, which runs the standard algorithms on the standard images.
    """


@sigt.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
def completion(shell: str) -> None:
    """Print the script that makes the Tab key complete sigt.

    \b
    In ~/.bashrc:                   eval "$(sigt completion bash)"
    In ~/.zshrc, after compinit:    eval "$(sigt completion zsh)"
    In ~/.config/fish/config.fish:  sigt completion fish | source
    """
    from sigt_core.cli.completing import script

    click.echo(script(sigt, shell))


for command in (
    *(experiments.bench, experiments.verify, experiments.sweep, experiments.report),
    *(generate.generate, segment.segment, compare.compare, plugins.plugins),
    *(worst_case.worst_case, sample.sample),
):
    sigt.add_command(command)


def run(arguments: list[str] | None = None) -> int:
    """Returns the exit status. Whatever goes wrong is one line on standard error."""
    if COMPLETION_VARIABLE in os.environ:
        from sigt_core.cli.completing import prepare

        prepare(sigt)
    Caller.is_shell = True
    try:
        with warnings.catch_warnings(action="default", category=SigtWarning):
            warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
            return int(sigt.main(arguments, "sigt", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        return 0
    except click.ClickException as error:
        status, cause = BAD_INPUT, error.format_message()
    except click.Abort:
        status, cause = INTERRUPTED, "interrupted"
    except Exception as error:
        if os.environ.get("SIGT_TRACEBACK"):
            raise
        status, cause = _explain(error)
        if isinstance(error, LegendError):
            for row in error.__notes__[0].splitlines():
                note(row)
    finally:
        Caller.is_shell = False
    note(f"error: {cause}")
    return status


def _explain(error: Exception) -> tuple[int, str]:
    if isinstance(error, SigtError):
        return FAILED if isinstance(error, ClustererError) else BAD_INPUT, str(error)
    if isinstance(error, MemoryError):
        return FAILED, "out of memory; use a smaller image, or fewer clusters or jobs"
    if isinstance(error, OSError):
        is_path = isinstance(error, PermissionError | NotADirectoryError | FileNotFoundError)
        cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
        return BAD_INPUT if is_path else FAILED, cause or str(error)
    return FAILED, f"unexpected {type(error).__name__}: {error} (SIGT_TRACEBACK=1 shows where)"


def main() -> NoReturn:
    # A polite kill or a closed terminal cleans up as Ctrl-C does.
    interrupt = interrupter()
    untouched = signal.SIG_DFL, signal.default_int_handler
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) in untouched:
            handle(getattr(signal, name), interrupt)
    for stream in (sys.stdout, sys.stderr):
        # A log in ASCII or cp1252 cannot hold every name.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Collecting garbage in the middle of imports is a tenth of a short command's time.
    gc.set_threshold(200_000)
    status = run()
    gc.freeze()
    sys.exit(status)
