import base64
import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import sigt_core as sigt

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")


@pytest.mark.skipif(not BROWSER, reason="Chromium is not installed")
def test_points_are_labelled_in_a_browser(rng):
    from playwright.sync_api import sync_playwright

    image, name = rng.integers(0, 256, (50, 70), np.uint8), "<i>'&.csv"
    drawn, errors = sigt.sample(image, 12, output=name), []
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=BROWSER).new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(Path(name).with_suffix(".html").absolute().as_uri())
        page.get_by_placeholder("class 2", exact=True).fill('=1 "bright", <b>')
        page.keyboard.press("Enter")
        for at in range(12):
            if at == 5:
                page.keyboard.press("7")
                page.reload()
                page.keyboard.press("Backspace")
            png = base64.b64decode(page.get_attribute("#near", "src").partition(",")[2])
            middle = np.asarray(Image.open(io.BytesIO(png)))[32, 32]
            assert middle == image[tuple(drawn.places[at])]
            page.keyboard.press("2" if middle > 127 else "1")
        assert "All 12" in page.inner_text("#state")
        assert not page.query_selector_all("i, b")
        with page.expect_download() as download:
            page.click("#save")
        download.value.save_as("saved.csv")
    assert not errors
    assert ',"\'=1 ""bright"", <b>"' in Path("saved.csv").read_text()
    score = sigt.compare_points("saved.csv", image > 127)
    assert (score.accuracy, score.points) == (100, 12)
    assert [row.name for row in score.classes] == ["1", '=1 "bright", <b>']
