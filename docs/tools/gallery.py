"""The gallery: each layout and each degradation of one spec."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import sigt_core as sigt

CLUSTERS = [
    {"percent": percent, "distribution": "normal", "width": 40, "start": start}
    for percent, start in ((40, 40), (35, 110), (25, 180))
]
COLOURS = [
    {"percent": percent, "mean": mean, "sd": 14}
    for percent, mean in ((40, [40, 90, 160]), (35, [220, 160, 40]), (25, [50, 160, 120]))
]


def gallery(target: Path) -> None:
    radius = np.hypot(*(np.indices((256, 256)) - 127.5))
    own = Path("rings.png")
    sigt.write_image(own, (radius // 45 % 3).astype(np.uint8))
    changes: dict[str, dict[str, object]] = {
        **{name: {"layout": name} for name in ("random", "voronoi", "blobs", "stripes")},
        "your own map": {"layout": str(own)},
        "mean and sd, 3 bands": {"cluster": COLOURS},
        **{
            f"{name} = {amount}": {"degrade": {name: amount}}
            for name, amount in dict(gaussian=30, rician=40, salt_and_pepper=0.15, bias=0.5).items()  # noqa: C408
        },
    }
    figure = Figure((10, 4.5), layout="constrained")
    for place, (title, change) in enumerate(changes.items(), 1):
        spec = {"size": [256, 256], "layout": "voronoi", "cluster": CLUSTERS, **change}
        axes = figure.add_subplot(2, 5, place)
        axes.imshow(sigt.generate(spec).image, "gray", vmin=0, vmax=255, interpolation="nearest")
        axes.set_title(title, fontsize=10)
        axes.set_axis_off()
    figure.savefig(target, dpi=100)
