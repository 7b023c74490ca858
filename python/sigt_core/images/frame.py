"""Where an image's pixels lie in the world."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sigt_core.kernels.arrays import Floats
from sigt_core.support.errors import DataError


@dataclass(frozen=True, eq=False)
class Frame:
    affine: Floats | None
    """From (column, row, 1) for a map, from (i, j, k, 1) for a scan; None for control points."""
    crs: str | None = None
    tiff_tags: tuple[tuple[int, int, int, Any, bool], ...] = ()
    """The GeoTIFF tags that say all this, to be written again as they are."""
    nifti_header: Any = None

    def __str__(self) -> str:
        return "with an affine" if self.nifti_header is not None else "georeferenced"

    @property
    def suffix(self) -> str:
        """The file type that keeps this frame."""
        return ".nii" if self.nifti_header is not None else ".tif"


def check_same_grid(first: Frame | None, second: Frame | None, shape: tuple[int, ...]) -> None:
    """Refuses two frames that put a pixel over a twentieth of a pixel apart."""
    if first is None or second is None or first.affine is None or second.affine is None:
        return
    if first.crs and second.crs and first.crs != second.crs:
        cause = f"their coordinate systems are {first.crs} and {second.crs}"
    elif first.affine.shape != second.affine.shape:
        cause = "one is a map and the other a scan"
    else:
        extent = shape[::-1] if len(first.affine) == 3 else shape
        corner = np.append((*extent, 1, 1)[: len(first.affine) - 1], 1)
        pixel = np.linalg.norm(first.affine[:-1, :-1], axis=0).min()
        if (np.abs(first.affine - second.affine) @ corner).max() <= pixel / 20:
            return
        cause = f"their affines are {first.affine[:-1].tolist()} and {second.affine[:-1].tolist()}"
    raise DataError(f"the two lie on different grids: {cause}; resample one onto the other")
