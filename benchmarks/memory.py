"""The peak memory of the whole `sigt segment` process, into results/memory.csv (Linux)."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import inputs
import numpy as np
import results
from PIL import Image
from scenes import SIDE, write_scene

# The child reports its own peak: one read by the parent would include the parent's at the fork.
MEASURED = (
    "import sys; from sigt_core.cli import run; status = run(sys.argv[1:]); "
    "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]); sys.exit(status)"
)
PHOTO_BYTES, SCENE_BYTES = 10_000**2 * 3, SIDE**2 * 4 * 2
ROWS = [
    ("photo.jpg -c kmeans -o labels.png", PHOTO_BYTES),
    ("photo.jpg -c fcm -o labels.png", PHOTO_BYTES),
    ("photo.png --space lab --painted painted.tif -o labels.png", PHOTO_BYTES),
    ("noise.npy -c kmeans:max_iter=20 -o labels.png", PHOTO_BYTES),
    ("noise.npy -c fcm:max_iter=20 -o labels.png", PHOTO_BYTES),
    ("scene.tif -o labels.tif", SCENE_BYTES),
]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        photo = Image.fromarray(inputs.enlarged(10_000, 10_000))
        photo.save(Path(folder, "photo.jpg"), quality=92)
        photo.save(Path(folder, "photo.png"), compress_level=1)
        # Nearly all 16.8 million colours: the most that the reduction can hold.
        noise = np.random.default_rng(0).integers(0, 256, (10_000, 10_000, 3), np.uint8)
        np.save(Path(folder, "noise.npy"), noise)
        write_scene(str(Path(folder, "scene.tif")), SIDE)
        for words, size in ROWS:
            command = [sys.executable, "-c", MEASURED, "segment", "-k", "8", *words.split()]
            started = time.perf_counter()
            done = subprocess.run(command, cwd=folder, capture_output=True, check=True)
            seconds, peak = time.perf_counter() - started, int(done.stdout.split()[-1]) * 1024
            row = {
                "workload": words,
                "threads": results.EVERY_THREAD,
                "seconds": f"{seconds:.1f}",
                "peak_mb": f"{peak / 1e6:.0f}",
                "image_mb": f"{size / 1e6:.0f}",
            }
            print(row, flush=True)
            results.save(results.MEMORY, row)


if __name__ == "__main__":
    main()
