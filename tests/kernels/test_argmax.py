import numpy as np
import pytest

import sigt_core as sigt
from sigt_core.kernels.argmax import argmax
from sigt_core.kernels.tensors import BFLOAT16, without_bfloat


def naive(values):
    count = values.shape[-1]
    labels = np.where((values == 0).all(axis=-1), count, values.argmax(axis=-1))
    return np.where(np.isnan(values).any(axis=-1), count + 1, labels)


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f4", "f8", "bfloat16"])
@pytest.mark.parametrize("channels", [1, 2, 4, 5, 8, 19, 33, 254, 255])
def test_the_first_largest_channel_wins_in_any_layout(rng, dtype, channels):
    values = np.round(rng.normal(-1, 2, (2, 21, 29, channels)) * 2) / 2
    for special in (np.nan, -np.nan, np.inf, -np.inf, -0.0, 1e-7):
        values.flat[rng.integers(0, values.size, 40)] = special
    values[0, 3, ::2], values[1, 20, -3:], values[1, 0, 0] = 0, -0.0, -np.inf
    if dtype == "bfloat16":
        values[1, 1, :, -1] = 3e38
        values = (values.astype("f4").view("u4") >> 16).astype("u2").view(BFLOAT16)
    else:
        values = values.astype(dtype)
    expected = naive(without_bfloat(values))
    for place in range(4):
        stored = np.moveaxis(np.moveaxis(values, -1, place).copy(), place, -1)
        labels, top = argmax(stored)
        np.testing.assert_array_equal(labels, expected)
        assert top == channels + 1
    np.testing.assert_array_equal(argmax(values[:, ::-2, 3:])[0], expected[:, ::-2, 3:])
    np.testing.assert_array_equal(argmax(np.asfortranarray(values))[0], expected)


@pytest.mark.parametrize("shape", [(3, 300, 701), (300, 701, 7)])
def test_jobs_join_up(rng, shape):
    values = np.moveaxis(rng.standard_normal(shape, np.float32), np.argmin(shape), -1)
    labels, top = argmax(values)
    np.testing.assert_array_equal(labels, values.argmax(axis=-1))
    assert top == min(shape) - 1


@pytest.mark.parametrize("dtype", ["i1", "f4"])
def test_logits_may_be_whole_and_all_zero(rng, dtype):
    logits = rng.integers(-2, 3, (3, 40, 50)).astype(dtype)
    assert (logits == 0).all(axis=0).any()
    assert sigt.compare(logits.argmax(axis=0), logits, match="none", channel_axis=0).accuracy == 100
