import numpy as np
import pytest
from skimage import data, metrics

import sigt_core as sigt

IMAGES = {
    "grey": lambda: data.camera()[100:230, 150:300],
    "colour": lambda: data.chelsea()[:90, :120],
    "16 bits": lambda: data.coins()[:80].astype(np.uint16) * 257,
    "volume": lambda: data.camera()[:120, 180:210].reshape(12, 15, 20),
}


@pytest.mark.parametrize("name", IMAGES)
def test_psnr_and_ssim_are_scikit_images(name):
    image, axis = IMAGES[name](), -1 if name == "colour" else None
    found, painted = sigt.segment(image, 4, "fcm", channel_axis=axis), np.zeros(image.shape)
    for label in range(1, 5):
        painted[found.labels == label] = image[found.labels == label].mean(axis=0)
    pair, span = (np.float64(image), painted), np.iinfo(image.dtype).max
    wang = {"gaussian_weights": True, "use_sample_covariance": False, "channel_axis": axis}
    assert found["psnr"] == pytest.approx(metrics.peak_signal_noise_ratio(*pair, data_range=span))
    assert found["ssim"] == pytest.approx(
        metrics.structural_similarity(*pair, data_range=span, **wang)
    )


def test_masked_pixels_do_not_count():
    image = data.camera()[100:200, 150:250]
    mask = np.broadcast_to(np.arange(100) < 60, image.shape)
    masked, cut = (
        sigt.segment(image, 3, "threshold", mask=mask),
        sigt.segment(image[:, :60], 3, "threshold"),
    )
    assert [masked["psnr"], masked["ssim"]] == pytest.approx([cut["psnr"], cut["ssim"]])


def test_a_perfect_picture_has_a_finite_score():
    found = sigt.segment(np.eye(20, dtype=np.uint8) * 200, 2)
    assert [found["psnr"], found["ssim"]] == pytest.approx([100, 1])
