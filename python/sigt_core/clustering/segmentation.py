"""What one fit gave. All but the clusterer's own answer is made on demand."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sigt_core import kernels
from sigt_core.clustering.model import Model, Reading, largest_mean
from sigt_core.clustering.partition import Partition, as_centers, of_labels
from sigt_core.clustering.prepared import Prepared, View
from sigt_core.clustering.quality import fuzzy_quality, hard_quality
from sigt_core.images.colours import label_colours
from sigt_core.images.pixel_size import PixelSize, label_counts
from sigt_core.images.preview import thumbnail
from sigt_core.images.roles import gap_labels
from sigt_core.images.windows import Blocks
from sigt_core.images.write import array_output
from sigt_core.kernels.arrays import Array, Floats
from sigt_core.kernels.specks import without_specks
from sigt_core.kernels.tables import labels_in
from sigt_core.plugins.api import Clusterer, Fit
from sigt_core.scoring.metrics import MetricLike, as_metric
from sigt_core.support.cached import cached_property
from sigt_core.support.errors import ClustererError, OptionError
from sigt_core.support.files import Output, PathLike, result_mark, write_files
from sigt_core.support.limits import shape_text

if TYPE_CHECKING:
    from sigt_core.images.xarrays import Coordinates


class Segmentation:
    """One image's clusters. It is not made directly: `segment` returns one.

    Cluster k of `labels` is row k - 1 of `centers` and `colors`. `found["psnr"]` gives any score
    that needs no reference.

    Attributes
    ----------
    image : Image
        What was clustered.
    goal : Goal
        What the `objective` is.

    Examples
    --------
    >>> import numpy as np
    >>> import sigt_core as sigt
    >>> found = sigt.segment(np.array([[0, 2, 4, 12]], np.uint8), 2)
    >>> found.sizes.tolist(), found.painted.tolist()
    ([3, 1], [[2, 2, 2, 12]])
    """

    min_size = 1
    """Internal: regions of fewer pixels are merged away. Set it before using `labels`."""
    reading = Reading()
    """Internal: how the bands were gathered, for the model."""
    coordinates: "Coordinates | None" = None
    """Internal: those of the xarray that was given."""

    def __init__(
        self,
        prepared: Prepared,
        clusterer: Clusterer,
        fit: Fit,
        labels: Partition | Array,
        seconds: float,
    ) -> None:
        self._prepared, self._clusterer = prepared, clusterer
        self.image, self.space = prepared.image, prepared.space
        self.goal = clusterer.goal()
        self.fit = fit
        """The clusterer's answer, but for its labels."""
        self.seconds = seconds
        """The clusterer's own time."""
        self.own_labels: Array | None = None
        """Internal: a spatial clusterer's map, as it numbered it."""
        if isinstance(labels, Partition):
            self.partition = labels
        else:
            self.own_labels = labels

    def __repr__(self) -> str:
        return f"Segmentation({self.describe()}; K = {len(self.centers)})"

    def describe(self) -> str:
        """How the image was understood."""
        return self.image.describe()

    def __getitem__(self, metric: MetricLike) -> float:
        """Any score that needs no reference, such as `"psnr"`."""
        found = as_metric(metric)
        if found.metric.needs_reference:
            raise OptionError(f"{found.text} needs a reference; give the labels to sigt.compare")
        return found.measure(self)

    def __getstate__(self) -> dict[str, Any]:
        """A user's function may not pickle, and only the model needs it."""
        is_needed = self.fit.parameters is not None
        warnings = self.warnings
        return vars(self) | {
            "_clusterer": self._clusterer if is_needed else None,
            "warnings": warnings,
        }

    @property
    def _view(self) -> View:
        return self._prepared.distinct if self.own_labels is None else self._prepared.pixels

    @property
    def points(self) -> kernels.Points:
        """What `partition` labels, in the space that was clustered."""
        return self._view.points

    @cached_property
    def partition(self) -> Partition:
        """For scores: the `labels` of `points` from 0, and the `centers`, in the fit's order."""
        assert self.own_labels is not None
        valid, given = self.image.valid, self.fit.centers
        inside = self.own_labels.reshape(-1) if valid is None else self.own_labels[valid]
        # Centres among a clusterer's own features say nothing of the image.
        bands = self.points.bands
        fits = np.size(given) == len(np.atleast_1d(given)) * bands  # type: ignore[arg-type]
        centers = as_centers(given, bands) if given is not None and fits else None
        return of_labels(self.points, inside, centers)

    @cached_property
    def _used(self) -> tuple[int, bool]:
        """How many clusters have pixels, and whether some pixels are in none."""
        if self.own_labels is None:
            has_noise = self.partition.has_noise
            return len(labels_in(self.partition.labels)) - has_noise, has_noise
        used = labels_in(self.own_labels, self.image.valid)
        return len(used) - len(gaps := gap_labels(used)), bool(gaps)

    @property
    def k(self) -> int:
        """The K that was found: the clusters that have pixels."""
        return self._used[0]

    @cached_property
    def _colors(self) -> Floats:
        centers, labels = self.partition.centers, self.partition.labels
        if self.space.is_plain:
            return centers
        return kernels.means(self._view.reduction.points, labels, len(centers))

    @cached_property
    def numbers(self) -> Array:
        """The cluster's number for each label of `partition`."""
        return self.partition.numbers(self.points, None if self.space.is_plain else self._colors)

    @cached_property
    def _order(self) -> Array:
        return self.numbers.argsort()[self.partition.has_noise :]

    @cached_property
    def labels(self) -> Array:
        """1..K by rising brightness, and 0 where pixels are masked or in no cluster."""
        labels = self._view.reduction.label_map(self.partition.labels, self.numbers)
        labels = labels.reshape(self.image.grid)
        return without_specks(labels, self.min_size) if self.min_size > 1 else labels

    @cached_property
    def centers(self) -> Floats:
        """In the space that was clustered."""
        return self.partition.centers[self._order]

    @cached_property
    def colors(self) -> Floats:
        """The centres in the image's own units."""
        return self._colors[self._order]

    @property
    def iterations(self) -> int | None:
        """How many the clusterer made, if it says."""
        return self.fit.iterations

    @property
    def history(self) -> Floats:
        """The objective at the start and after each iteration."""
        return np.asarray(self.fit.history)

    @property
    def thresholds(self) -> Floats | None:
        """If they made the labels. A value equal to one is in the lower class."""
        return None if self.fit.thresholds is None else np.array(self.fit.thresholds, np.float64)

    @property
    def details(self) -> Mapping[str, float | str]:
        """Settings that the clusterer chose for itself."""
        return self.fit.details

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """What to know before trusting this fit."""
        is_blind = self.image.valid is not None and not self._clusterer.takes_mask()
        ours = {
            "it changed its input": self.fit.changed_input,
            "it left pixels in no cluster, which count as wrong": self._used[1],
            "it was not given the mask, so it clustered the masked pixels too": is_blind,
        }
        return (*self.fit.warnings, *(text for text, holds in ours.items() if holds))

    @cached_property
    def _spreads(self) -> kernels.Spreads:
        return kernels.spreads(self.points, self.partition.labels, self.partition.centers)

    @property
    def objective(self) -> float:
        """What the clusterer minimised or, if it does not say, the sum of squared distances."""
        given = self.fit.objective
        return float(self._spreads.squares[self._order].sum()) if given is None else given

    @property
    def sizes(self) -> Array:
        """The pixels of each cluster."""
        if self.min_size > 1:
            return label_counts(self.labels, len(self.centers))[1:]
        return self._spreads.weights[self._order].astype(np.int64)

    @cached_property
    def _pixel_size(self) -> PixelSize:
        return PixelSize(self.image.frame, self.image.grid)

    @cached_property
    def _extents(self) -> Floats:
        return self._pixel_size.totals(self.labels, np.append(0, self.sizes))[1:]

    @property
    def areas(self) -> Floats | None:
        """Of each cluster in square metres, if the file gives the size of a picture's pixels."""
        factor = {"m²": 1.0, "mm²": 1e-6}.get(self._pixel_size.unit or "")
        return None if factor is None else self._extents * factor

    @property
    def volumes(self) -> Floats | None:
        """Of each cluster in cubic millimetres, if the file gives the size of a scan's voxels."""
        return self._extents if self._pixel_size.unit == "mm³" else None

    @property
    def masked(self) -> int:
        """The number of pixels that were left out."""
        return self.image.masked

    @property
    def model(self) -> Model:
        """What labels other images in the same way. It is refused if it would not repeat these."""
        if self.fit.parameters is None and self.thresholds is None:
            self.partition.check_follows_centers(self.points)
        return self.unchecked_model()

    def unchecked_model(self) -> Model:
        """Internal: for a pool, whose images are labelled by the model and not by the fit."""
        stored = self._view.reduction.points
        low, high = stored.bounds
        model = Model(
            centers=self.centers.tolist(),
            space=self.space,
            range=(float(low.min()), float(high.max())),
            mean=largest_mean(stored),
            dtype=self.image.pixels.dtype.name,
            reading=self.reading,
        )
        if self.thresholds is not None:
            model.thresholds = self.thresholds.tolist()
        if self.fit.parameters is None:
            return model
        return model.applied_by(self._clusterer, self.fit.parameters, self.numbers.tolist())

    @property
    def is_fuzzy(self) -> bool:
        """Whether there are `memberships`."""
        return self.fit.memberships is not None

    @cached_property
    def _shares(self) -> Callable[[slice], Floats]:
        """For a run of points, in the clusterer's own order."""
        given, valid, k = self.fit.memberships, self.image.valid, len(self.partition.centers)
        if given is None:
            raise OptionError("this clusterer gives no memberships")
        if callable(given):
            return given
        shares = np.asarray(given)
        if self.own_labels is not None and shares.shape == (*self.image.grid, k):
            shares = shares.reshape(-1, k) if valid is None else shares[valid]
        if shares.shape != (len(self.points), k):
            raise ClustererError(f"its memberships are {shape_text(shares.shape)}; K must be last")
        return shares.__getitem__

    @cached_property
    def memberships(self) -> Floats:
        """The labels' shape x K, and zero where pixels are masked."""
        return self.memberships_as(np.float64)

    def memberships_as(self, dtype: Any) -> Array:
        """Internal: `memberships` in another type."""
        k, of_block = len(self.centers), self._shares
        per_point = np.empty((len(self.points), k), dtype)
        for block in self.points.blocks(k):
            per_point[block] = of_block(block)[:, self._order]
        shares = per_point.take(self._view.reduction.point_of_pixel(), axis=0)
        shares = shares.reshape(*self.image.grid, k)
        if self.image.valid is not None:
            shares[~self.image.valid] = 0
        return shares

    @property
    def painted(self) -> Array:
        """The image with each pixel replaced by its cluster's colour, and zero where masked."""
        return self._paint(self.labels)

    def _paint(self, label_map: Array) -> Array:
        pixels, labels = self.image.pixels, label_map.reshape(-1)
        palette = np.vstack([np.zeros(self.image.bands), np.nan_to_num(self.colors)])
        palette = (palette if pixels.dtype.kind == "f" else palette.round()).astype(pixels.dtype)
        painted = np.empty((len(labels), self.image.bands), pixels.dtype)
        # In blocks, because NumPy widens the labels to eight bytes each.
        for start in range(0, len(labels), 2**16):
            block = slice(start, start + 2**16)
            palette.take(labels[block], axis=0, out=painted[block], mode="clip")
        return painted.reshape(*label_map.shape, *pixels.shape[len(self.image.grid) :])

    @cached_property
    def quality(self) -> dict[str, float]:
        """Indices that need no reference, in the space that was clustered."""
        partition = self.partition
        quality = hard_quality(self.points, partition.labels, partition.centers, self._order)
        if self.is_fuzzy:
            quality |= fuzzy_quality(self.points, self._shares, len(self.centers))
        return quality

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Writes the label map, with the image's georeferencing and its masked pixels declared.

        Parameters
        ----------
        path : path
            Its ending chooses the format.
        force : bool, optional
            Whether to replace other files of the same names.
        """
        write_files({Path(path): self.labels_output(Path(path))}, force=force)

    def labels_output(self, path: Path) -> Output:
        """Internal: the file, for writing together with others."""
        nodata = None if self.image.valid is None and not self.partition.has_noise else 0
        return self._labels_output(path, self.labels, nodata)

    def _labels_output(self, path: Path, labels: Array | Blocks, nodata: int | None) -> Output:
        mark, frame = result_mark("labels"), self.image.frame
        palette = label_colours(len(self.centers))
        return array_output(path, labels, mark, frame=frame, nodata=nodata, palette=palette)

    def to_xarray(self) -> Any:
        """The labels as an `xarray.DataArray`, with the image's axes and its place."""
        from sigt_core.images.xarrays import to_xarray

        return to_xarray(self.labels, self.coordinates, self.image.frame)

    def thumbnails(self, side: int, bands: list[int]) -> tuple[Array, Array]:
        """Internal: some bands and the labels, as pictures of up to this many pixels a side."""
        image = self.image
        pixels, labels = (thumbnail(each, image.grid, side) for each in (image.pixels, self.labels))
        return np.atleast_3d(pixels)[..., bands], labels

    def _of_search(self) -> dict[str, Any]:
        known = {name: getattr(self.fit, name) for name in ("thresholds", "optimum", "evaluations")}
        return {name: value for name, value in known.items() if value is not None}

    def scalars(self) -> dict[str, Any]:
        """What `--json` prints."""
        extents = {"areas": self.areas, "volumes": self.volumes}
        return {
            "image": self.describe(),
            "k": len(self.centers),
            "space": self.space.colour,
            "centers": self.centers.tolist(),
            "colors": self.colors.tolist(),
            "explained_variance": self.space.explained,
            "sizes": self.sizes.tolist(),
            **{name: each.tolist() for name, each in extents.items() if each is not None},
            "masked": self.masked,
            "objective": self.objective,
            "iterations": self.iterations,
            "history": self.history.tolist(),
            **{name: np.asarray(value).tolist() for name, value in self._of_search().items()},
            "details": dict(self.details),
            **self.quality,
            "warnings": list(self.warnings),
        }
