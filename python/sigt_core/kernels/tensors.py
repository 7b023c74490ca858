"""Other frameworks' tensors as NumPy arrays, by their methods alone, so that none is imported."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

BFLOAT16 = np.dtype([("bfloat16", np.int16)])
"""NumPy has no such floats, so these are only their bits."""


def from_tensor(tensor: Any) -> NDArray[Any]:
    """It shares the tensor's memory, if that is the host's. Its type may be `BFLOAT16`."""
    if type(tensor) is np.ndarray and tensor.dtype.kind != "V":
        return tensor
    dtype = getattr(tensor, "dtype", None)
    is_bfloat = "bfloat16" in str(dtype)
    if hasattr(tensor, "detach"):
        tensor = tensor.detach()
        tensor = tensor.cpu() if hasattr(tensor, "cpu") else tensor
    elif hasattr(tensor, "__cuda_array_interface__") and hasattr(tensor, "get"):
        tensor = tensor.get()
    if is_bfloat and hasattr(tensor, "float"):
        # PyTorch gives NumPy no bfloat16, but it does give the same bits as whole numbers.
        int16 = getattr(sys.modules.get(type(dtype).__module__), "int16", None)
        tensor = tensor.float() if int16 is None else tensor.view(int16)
    if not hasattr(tensor, "__array__"):
        if hasattr(tensor, "numpy"):
            tensor = tensor.numpy()
        elif hasattr(tensor, "__dlpack__"):
            tensor = np.from_dlpack(tensor)
    array = np.asarray(tensor)
    return array.view(BFLOAT16) if is_bfloat and array.itemsize == 2 else array


def without_bfloat(array: NDArray[Any]) -> NDArray[Any]:
    """A bfloat16 is the upper half of a float32."""
    if array.dtype != BFLOAT16:
        return array
    return np.left_shift(array.view(np.uint16), 16, dtype=np.uint32).view(np.float32)
