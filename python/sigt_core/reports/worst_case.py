"""The picture of a worst case: the image, its classes, and what each method made of them."""

import textwrap
from itertools import islice

import numpy as np
from matplotlib.axes import Axes

from sigt_core.analysis.analysis import Analysis
from sigt_core.images.preview import PREVIEW_SIDE, thumbnail
from sigt_core.kernels.arrays import Array
from sigt_core.reports.canvas import FIGURE_MARK, new_figure, render, styled
from sigt_core.reports.gallery import shown_maps
from sigt_core.reports.style import colour, coloured
from sigt_core.reports.text import number, plain, shorten
from sigt_core.store.experiment import GALLERY_SIZE, Pictures
from sigt_core.support.files import Output, bytes_output


def picture(confirmation: Analysis, verdict: str) -> Output:
    """Shows the realisation on which the first method has its median score."""
    realisations = list(islice(confirmation.by_image.values(), GALLERY_SIZE))
    realisations.sort(key=lambda rows: rows[0].mean_or_worst or 0)
    rows = realisations[len(realisations) // 2]
    pictures = confirmation.experiment.pictures(rows[0].label)
    assert pictures is not None
    assert pictures.reference is not None
    colour_of = {label: label - 1 for label in np.unique(pictures.reference).tolist()}
    maps = {"True classes": _coloured(pictures.reference, colour_of)}
    for row in rows:
        sample = shown_maps(confirmation.experiment, row, pictures).get("sample")
        if sample and sample.score:
            matched = {c: colour_of[label] for c, label in sample.score.matching.items()}
            title = f"{shorten(row.clusterer, 24)}: {number(row.mean_or_worst, 1)}%"
            maps[title] = _coloured(sample.labels, matched)
    with styled([verdict]):
        figure = new_figure(2.1 * (len(maps) + 2.5), 2.6)
        *panels, last = figure.subplots(
            1, len(maps) + 2, width_ratios=[1] * (len(maps) + 1) + [1.5]
        )
        for axes, (title, values) in zip(
            panels, [("Image", pictures.preview), *maps.items()], strict=True
        ):
            axes.imshow(values, cmap="gray", vmin=0, vmax=255, interpolation="nearest")
            axes.set(title=title, xticks=[], yticks=[], frame_on=False)
        _histograms(last, pictures, rows[0].records[0].centers)
        figure.suptitle(textwrap.fill(plain(verdict), 130), fontsize=9)
        return bytes_output(render(figure, "png"), FIGURE_MARK)


def _coloured(labels: Array, colour_of: dict[int, int]) -> Array:
    small = thumbnail(labels, labels.shape, PREVIEW_SIDE)
    return coloured(small, colour_of, None)


def _histograms(axes: Axes, pictures: Pictures, centers: Array) -> None:
    (low, high, bins), (labels, bin_indices, counts) = pictures.edges, pictures.histogram.T
    edges = np.linspace(low, high, int(bins) + 1)
    for label in np.unique(labels).tolist():
        heights = np.bincount(bin_indices[labels == label], counts[labels == label], int(bins))
        axes.stairs(heights, edges, fill=True, color=colour(label - 1), alpha=0.6)
    for center in centers:
        axes.axvline(center.mean(), color="#222222", linewidth=0.9, linestyle="--")
    name = "Brightness" if pictures.preview.ndim == 3 else "Value"
    axes.set(title=f"{name} by class" + (", and the centres" if len(centers) else ""), yticks=[])
    axes.spines["left"].set_visible(False)
