import pickle
import subprocess
import sys
import tomllib
from pathlib import Path

import sigt_core as sigt


def test_the_stub_matches_the_extension():
    done = subprocess.run(
        [sys.executable, "-m", "mypy.stubtest", "sigt_core._native", "--concise"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout


def test_every_public_name_exists():
    assert {"bench", "kernels", "__version__"} < set(sigt.__all__)
    assert all(getattr(sigt, name) is not None for name in sigt.__all__)


def test_every_bundled_plugin_is_complete_and_listed():
    root = Path(__file__).parents[1]
    settings = tomllib.loads((root / "pyproject.toml").read_text())
    folders = [readme.parent for readme in root.glob("plugins/*/README.md")]
    bundled = [folder for folder in folders if not (folder / "pyproject.toml").exists()]
    groups = settings["project"]["entry-points"].values()
    assert {module for group in groups for module in group.values()} == {
        f"sigt_{folder.name}" for folder in bundled
    }
    assert all(list(folder.glob("tests/test_*.py")) for folder in folders)
    linted = set(settings["tool"]["importlinter"]["root_packages"])
    assert linted == {"sigt_core", *(f"sigt_{folder.name}" for folder in folders)}


def test_results_can_cross_processes(spec):
    scene = sigt.generate(spec())
    found = sigt.segment(scene.image, 3, "fcm")
    originals = found, sigt.compare(scene.labels, found.labels), sigt.bench(spec(), "fcm", 2)
    segmentation, score, results = pickle.loads(pickle.dumps(originals))
    assert (segmentation.memberships == found.memberships).all()
    assert (score.confusion == originals[1].confusion).all()
    assert results.to_dict() == originals[2].to_dict()
