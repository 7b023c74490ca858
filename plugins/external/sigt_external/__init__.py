"""Any program that reads an image and writes a label map, as a clusterer."""

import math
import os
import tempfile
from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta

import sigt_core as sigt
from sigt_external.command import FORMATS, Command

__all__ = ["Executable"]

# Inputs are dated back to this, so that a write to one shows however coarse the clock is.
_LONG_AGO = 10**9


class Executable(sigt.SpatialClusterer):
    """Runs a command. To register a program, subclass this with a name and a command.

    Parameters
    ----------
    command : str
        The command line, with placeholders such as `{image}`, `{output}` and `{k}`.
    output : str or None
        The file that a program without `{output}` writes.
    timeout : float or None
        The seconds after which the program is ended, and its trial fails.

    Examples
    --------
    >>> from sigt_external import Executable
    >>> Executable("cp {image} {output}").takes_mask()
    False
    """

    name = "exec"
    # The program has a process of its own.
    runs_in_process = True

    command: str
    output: str | None = None
    timeout: Annotated[float, Meta(gt=0, le=1e9)] | None = None

    def __post_init__(self) -> None:
        command = Command(self.command)
        command.program()
        outputs = command.files.get("output", ())
        if len(outputs) > 1 or not (outputs or self.output):
            raise sigt.OptionError(
                "put one {output} in the command, or name the file it writes with --exec-output"
            )
        if self.output and (Path(self.output).is_absolute() or ".." in Path(self.output).parts):
            raise sigt.OptionError("the output's name must be relative to where the program runs")

    def takes_mask(self) -> bool:
        return "mask" in Command(self.command).files

    def files(self) -> list[Path]:
        return Command(self.command).named_files()

    def fit_image(self, image: sigt.Image, k: int, seed: int) -> sigt.Fit:
        from sigt_external import process

        command = Command(self.command)
        depth, height, width = (1, 1, *image.grid)[-3:]
        numbers = {"k": k, "seed": seed, "width": width, "height": height, "depth": depth}
        numbers |= {"bands": image.bands, "pixels": math.prod(image.grid)}
        folder = tempfile.TemporaryDirectory(prefix="sigt-trial-", ignore_cleanup_errors=True)
        with sigt.if_killed(remove=folder.name), folder as name:
            scratch = Path(name)
            numbers["bits"] = _write_inputs(command, image, scratch)
            inputs = list(scratch.iterdir())
            for path in inputs:
                os.utime(path, (_LONG_AGO, _LONG_AGO))
            # A fixed name is written in the working folder, so that must be the trial's own.
            is_fixed = "output" not in command.files
            words = command.filled(scratch, numbers, self.output if is_fixed else None)
            stderr = process.run(words, scratch if is_fixed else None, scratch, self.timeout)
            output = self.output if is_fixed else f"output.{min(command.files['output'])}"
            try:
                labels = _read_output(scratch / str(output), image.grid, k)
            except sigt.SigtError as error:
                cause = str(error).replace(f"{scratch}{os.sep}", "")
                raise process.failure(cause, stderr) from None
            is_unchanged = all(
                path.exists() and path.stat().st_mtime == _LONG_AGO for path in inputs
            )
        return sigt.Fit(labels=labels, changed_input=not is_unchanged)


def _write_inputs(command: Command, image: sigt.Image, scratch: Path) -> int:
    """Returns the bits of a value in the files."""
    pixels, bits = image.pixels, image.bits
    if bits is None and pixels.dtype.kind != "f" and pixels.min() >= 0 and pixels.max() < 2**16:
        bits = 8 if pixels.max() < 2**8 else 16
    if bits is not None:
        pixels = pixels.astype(np.uint8 if bits <= 8 else np.uint16, copy=False)
    elif pixels.dtype not in (np.float32, np.float64):
        # Raw files have no signed integers, and a float holds the same value.
        pixels = pixels.astype(np.float32 if pixels.itemsize <= 2 else np.float64)
    # With its frame, a scan would be turned into a TIFF's axes, and its map come back so.
    frame = image.frame if image.frame and image.frame.is_map else None
    for suffix in command.files.get("image", ()):
        sigt.write_image(
            scratch / f"image.{suffix}", sigt.Image(pixels, image.axes, frame=frame), temporary=True
        )
    for suffix in command.files.get("mask", ()):
        sigt.write_image(
            scratch / f"mask.{suffix}",
            sigt.Image(image.mask() * np.uint8(255), "grey"),
            temporary=True,
        )
    return bits or 8 * pixels.itemsize


def _read_output(path: Path, grid: tuple[int, ...], k: int) -> sigt.LabelMap:
    if not path.is_file():
        raise sigt.DataError(f"it wrote no {path.name}")
    is_raw = path.suffix.lower().lstrip(".") not in FORMATS[1:]
    return sigt.read_labels(path, size=grid if is_raw else None, bits=16 if k > 255 else None)


@sigt.hookimpl
def sigt_clusterers() -> list[type[Executable]]:
    return [Executable]
