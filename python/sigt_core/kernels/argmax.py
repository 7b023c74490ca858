"""The largest of each pixel's channels."""

import math

import numpy as np

from sigt_core import _native
from sigt_core.kernels.arrays import Array, label_type, native
from sigt_core.kernels.tensors import BFLOAT16
from sigt_core.support.limits import check_size

_BFLOAT_INFINITY = 0x7F80


def argmax(values: Array) -> tuple[Array, int]:
    """Along the last axis, in whichever order the axes are stored; and the largest answer.

    The first of equals wins. Where all C channels are zero it gives C, and where one is NaN, C + 1.
    """
    channels = values.shape[-1]
    check_size(values.shape[:-1], channels)
    if values.dtype != BFLOAT16 and not (values.dtype.kind == "f" and values.itemsize <= 8):
        values = values.astype(np.float32 if values.itemsize <= 2 else np.float64)
    order = sorted(range(values.ndim), key=lambda axis: -abs(values.strides[axis]))
    stored, place = native(values.transpose(order)), order.index(values.ndim - 1)
    bits = f"i{stored.itemsize}"
    is_bfloat = stored.dtype == BFLOAT16
    infinity = _BFLOAT_INFINITY if is_bfloat else int(np.array(np.inf, stored.dtype).view(bits))
    del order[place]
    labels = np.empty([values.shape[axis] for axis in order], label_type(channels + 1))
    plane = math.prod(stored.shape[place + 1 :])
    top = _native.argmax(stored.view(bits), channels, plane, infinity, labels)
    return native(labels.transpose([order.index(axis) for axis in range(len(order))])), top
