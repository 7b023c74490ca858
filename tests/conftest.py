import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import sigt_core as sigt
from sigt_core.cli import run

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("SIGT_EXAMPLES", 60)),
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def state(tmp_path_factory):
    """The digests of the tests' results stay out of the user's home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Each test works in a folder of its own, and leaves the threads as it found them."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SIGT_TRACEBACK", raising=False)
    yield tmp_path
    sigt.set_threads()


@pytest.fixture(scope="session")
def data():
    """Real images that may not be redistributed."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real images are not here")
    return folder


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def spec():
    def make(**changes):
        clusters = [
            {"percent": 40, "distribution": "uniform", "width": 50},
            {"percent": 25, "distribution": "binomial", "width": 60, "separation": 5},
            {"percent": 35, "distribution": "geometric", "width": 70, "separation": 2},
        ]
        return {"size": [48, 64], "cluster": clusters, **changes}

    return make


@dataclass
class Output:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def refuses(self, *words):
        """Bad input: status 2, and a last line that holds all the words."""
        assert self.status == 2, self.err
        assert "Traceback" not in self.err
        for word in words:
            assert str(word) in self.err.strip().splitlines()[-1]


@pytest.fixture
def cli(capfd):
    def call(*words):
        capfd.readouterr()
        status = run(list(map(str, words)))
        return Output(status, *capfd.readouterr())

    return call


@pytest.fixture
def launch():
    """Starts `sigt` as a process of its own."""
    started = []

    def start(*words, **options):
        command = [sys.executable, "-m", "sigt_core", *map(str, words)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, **pipes, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def wait_until():
    import time

    def wait(condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.01)

    return wait


@pytest.fixture
def write_map():
    """Saves rows x columns (x bands) with GDAL, by default at 10 m in UTM."""
    import rasterio

    def write(path, values, side=10, corner=(5e5, 4e6), driver="GTiff", **options):
        bands = np.moveaxis(np.atleast_3d(values), -1, 0)
        place = rasterio.Affine(side, 0, corner[0], 0, -side, corner[1])
        options = {"crs": "EPSG:32618", "transform": place, "dtype": bands.dtype, **options}
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with rasterio.open(path, "w", driver, *bands.shape[:0:-1], len(bands), **options) as file:
            file.write(bands)
        return str(path)

    return write


@pytest.fixture
def fields():
    """Pixels and true labels: four classes of noisy spectra, in squares."""

    def make(rows=60, columns=80, bands=4, dtype="u2", seed=0):
        rng = np.random.default_rng(seed)
        truth = np.kron(
            rng.integers(1, 5, (rows // 10 + 1, columns // 10 + 1)), np.ones((10, 10), int)
        )
        truth = truth[:rows, :columns].astype("u1")
        spectra = 45 * np.arange(5)[:, None] + np.random.default_rng(1).integers(0, 30, (5, bands))
        pixels = (spectra[truth] + rng.normal(0, 3, (rows, columns, bands))) * (
            1 if dtype == "u1" else 20
        )
        return pixels.astype(dtype), truth

    return make


@pytest.fixture
def by_windows(monkeypatch):
    """From the call on, a raster of a few tiles counts as large, and a window is one tile."""

    def lower():
        monkeypatch.setattr("sigt_core.support.limits.LARGE_PIXELS", 10_000)
        monkeypatch.setattr("sigt_core.images.windows._WINDOW_PIXELS", 1)

    return lower
