import numpy as np
import pytest
from skimage.color import rgb2lab
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler, normalize

import sigt_core as sigt
from sigt_core import kernels
from sigt_steps import Angle, Lab, PrincipalComponents, Standardize


@pytest.mark.parametrize(
    ("step", "oracle"),
    [
        (Lab(), rgb2lab),
        (Angle(), normalize),
        (Standardize(), StandardScaler().fit_transform),
        (PrincipalComponents(2), PCA(2).fit_transform),
    ],
)
def test_weighted_points_change_as_the_pixels_do_elsewhere(step, oracle):
    rng = np.random.default_rng(0)
    values, counts = rng.integers(0, 256, (50, 3), np.uint8), rng.integers(1, 30, 50)
    pixels = values.repeat(counts, axis=0)
    learnt = step.fit(kernels.Points(values, counts))
    changed = step.transform(pixels.astype(float), learnt, sigt.Image(pixels, "bands", 8))
    np.testing.assert_allclose(changed, oracle(pixels), atol=1e-3)


@pytest.mark.parametrize("value", [-0.1, 1.5])
def test_lab_refuses_floats_outside_0_to_1(value):
    with pytest.raises(sigt.DataError, match="values from 0 to 1"):
        sigt.segment(np.full((5, 5, 3), value), 1, space="lab")
