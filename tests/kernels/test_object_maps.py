"""Connected components and their overlaps, against SciPy."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

import sigt_core as sigt
from sigt_core import kernels
from sigt_core.kernels.object_maps import most_pairs

SHAPES = [(200,), (1, 1), (37, 1), (9, 64), (40, 131), (5, 1, 70), (7, 6, 1), (6, 11, 13)]


def numbered(labels, connectivity):
    """SciPy's components of each label, renumbered by their first pixels."""
    structure = ndimage.generate_binary_structure(labels.ndim, connectivity)
    ids = np.zeros(labels.shape, np.int64)
    for label in np.unique(labels[labels != 0]):
        parts = ndimage.label(labels == label, structure)[0]
        ids += np.where(parts, parts + ids.max(), 0)
    flat = np.append(0, ids)
    _, firsts, inverse = np.unique(flat, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[inverse][1:].reshape(labels.shape)


@pytest.mark.parametrize("shape", [*SHAPES, (3, 310, 301)])
@pytest.mark.parametrize("connectivity", [1, 2, 3])
def test_components_are_scipys(shape, connectivity):
    rng = np.random.default_rng(len(shape))
    for dtype, share in [("u1", 0.1), ("i8", 0.5), (">u2", 0.97), ("?", 0.3), ("u8", 0)]:
        labels = (rng.integers(1, 3, shape) * (rng.random(shape) < share)).astype(dtype)
        mask = rng.random(shape) < 0.9 if dtype == "i8" else None
        objects = kernels.objects(labels, connectivity, mask=mask)
        expected = numbered(labels if mask is None else labels * mask, connectivity)
        assert np.array_equal(objects.paint(), expected)
        assert np.array_equal(objects.sizes, np.bincount(expected.ravel())[1:])
        assert np.array_equal(objects.labels, labels.ravel()[objects.first_pixels])


@pytest.mark.parametrize("shape", SHAPES)
def test_overlaps_of_labels_are_counted_pixel_by_pixel(shape):
    rng = np.random.default_rng(1)
    first, second = (np.sort(rng.integers(0, 9, shape)) * 2**40 for _ in range(2))
    one, other = kernels.objects(first, None), kernels.objects(second, None)
    assert sorted(one.labels) == sorted({*first.ravel()} - {0})
    expected = [
        [row, column, shared]
        for row, true in enumerate(one.labels)
        for column, given in enumerate(other.labels)
        if (shared := np.count_nonzero((first == true) & (second == given)))
    ]
    assert one.overlaps(other).tolist() == expected


@pytest.mark.parametrize("shape", [(30, 40), (14, 15, 16)])
@pytest.mark.parametrize("steps", [1, 3])
def test_dilation_goes_across_faces_and_edges(shape, steps):
    mask = np.random.default_rng(2).random(shape) < 0.004
    objects, structure = kernels.objects(mask), ndimage.generate_binary_structure(len(shape), 2)
    grown = objects.paint(np.ones(len(objects), bool), steps)
    assert np.array_equal(grown, ndimage.binary_dilation(mask, structure, steps))


def test_the_matching_has_the_most_pairs_and_then_the_greatest_shares():
    rng = np.random.default_rng(3)
    for _ in range(50):
        shares = rng.random((8, 9)) * (rng.random((8, 9)) < 0.25)
        rows, columns = np.nonzero(shares)
        chosen = shares[rows, columns][most_pairs(rows, columns, shares[rows, columns])]
        best = shares[linear_sum_assignment(100 * (shares > 0) + shares, maximize=True)]
        assert len(chosen) == np.count_nonzero(best)
        assert chosen.sum() == pytest.approx(best.sum())


def test_bad_input_is_an_error():
    objects = kernels.objects([[1, 0, 1]])
    for call in (
        lambda: kernels.objects([[0.5]]),
        lambda: kernels.objects([[1]], connectivity=8),
        lambda: kernels.objects([[1]], mask=np.ones(3, bool)),
        lambda: objects.paint(np.ones(1, np.uint8)),
        lambda: objects.paint(np.ones(2)),
        lambda: objects.overlaps(kernels.objects([[1]])),
    ):
        with pytest.raises(sigt.SigtError):
            call()
