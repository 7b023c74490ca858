"""The figures that papers on optimisers print."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sigt_core.analysis.analysis import Analysis
from sigt_core.analysis.searches import Search, checkpoints
from sigt_core.analysis.summary import Row, group
from sigt_core.images.preview import PREVIEW_SIDE, thumbnail
from sigt_core.reports.canvas import new_figure
from sigt_core.reports.captions import shown_method
from sigt_core.reports.gallery import mean_colour_preview, shown_maps
from sigt_core.reports.style import colour
from sigt_core.reports.text import shorten
from sigt_core.store.experiment import Pictures

_COLUMNS, _ROWS_PER_PAGE, _MOST_PAGES = 5, 8, 3
_DASHES = ("-", "--", "-.", ":")
_WIDTH = 7.6


def search_figures(analysis: Analysis) -> dict[str, Figure]:
    figures, searches = {}, [search for search in analysis.searches.values() if search.spent]
    for page, grid in enumerate(_pages(analysis), 1):
        suffix = f"-{page}" if page > 1 else ""
        if searches:
            figures[f"convergence{suffix}"] = _convergence(analysis, grid, searches)
        if drawn := _thresholds(analysis, grid):
            figures[f"thresholds{suffix}"] = drawn
    return figures | ({"targets": _targets(analysis, searches)} if searches else {})


def _pages(analysis: Analysis) -> Iterator[list[list[str]]]:
    """Each page's grid of labels. A row is one image at several K, or else several images."""
    first_rows = [rows[0] for rows in analysis.by_image.values()]
    lines = [[row.label for row in rows] for rows in group(first_rows, "image").values()]
    lines = lines if max(map(len, lines)) > 1 else [[row.label for row in first_rows]]
    lines = [line[at : at + _COLUMNS] for line in lines for at in range(0, len(line), _COLUMNS)]
    for start in range(0, min(len(lines), _ROWS_PER_PAGE * _MOST_PAGES), _ROWS_PER_PAGE):
        yield lines[start : start + _ROWS_PER_PAGE]


def _style(analysis: Analysis, search: Search) -> dict[str, Any]:
    index = [summary.clusterer for summary in analysis.overall].index(search.row.clusterer)
    return {"color": colour(index), "linestyle": _DASHES[index % len(_DASHES)], "linewidth": 1.1}


