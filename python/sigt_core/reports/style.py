"""Colours that readers with colour blindness can tell apart, and small PNG pictures."""

import base64
import io
from collections.abc import Mapping
from functools import cache

import numpy as np

from sigt_core.images.colours import COLOURS
from sigt_core.kernels.arrays import Array, Mask

MARKERS = "osD^vP<X>*"
_UNMATCHED, _LEFT_OUT = "#3b3b3b", "#ffffff"


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


@cache
def palette() -> Array:
    """RGB rows: the colours, then one for unmatched clusters and one for pixels left out."""
    names = (*COLOURS, _UNMATCHED, _LEFT_OUT)
    return np.array([list(bytes.fromhex(name[1:])) for name in names], np.uint8)


def colour_codes(labels: Array, places: Mapping[int, int], counted: Mask | None) -> Array:
    """Indices into `palette`; `places` gives the colour of each label that has one."""
    if labels.dtype == np.uint8:
        distinct, where = np.arange(256), labels
    else:
        distinct, where = np.unique(labels, return_inverse=True)
    codes = [places[n] % len(COLOURS) if n in places else len(COLOURS) for n in distinct.tolist()]
    coded = np.array(codes, np.uint8).take(where).reshape(labels.shape)
    return coded if counted is None else np.where(counted, coded, np.uint8(len(COLOURS) + 1))


def data_uri(data: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def picture_uri(pixels: Array, *, is_coded: bool = False) -> str:
    from PIL import Image

    picture, file = Image.fromarray(np.ascontiguousarray(pixels)), io.BytesIO()
    if is_coded:
        picture.putpalette(palette()[: int(pixels.max()) + 1].tobytes())
    picture.save(file, "PNG", compress_level=1)
    return data_uri(file.getvalue(), "image/png")
