"""Whether an xarray's scale and no-data value still describe its values.

xarray keeps an array's attributes through any computation, but drops its `encoding`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sigt_core.kernels.arrays import Array
from sigt_core.support.errors import DataError

# Each attribute of a scale, and the value at which it changes nothing.
_NEUTRAL = {"scale_factor": 1, "scales": 1, "add_offset": 0, "offsets": 0}


def nodata_in(attributes: Mapping[str, Any]) -> Any:
    return attributes.get("_FillValue", attributes.get("nodata"))


def valid_attributes(source: Any, values: Array, inherited: Mapping[str, Any]) -> dict[str, Any]:
    """Its own and its dataset's attributes, or none for a mask. Raises if they may be stale."""
    attributes = {**inherited, **getattr(source, "attrs", {})}
    scales = [n for n, one in _NEUTRAL.items() if np.any(np.not_equal(attributes.get(n, one), one))]
    nodata = nodata_in(attributes)
    has_nodata = nodata is not None and not np.isnan(np.float64(nodata)).all()
    if not (scales or has_nodata) or _is_as_read(source, values, is_scaled=bool(scales)):
        return attributes
    if _is_binary(values):
        return {}
    # rioxarray gives all that it reads this coordinate and a scale, if only of 1.
    is_computed = "spatial_ref" in getattr(source, "coords", ()) and bool(
        attributes.keys() & _NEUTRAL.keys()
    )
    # In an array that was made by hand, a scale is for packed values, which are integers.
    if scales and (is_computed or values.dtype.kind == "f"):
        raise _stale(scales[0], attributes[scales[0]])
    if has_nodata and is_computed and not _is_still_marked(values, nodata):
        raise _stale("no-data value", nodata)
    return attributes


def _is_as_read(source: Any, values: Array, *, is_scaled: bool) -> bool:
    """`*=` and `copy(data=...)` keep the encoding, so the values must also suit the file's type."""
    encoding = getattr(source, "encoding", {})
    if not (stored := encoding.get("dtype", encoding.get("rasterio_dtype"))):
        return False
    if np.dtype(stored).name == values.dtype.name:
        return True
    # Masking makes a file's values floats, and leaves whole ones whole.
    if "dtype" not in encoding or values.dtype.kind != "f":
        return False
    return not is_scaled or np.dtype(stored).kind == "f" or not (values % 1 > 0).any()


def _is_binary(values: Array) -> bool:
    """Whether it is the result of a comparison, in any type. One row rules most out."""
    parts = (values[(0,) * (values.ndim - 1)], values) if values.size else ()
    return all(((part == 0) | (part == 1) | np.isnan(part)).all() for part in parts)


def _is_still_marked(values: Array, nodata: float) -> bool:
    """Arithmetic moves the no-data value, and makes zeros that are data; `where` does neither."""
    if (values == nodata).any():
        return nodata != 0
    return bool(np.isnan(values).any())


def _stale(name: str, value: object) -> DataError:
    return DataError(
        f"the xarray's values are not as they were read, so its {name} ({value}) may no longer "
        "hold; open the file with mask_and_scale=True before you compute, or call .attrs.clear() "
        "on the result to have its values taken as they are"
    )