def _panels(
    grid: list[list[str]], height: float, top: float, left: float
) -> tuple[Figure, dict[str, Axes]]:
    """Laid out by arithmetic, as Matplotlib's own layout takes seconds for so many."""
    columns, tall = max(map(len, grid)), height * len(grid) + top + 0.2
    figure, panels = Figure((_WIDTH, tall)), {}
    width = _WIDTH / max(columns, 2)
    for row, line in enumerate(grid):
        for column, label in enumerate(line):
            box = (
                column * width + left,
                tall - top - (row + 1) * height + 0.2,
                width - left - 0.1,
                height - 0.42,
            )
            panels[label] = figure.add_axes(tuple(np.divide(box, [_WIDTH, tall] * 2).tolist()))
            panels[label].set_title(shorten(label, 90 // max(columns, 2) + 6), fontsize=7, pad=3)
    return figure, panels


def _convergence(analysis: Analysis, grid: list[list[str]], searches: Sequence[Search]) -> Figure:
    height = 1.2 if max(map(len, grid)) > 3 else 2.2
    figure, panels = _panels(grid, height, 0.45, 0.5)
    evaluations = checkpoints(searches)
    handles: dict[str, Any] = {}
    for label, axes in panels.items():
        on_image, levels = (
            [search for search in searches if search.row.label == label],
            list[float](),
        )
        for search in on_image:
            (low, median, high), style = search.quartiles(evaluations), _style(analysis, search)
            axes.fill_between(evaluations, low, high, color=style["color"], alpha=0.15, linewidth=0)
            (handles[search.row.clusterer],) = axes.plot(evaluations, median, **style)
            # The first few evaluations are far off, and would flatten the rest.
            levels += [median[len(evaluations) // 10], low[-1], high[-1]]
        if on_image and (optimum := on_image[0].optimum) is not None:
            handles["optimum "] = axes.axhline(optimum, color="#222222", linewidth=0.7)
            levels.append(optimum)
        if levels and (span := np.ptp(levels)):
            axes.set_ylim(min(levels) - span / 12, max(levels) + span / 12)
        axes.set_xlim(0, evaluations[-1])
        axes.xaxis.set_major_locator(MaxNLocator(3))
        axes.yaxis.set_major_locator(MaxNLocator(3))
        axes.yaxis.set_major_formatter("{x:.6g}")
        axes.tick_params(labelsize=6, length=2, pad=1)
    order = sorted(handles, key=lambda name: name == "optimum ")
    names, lines = [shorten(name, 22) for name in order], [handles[name] for name in order]
    figure.legend(lines, names, loc="upper center", ncols=min(len(names), 7), fontsize=8)
    objective = shorten(searches[0].row.method.minimises)
    figure.supxlabel(f"Evaluations, against {objective}", fontsize=8, y=0.004, va="bottom")
    return figure


def _targets(analysis: Analysis, searches: Sequence[Search]) -> Figure:
    figure, x = new_figure(5.6, 3.2), checkpoints(searches, is_logarithmic=True)
    axes = figure.add_subplot(xscale="log", ylim=(0, 1), xlim=(1, max(x[-1], 2)))
    handles = {}
    for name in dict.fromkeys(search.row.clusterer for search in searches):
        of_method = [search for search in searches if search.row.clusterer == name]
        shares = np.mean([search.reached(x) for search in of_method], axis=0)
        style = _style(analysis, of_method[0])
        (handles[name],) = axes.plot(x, shares, drawstyle="steps-post", **style)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter("")
    axes.set(xlabel="Evaluations", ylabel="Share of targets reached")
    axes.grid()
    figure.legend(
        handles.values(), [shorten(name, 22) for name in handles], loc="outside right upper"
    )
    return figure


def _thresholds(analysis: Analysis, grid: list[list[str]]) -> Figure | None:
    method = shown_method(analysis)
    rows = {row.label: row for row in analysis.rows if row.clusterer == method}
    if not any(len(trial.thresholds) for row in rows.values() for trial in row.records):
        return None
    figure, panels = _panels(grid, 1.25 if max(map(len, grid)) > 3 else 2.2, 0.1, 0.1)
    for label, axes in panels.items():
        axes.set(xlim=(0, 1), ylim=(0, 1))
        axes.set_axis_off()
        if label in rows and (pictures := analysis.experiment.pictures(label)):
            _picture_and_histogram(axes, analysis, rows[label], pictures)
    return figure


def _picture_and_histogram(axes: Axes, analysis: Analysis, row: Row, pictures: Pictures) -> None:
    maps = shown_maps(analysis.experiment, row, pictures)
    if not (best := maps.get("best") or maps.get("sample")):
        return
    picture = mean_colour_preview(pictures, thumbnail(best.labels, best.labels.shape, PREVIEW_SIDE))
    inset = axes.inset_axes((0, 0, 0.55, 1))
    inset.imshow(picture, cmap="gray", vmin=0, vmax=255, interpolation="none")
    inset.set_axis_off()
    (low, high, bins), (_, bin_indices, counts) = pictures.edges, pictures.histogram.T
    heights = np.bincount(bin_indices, counts, int(bins))
    # A spike at black or white would flatten the rest.
    top = np.quantile(heights[heights > 0], 0.98)
    edges = np.linspace(0.58, 1, int(bins) + 1)
    axes.stairs(np.minimum(heights / top, 1) * 0.9, edges, fill=True, color="#999999")
    cuts = 0.58 + 0.42 * (best.trial.thresholds - low) / (high - low)
    axes.vlines(cuts, 0, 1, color=colour(5), linewidth=0.6)
    listing = shorten(", ".join(f"{cut:.5g}" for cut in best.trial.thresholds), 34)
    axes.text(0.5, -0.04, listing, fontsize=6, ha="center", va="top")
