"""Draws the pixels that someone is to label."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sigt_core.images.axes import ChannelAxis
from sigt_core.images.image import Image, ImageLike, as_image
from sigt_core.images.labels import LabelsLike, as_labels
from sigt_core.images.raster import intersect_masks
from sigt_core.kernels.arrays import Array
from sigt_core.scoring.point_places import degrees_of
from sigt_core.support.defaults import POINTS
from sigt_core.support.errors import DataError, OptionError
from sigt_core.support.files import PathLike, csv_text, with_companion
from sigt_core.support.limits import MAX_POINTS, check_seed, whole_number
from sigt_core.support.parse import Bands


@dataclass(frozen=True, eq=False)
class Sample:
    image: Image
    places: Array
    """A row of indices for each point, in random order: any first few are a sample too."""
    more: dict[str, list[float]]
    """The columns `stratum` and `weight`, if it is stratified."""

    @cached_property
    def coordinates(self) -> dict[str, list[Any]]:
        """On a map, the columns that place each pixel's centre: in its system, and in degrees."""
        frame = self.image.frame
        if not (frame and frame.is_map and frame.affine is not None and self.places.shape[1] == 2):
            return {}
        rows, columns = self.places.T + 0.5
        x, y = frame.affine[:2] @ [columns, rows, np.ones(len(rows))]
        placed: dict[str, list[Any]] = {"x": _rounded(x), "y": _rounded(y)}
        if frame.crs and (code := frame.crs.to_epsg()):
            placed["crs"] = [f"EPSG:{code}"] * len(x)
        if (degrees := degrees_of(rows, columns, frame)) is not None:
            placed["longitude"], placed["latitude"] = map(_rounded, degrees)
        # GDAL takes a CSV's geometry from a column of this name alone.
        east, north = placed.get("longitude", placed["x"]), placed.get("latitude", placed["y"])
        return placed | {"WKT": [f"POINT ({e} {n})" for e, n in zip(east, north, strict=True)]}

    @property
    def table(self) -> list[list[object]]:
        """A header and the rows, whose last column is the class."""
        names = ("slice", "row", "column")[-self.places.shape[1] :]
        more = self.coordinates | self.more
        rows = zip(*self.places.T.tolist(), *more.values(), strict=True)
        return [[*names, *more, "class"], *([*row, ""] for row in rows)]

    def to_csv(self) -> str:
        return csv_text(self.table)

    def to_geojson(self) -> str | None:
        """`None` unless the image has a place on the Earth."""
        if "longitude" not in self.coordinates:
            return None
        (header, *rows), features = self.table, []
        for cells in (dict(zip(header, row, strict=True)) for row in rows):
            geometry = {"type": "Point", "coordinates": [cells["longitude"], cells["latitude"]]}
            # With the degrees, as a GIS may save the table without its geometry.
            properties = {
                n: cells[n] for n in ("row", "column", "longitude", "latitude", *self.more)
            }
            feature = {"geometry": geometry, "properties": properties | {"class": None}}
            features.append(json.dumps({"type": "Feature", **feature}))
        return '{"type": "FeatureCollection", "features": [\n' + ",\n".join(features) + "\n]}\n"


def _rounded(coordinates: Array) -> list[float]:
    """Finer than any pixel, and within what a spreadsheet keeps."""
    return [float(f"{value:.12g}") for value in coordinates.tolist()]


def draw_sample(
    image: ImageLike,
    n: int = POINTS,
    seed: int = 0,
    strata: LabelsLike | None = None,
    mask: LabelsLike | None = None,
    channel_axis: ChannelAxis = "auto",
    use_bands: Bands = None,
) -> Sample:
    n = whole_number("n", n, 1, MAX_POINTS)
    rng = np.random.default_rng(check_seed(seed))
    ready = as_image(image, channel_axis, mask, use_bands=use_bands)
    if len(ready.grid) not in (2, 3):
        raise DataError("points are drawn from a picture or a volume")
    pools = {0: None if ready.valid is None else np.flatnonzero(ready.valid)}
    if strata is not None:
        strata_map = as_labels(strata, ready.grid)._on_grid(
            "the strata", ready.grid, ready.frame, "the image"
        )
        inside = intersect_masks(ready.mask(), strata_map.valid)
        labels = np.unique(strata_map.labels[inside]).tolist()
        if n < 2 * len(labels):
            raise OptionError(f"{len(labels)} strata take at least {2 * len(labels)} points")
        pools = {label: np.flatnonzero(inside & (strata_map.labels == label)) for label in labels}
    drawn: list[tuple[int, int, float]] = []
    for at, (label, pool) in enumerate(pools.items()):
        size = int(np.prod(ready.grid)) if pool is None else len(pool)
        count = min(n // len(pools) + (at < n % len(pools)), size)
        chosen = rng.choice(size if pool is None else pool, count, replace=False)
        drawn += [(place, label, size / count) for place in chosen.tolist()]
    places, stratum, weights = zip(*(drawn[at] for at in rng.permutation(len(drawn))), strict=True)
    more = {} if strata is None else {"stratum": list(stratum), "weight": list(weights)}
    return Sample(ready, np.column_stack(np.unravel_index(places, ready.grid)), more)


def outputs_of(path: PathLike) -> tuple[Path, Path, Path]:
    """The list, the page to label it in, and the GeoJSON. Either kind of list may be named."""
    listed = Path(path)
    if listed.suffix.lower() == ".geojson":
        return listed.with_suffix(".csv"), listed.with_suffix(".html"), listed
    listed, page = with_companion(path, "a list of points", ".csv", ".html")
    return listed, page, listed.with_suffix(".geojson")
