"""The peak memory of the whole `sigt segment` process on a 100 MP photograph (Linux)."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import inputs
import numpy as np
from PIL import Image

# The child reports its own peak: one read by the parent would include the parent's at the fork.
MEASURED = (
    "import sys; from sigt_core.cli import run; status = run(sys.argv[1:]); "
    "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]); sys.exit(status)"
)
ROWS = [
    ("photo.jpg", "-c kmeans"),
    ("photo.jpg", "-c fcm"),
    ("photo.png", "-c kmeans --space lab --painted painted.tif"),
    ("noise.npy", "-c kmeans:max_iter=20"),
    ("noise.npy", "-c fcm:max_iter=20"),
]


def main() -> None:
    print("| `sigt segment -k 8 -o labels.png` | Seconds | Peak MB | Times the image (limit 4) |")
    print("|:--|--:|--:|--:|", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        photo = Image.fromarray(inputs.enlarged(10_000, 10_000))
        photo.save(Path(folder, "photo.jpg"), quality=92)
        photo.save(Path(folder, "photo.png"), compress_level=1)
        # Nearly all 16.8 million colours: the most that the reduction can hold.
        noise = np.random.default_rng(0).integers(0, 256, (10_000, 10_000, 3), np.uint8)
        np.save(Path(folder, "noise.npy"), noise)
        for file, options in ROWS:
            words = ["segment", file, "-k", "8", "-o", "labels.png", *options.split()]
            started = time.perf_counter()
            done = subprocess.run(
                [sys.executable, "-c", MEASURED, *words],
                cwd=folder,
                capture_output=True,
                check=True,
            )
            seconds, peak = time.perf_counter() - started, int(done.stdout.split()[-1]) * 1024
            figures = f"{seconds:.1f} | {peak / 1e6:,.0f} | {peak / noise.nbytes:.1f}"
            print(f"| `{file} {options}` | {figures} |", flush=True)


if __name__ == "__main__":
    main()
