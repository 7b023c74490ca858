"""What a NRRD header says and ITK passes over: its units, and 3D Slicer's segments."""

import re
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from sigt_core.images.raster import Raster
from sigt_core.kernels.arrays import label_type
from sigt_core.support.errors import DataError, printable

Header = dict[str, str]


def read_header(path: Path) -> Header:
    """Its fields and its key-value pairs alike."""
    with path.open("rb") as file:
        lines = list(takewhile(bytes.strip, file))
    entries = (re.match(r"([^#:][^:]*):[= ](.*)", _decoded(line)) for line in lines)
    return {entry[1]: entry[2].strip() for entry in entries if entry}


def _decoded(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("latin-1")


def is_sized(header: Header) -> bool:
    return bool(header.keys() & {"space directions", "spacedirections", "spacings"})


def units(header: Header) -> list[str]:
    """For each axis of space; none if the header names none."""
    text = header.get("space units") or header.get("spaceunits") or header.get("units", "")
    return [name for name in re.findall(r'[^"\s]+', text) if name != "???"]


def add_units(path: Path, unit: str, axes: int) -> None:
    header, _, data = path.read_bytes().partition(b"\n\n")
    with path.open("wb") as file:
        file.writelines([header, b"\nspace units:", f' "{unit}"'.encode() * axes, b"\n\n", data])


def with_segments(raster: Raster, header: Header) -> Raster:
    """One map of a segmentation's layers, in which a later segment covers an earlier one."""
    if not any(key.startswith(("Segmentation_", "Segment0_")) for key in header):
        return raster
    prefixes = {key.partition("_")[0] for key in header}
    keys = list(takewhile(prefixes.__contains__, (f"Segment{number}" for number in count())))
    # Before Slicer 4.11, each segment had a layer to itself.
    layers = [int(header.get(f"{key}_Layer", n * (raster.bands > 1))) for n, key in enumerate(keys)]
    stored = [int(header.get(f"{key}_LabelValue", 1)) for key in keys]
    if not all(0 <= layer < raster.bands for layer in layers):
        raise DataError("a segment lies in a layer that it lacks; save it again from 3D Slicer")
    # Each layer numbers its own segments from 1.
    labels = stored if len(set(stored)) == len(stored) else list(range(1, len(keys) + 1))
    names = (printable(header.get(f"{key}_Name", "")) for key in keys)
    named = {label: name for label, name in zip(labels, names, strict=True) if name}
    raster = replace(raster, names=named, outside=0)
    if raster.axes != "bands" or not keys:
        return raster
    merged, covered = np.zeros_like(raster.values[..., 0], label_type(max(labels))), 0
    for layer, value, label in zip(layers, stored, labels, strict=True):
        inside = raster.values[..., layer] == value
        covered += int(np.count_nonzero(merged[inside]))
        merged[inside] = label
    note = f"its segments overlap in {covered:,} voxels, which went to the later one"
    return replace(raster, values=merged, axes="grey", notes=(note,) if covered else ())
