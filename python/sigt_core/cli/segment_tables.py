"""What `sigt segment` prints."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from sigt_core.clustering.segmentation import Segmentation
from sigt_core.reports.table import Table

if TYPE_CHECKING:
    from sigt_core.segmenting.many import Segmented

_BANDS_SHOWN, _MOST_IMAGES, _MOST_SHARES = 6, 200, 16
# The largest unit of which the whole is at least ten.
_UNITS = {
    "areas": ("Area", {"km²": 1e6, "ha": 1e4, "m²": 1.0, "mm²": 1e-6, "µm²": 1e-12}),
    "volumes": ("Volume", {"ml": 1e3, "mm³": 1.0, "µm³": 1e-9}),
}


@dataclass
class OneImage:
    found: Segmentation
    summaries: list[dict[str, Any]]
    """One for each K."""

    def to_dict(self) -> dict[str, Any]:
        return self.summaries[0] if len(self.summaries) == 1 else {"results": self.summaries}

    def tables(self) -> list[Table]:
        quality = _quality_table(self.summaries, self.found)
        if len(self.summaries) > 1:
            return [quality]
        return [_clusters_table(self.summaries[0], is_plain=self.found.space.is_plain), quality]


@dataclass
class ManyImages:
    found: "Segmented"

    def to_dict(self) -> dict[str, Any]:
        return self.found.to_dict()

    def tables(self) -> list[Table]:
        done = [each for each in self.found if not each.failure]
        rows = [
            [each.name, str(len(sizes := each.scalars["sizes"])), f"{sum(sizes):,}", _shares(sizes)]
            for each in done[:_MOST_IMAGES]
        ]
        notes = [f"--sizes and --json list all {len(done):,} images."] * (len(done) > len(rows))
        headers = ["Image", "K", "Pixels", "% in each label"]
        if self.found.model is None:
            headers.append("Centres (mean of the bands)")
            for row, each in zip(rows, done, strict=False):
                row.append(_brightnesses(each.scalars["colors"]))
        tables = [Table("Images", headers, rows, frozenset(["Image"]), notes)]
        if (model := self.found.model) and done:
            fits = [each.scalars for each in done]
            totals = {
                name: np.sum([fit[name] for fit in fits], axis=0).tolist()
                for name in ("sizes", *_UNITS)
                if all(name in fit for fit in fits)
            }
            together = (self.found.joint or fits[0]) | dict.fromkeys(_UNITS) | totals
            tables.append(_clusters_table(together, is_plain=model.space.is_plain))
        return tables


def _shares(sizes: Sequence[int]) -> str:
    shown = (f"{100 * size / max(sum(sizes), 1):5.1f}" for size in sizes[:_MOST_SHARES])
    return " ".join(shown) + " ..." * (len(sizes) > _MOST_SHARES)


def _brightnesses(centers: Sequence[Sequence[float]]) -> str:
    shown = (f"{np.mean(center):6.4g}" for center in centers[:_MOST_SHARES])
    return " ".join(shown) + " ..." * (len(centers) > _MOST_SHARES)


def _clusters_table(fit: Mapping[str, Any], *, is_plain: bool) -> Table:
    def listed(center: Sequence[float]) -> str:
        most = _BANDS_SHOWN if is_plain else _BANDS_SHOWN // 2
        shown = " ".join(f"{value:9.5g}" for value in center[:most])
        return shown + " ..." * (len(center) > most)

    sizes, total = fit["sizes"], max(sum(fit["sizes"]), 1)
    columns = {
        "Label": [str(label) for label in range(1, len(sizes) + 1)],
        "Pixels": [f"{size:,}" for size in sizes],
        "%": [f"{100 * size / total:.1f}" for size in sizes],
    }
    for name, (noun, units) in _UNITS.items():
        if extents := fit.get(name):
            unit = next((u for u, size in units.items() if sum(extents) >= 10 * size), [*units][-1])
            columns[f"{noun} ({unit})"] = [f"{each / units[unit]:,.2f}" for each in extents]
    columns["Centre"] = list(map(listed, fit["colors"]))
    if not is_plain:
        columns["As clustered"] = list(map(listed, fit["centers"]))
    return Table("Clusters", list(columns), list(map(list, zip(*columns.values(), strict=True))))


def _quality_table(summaries: list[dict[str, Any]], last: Segmentation) -> Table:
    from sigt_core.scoring.metrics import quality_indices

    titles = {"k": "K", "objective": "objective", "iterations": "iterations"}
    titles |= {
        name: name for name in ("thresholds", "optimum", "evaluations") if name in summaries[-1]
    }
    titles |= {f"detail {n}": f"{n} (its own)" if n.lower() in titles else n for n in last.details}
    summaries = [s | {f"detail {n}": v for n, v in s["details"].items()} for s in summaries]
    indices = quality_indices(last.quality)
    titles |= {name: index.title or name for name, index in indices.items()}

    def cell(value: Any) -> str:
        if isinstance(value, list):
            return " ".join(map(cell, value))
        if value is None or value != value:
            return "-"
        return value if isinstance(value, str) else f"{value:.6g}"

    rows = [[cell(summary.get(name)) for name in titles] for summary in summaries]
    notes = ["These are of the sample."] * bool(summaries[-1].get("sample"))
    if len(rows) == 1:
        listed = [list(pair) for pair in zip(titles.values(), rows[0], strict=True)][1:]
        return Table("Fit", ["Measure", "Value"], listed, frozenset(["Measure"]), notes)
    for name in ("davies_bouldin", "calinski_harabasz"):
        title, more_is_better = titles[name], indices[name].higher_is_better
        if known := [summary for summary in summaries if summary[name] == summary[name]]:
            best = (max if more_is_better else min)(known, key=lambda summary: summary[name])
            notes.append(f"{title} prefers K = {best['k']}.")
    return Table("Quality by K", list(titles.values()), rows, notes=notes).without_blank_columns()
