"""What a fit leaves behind to label another image with: plain data, never a pickle."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from sigt_core.clustering.space import Space
from sigt_core.kernels import Points, means
from sigt_core.kernels.arrays import Array, Floats, to_array
from sigt_core.plugins.api import Clusterer, SpatialClusterer
from sigt_core.plugins.options import options_of
from sigt_core.plugins.registry import registry
from sigt_core.plugins.resolve import ClustererLike, Runnable, resolve
from sigt_core.support.errors import DataError, OptionError, PluginError, SigtError, about
from sigt_core.support.files import (
    RESULT_MARK,
    Output,
    PathLike,
    read_text,
    text_output,
    write_files,
)

MODEL_MARK = f'"software": "{RESULT_MARK}"'
# An image is on another scale if its top is this much below the mean that was fitted, or its mean
# this much above the top.
_DIM, _BRIGHT = 8, 4


class Reading(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How an image's bands were gathered and chosen, to do the same to the next."""

    stack: tuple[str, ...] = ()
    """What told the names of its files apart."""
    resample: bool = False
    bands: int | None = None
    """How many there were to choose from."""
    use_bands: tuple[int, ...] | Literal["grey"] | None = None


class Model(msgspec.Struct, kw_only=True, forbid_unknown_fields=True, dict=True):
    """What a fit leaves behind to label other images with. It is plain data, saved as JSON.

    Take one from `Segmentation.model` or `Model.load`, and pass it to `segment` as the clusterer.

    Examples
    --------
    >>> import sigt_core as sigt
    >>> sigt.segment([[0, 2, 10, 12]], 2).model.save("model.json")
    >>> sigt.segment([[11, 1, 3]], clusterer=sigt.Model.load("model.json")).labels.tolist()
    [[2, 1, 1]]
    """

    software: str = RESULT_MARK
    """Internal: marks the file as a result of SIGT's."""
    format: Literal[1, 2] = 2
    """The version of the file's layout."""
    space: Space = Space()
    """How values are changed before they are clustered: colour space, scaling and PCA."""
    centers: list[list[float]]
    """K x bands, in that space. Cluster k is row k - 1."""
    range: tuple[float, float] | None = None
    """The least and the greatest value of the image that it was fitted on.

    Format 1 has none of the fields from here on.
    """
    mean: float | None = None
    """The largest of its bands' means, without the sign."""
    dtype: str | None = None
    """The type of its values."""
    reading: Reading = Reading()
    """How its bands were gathered and chosen, to do the same to the next image."""
    thresholds: list[float] | None = None
    """Between the centres of one band. They decide, where there are any."""
    clusterer: str | None = None
    """The one that applies it. Without one, each pixel takes the nearest centre."""
    options: dict[str, Any] = {}
    """That clusterer's options."""
    parameters: dict[str, Any] | None = None
    """What its fit gave as `Fit.parameters`."""
    numbers: list[int] | None = None
    """Internal: the cluster's number for each of the clusterer's own indices.

    `parameters` follow those indices.
    """

    def __post_init__(self) -> None:
        space, widths = self.space, set(map(len, self.centers))
        scales = len(space.mean) == len(space.sd) and all(space.sd)
        if len(widths) != 1 or 0 in widths or not scales or len(space.mean) not in (0, self.bands):
            raise DataError("each centre, the mean and the SD need one value for each band")
        if space.axes and ({len(space.axes)}, set(map(len, space.axes))) != (
            widths,
            {len(space.origin)},
        ):
            raise DataError("each centre needs a value for each axis, and each axis for each band")
        cuts, is_line = self.thresholds, widths == {1}
        if cuts is not None and not (
            is_line and len(cuts) + 1 == len(self.centers) and sorted(cuts) == cuts
        ):
            raise DataError("thresholds must rise, and lie between the centres of one band")
        if self.numbers and sorted(self.numbers) != list(range(1, len(self.centers) + 1)):
            raise DataError("the numbers must be those of the centres, each once")

    @property
    def bands(self) -> int:
        """The bands of the images that it labels."""
        return len(self.space.axes[0] if self.space.axes else self.centers[0])

    def applied_by(
        self, clusterer: Clusterer, parameters: Mapping[str, ArrayLike], numbers: list[int]
    ) -> Self:
        """Internal: records the clusterer that applies it."""
        self.clusterer = getattr(clusterer, "name", type(clusterer).__name__)
        self.options = msgspec.to_builtins(options_of(clusterer), enc_hook=repr, str_keys=True)
        self.parameters = {n: to_array(value).tolist() for n, value in parameters.items()}
        self.numbers, vars(self)["_clusterer"] = numbers, clusterer
        return self

    def fitted_by(self) -> Runnable | None:
        """Internal: only an installed plugin is found by name, as a data file never brings code."""
        if self.clusterer is None:
            return None
        with about(f"the model's clusterer, {self.clusterer}"):
            found = vars(self).get("_clusterer")
            if found is None:
                try:
                    found = registry().find("clusterer", self.clusterer).cls
                except SigtError as error:
                    remedy = "install it, or name its file with -c (clusterer= of Model.load)"
                    raise PluginError(f"it is not installed; {remedy}") from error
            if isinstance(found, Runnable):
                return found
            if found.apply_model is SpatialClusterer.apply_model:
                raise DataError("it applies no models")
            return resolve(found, self.options)

    def as_fitted(self) -> tuple[Floats, Array]:
        """Internal: the centres in the clusterer's own order, and the number of each."""
        numbers = np.array(self.numbers or range(1, len(self.centers) + 1))
        return np.array(self.centers)[numbers - 1], numbers

    def check_bands(self, bands: int) -> None:
        """Internal: refuses an image with other bands."""
        if bands != self.bands:
            raise DataError(f"it has {bands} band(s), but the centres have {self.bands}")

    def check_choice(self, chosen: tuple[int, ...] | Literal["grey"], bands: int) -> None:
        """Internal: refuses other bands than were chosen for the fit, out of as many.

        Of an image with more or fewer, only the user knows which are the same.
        """
        fitted = self.reading.use_bands or tuple(range(bands))
        is_alike = bands == (self.reading.bands or self.bands)
        is_grey_already = (chosen, fitted) == ("grey", (0,)) and bands == 1
        if self.format > 1 and is_alike and chosen != fitted and not is_grey_already:
            listed = fitted if isinstance(fitted, str) else ",".join(str(n + 1) for n in fitted)
            raise OptionError(
                f"the centres were fitted with the bands {listed}, which --apply picks again; "
                "leave --use-bands out, or fit new centres"
            )

    def check_scale(self, points: Points, dtype: np.dtype[Any]) -> None:
        """Internal: refuses an image on another scale, which would get one label everywhere."""
        if self.space.colour != "rgb":
            return
        centers = self.space.restored(np.array(self.centers))
        fitted = self.range or (centers.min(), centers.max())
        found = points.bounds[0].min(), points.bounds[1].max()
        usual = np.abs(centers).mean() / 2 if self.mean is None else self.mean
        is_low = 0 < np.abs(found).max() < usual / _DIM
        if dtype.kind in "ui":
            # A dark tile of the same type is on the same scale, however dark it is.
            limits = np.iinfo(dtype)
            is_low &= dtype.name != (self.dtype or "uint8")
            is_low |= centers.min() < limits.min - 1 or centers.max() > limits.max
        gap = max(fitted[0] - found[1], found[0] - fitted[1])
        is_apart = self.range is not None and gap > _BRIGHT * (fitted[1] - fitted[0]) > 0
        if is_low or is_apart or largest_mean(points) > _BRIGHT * np.abs(fitted).max():
            raise DataError(
                f"its values run from {found[0]:g} to {found[1]:g}, but the centres are for values "
                f"from {fitted[0]:g} to {fitted[1]:g}; rescale the image, or fit new centres"
            )

    def output(self) -> Output:
        """Internal: the file, for writing together with others."""
        return text_output(self.to_json(), MODEL_MARK)

    def to_json(self) -> str:
        """The text that `save` writes."""
        return msgspec.json.format(msgspec.json.encode(self)).decode() + "\n"

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Writes it as JSON, as `--centers` does.

        Parameters
        ----------
        path : path
            The file.
        force : bool, optional
            Whether to replace other files of the same names.
        """
        write_files({Path(path): self.output()}, force=force)

    @classmethod
    def load(cls, path: PathLike, clusterer: ClustererLike | None = None) -> Self:
        """Reads a saved model.

        Parameters
        ----------
        path : path
            A file from `save` or `--centers`.
        clusterer : str or plugin, optional
            The one that fitted it, if that is not an installed plugin.

        Returns
        -------
        Model
            To be passed to `segment`.
        """
        try:
            model = msgspec.json.decode(read_text(Path(path)), type=cls)
        except msgspec.DecodeError as error:
            raise DataError(f"{path}: these are not centres saved by --centers ({error})") from None
        if clusterer is not None:
            if model.clusterer is None:
                raise OptionError(f"{path}: it brings its own centres; leave the clusterer out")
            vars(model)["_clusterer"] = type(resolve(clusterer))
        return model


def largest_mean(points: Points) -> float:
    return float(np.abs(means(points, np.zeros(len(points), np.uint16), 1)).max())
