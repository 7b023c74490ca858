"""One offline page that shows each point in its surroundings, and takes its class."""

import base64
from hashlib import sha256
from pathlib import Path

import numpy as np

from sigt_core.images.preview import displayed, thumbnail
from sigt_core.libraries.sample import Sample
from sigt_core.reports.html import environment
from sigt_core.reports.style import picture_uri

_RADIUS, _OVERVIEW_SIDE = 32, 480
_SIDE = 2 * _RADIUS + 1


def page(sample: Sample, name: str, mark: str) -> str:
    image, grid = sample.image, sample.image.grid
    show, points, overviews = displayed(image, _OVERVIEW_SIDE), [], {}
    for *slices, row, column in sample.places.tolist():
        pixels, key = image.pixels[tuple(slices)], "".join(map(str, slices))
        valid = None if image.valid is None else image.valid[tuple(slices)]
        if key not in overviews:
            mask = None if valid is None else thumbnail(valid, grid[-2:], _OVERVIEW_SIDE)
            overviews[key] = picture_uri(show(thumbnail(pixels, grid[-2:], _OVERVIEW_SIDE), mask))
        window = tuple(slice(max(at - _RADIUS, 0), at + _RADIUS + 1) for at in (row, column))
        patch = show(pixels[window], None if valid is None else valid[window])
        # Past the image's edge it is black, so that the point is always in the middle.
        before = [max(_RADIUS - at, 0) for at in (row, column)]
        margins = [(b, _SIDE - b - side) for b, side in zip(before, patch.shape, strict=False)]
        patch = np.pad(patch, margins + [(0, 0)] * (patch.ndim - 2))
        place = [(row + 0.5) / grid[-2], (column + 0.5) / grid[-1]]
        points.append({"near": picture_uri(patch), "overview": key, "place": place})
    script = (Path(__file__).parent / "templates" / "labelling.js").read_text()
    # Another image, or other points, must not find these labels in the browser's storage.
    key = sha256(repr((sample.table, points)).encode()).hexdigest()[:32]
    data = {
        "name": name,
        "key": key,
        "table": sample.table,
        "points": points,
        "overviews": overviews,
    }
    script_hash = base64.b64encode(sha256(script.encode()).digest()).decode()
    template = environment().get_template("labelling.html")
    return template.render(data=data, script=script, script_hash=script_hash, mark=mark, side=_SIDE)
