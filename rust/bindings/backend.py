"""maturin's build backend, except that an editable install reads the plugins where they are.

maturin alone would copy them into python/, and edits would have no effect until the next build.
"""

import os
from pathlib import Path

import maturin
from maturin import *  # noqa: F403
from wheel.wheelfile import WheelFile

os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"


def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    os.environ["SIGT_EDITABLE"] = "1"
    name = maturin.build_editable(wheel_directory, config_settings, metadata_directory)
    path = Path(wheel_directory, name)
    with WheelFile(path) as wheel:
        files = {file: wheel.read(file) for file in wheel.namelist() if file != wheel.record_path}
    plugins = [
        os.fsencode(folder)
        for folder in sorted(Path("plugins").resolve().iterdir())
        if folder.is_dir() and not (folder / "pyproject.toml").exists()
    ]
    files["sigt_core.pth"] = b"\n".join([*plugins, files["sigt_core.pth"]])
    with WheelFile(path, "w") as wheel:
        for file, content in files.items():
            wheel.writestr(file, content)
    return name
