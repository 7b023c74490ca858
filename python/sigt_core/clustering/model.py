"""What a fit leaves behind to label other images with: plain data, never a pickle."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from sigt_core.clustering import sampling
from sigt_core.clustering.clusters import Clusters
from sigt_core.clustering.features import Features
from sigt_core.clustering.labelling import Labelling
from sigt_core.clustering.predictor import Predictor
from sigt_core.clustering.reading import Reading
from sigt_core.clustering.source import Source, SourceOptions
from sigt_core.clustering.stepped_sampling import sampled_after
from sigt_core.clustering.steps import FittedStep, reach_of
from sigt_core.images.axes import ChannelAxis
from sigt_core.images.image import ImageLike
from sigt_core.images.labels import LabelsLike
from sigt_core.images.opening import Reader, images_of
from sigt_core.kernels import Points, means
from sigt_core.kernels.arrays import Array, to_array
from sigt_core.plugins.api import Plugin, SpatialClusterer, SpectralClusterer
from sigt_core.plugins.estimators import EstimatorFit
from sigt_core.plugins.functions import FunctionStep
from sigt_core.plugins.options import build, name_of, options_of
from sigt_core.plugins.pipeline import parts_of, resolve_method
from sigt_core.plugins.registry import registry
from sigt_core.plugins.resolve import ClustererLike, Runnable, label_of, resolve
from sigt_core.plugins.steps import Step, is_pixelwise
from sigt_core.plugins.user_files import without_user_files
from sigt_core.support.errors import DataError, OptionError, PluginError, SigtError, about
from sigt_core.support.files import (
    RESULT_MARK,
    Output,
    PathLike,
    read_text,
    text_output,
    write_files,
)
from sigt_core.support.parse import Bands

MODEL_MARK = f'"software": "{RESULT_MARK}"'
# An image is on another scale if its top is this many times below the mean that was fitted,
_TOO_DIM = 8
# or its mean this many times above the top.
_TOO_BRIGHT = 4


class SavedStep(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    options: dict[str, Any] = {}
    parameters: dict[str, Any] = {}
    is_installed: bool = True
    """If not, the name is that of a user's function or class, which the user must give again."""


@dataclass
class _Code:
    """What a model has in memory, and no file holds."""

    clusterer: Runnable | type[Runnable] | None = None
    steps: tuple[Step | None, ...] = ()
    why_unsavable: str | None = None


class Model(msgspec.Struct, kw_only=True, forbid_unknown_fields=True, dict=True):
    """What a fit leaves behind to label other images with. It is saved as plain data, in JSON.

    Take one from `fit`, `Segmentation.model` or `Model.load`. `predict` gives labels, and `segment`
    takes it as the clusterer.

    Examples
    --------
    >>> import sigt_core as sigt
    >>> sigt.fit([[0, 2, 10, 12]], 2).save("model.json")
    >>> sigt.Model.load("model.json").predict([[11, 1, 3]]).tolist()
    [[2, 1, 1]]
    """

    software: str = RESULT_MARK
    """Marks the file as a result of SIGT's."""
    format: Literal[3] = 3
    """The version of the file's layout. `load` reads the older ones too."""
    steps: list[SavedStep] = []
    """What changes the values first: each step's `name`, `options` and learnt `parameters`."""
    centers: list[list[float]]
    """K x bands, after the steps. Cluster k is row k - 1."""
    bands: int = 0
    """The bands of the images that it labels."""
    colors: list[list[float]] | None = None
    """The centres in the image's own units, if there are steps."""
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
    """Each cluster's number, in the clusterer's own order, which `parameters` follow."""

    _code = _Code()

    def __post_init__(self) -> None:
        widths, k = set(map(len, self.centers)), len(self.centers)
        self.bands = self.bands or max(widths, default=0)
        unchanged = self.colors or ([] if self.steps else self.centers)
        if len(widths) != 1 or 0 in widths or any(len(row) != self.bands for row in unchanged):
            raise DataError("each centre needs one value for each band")
        cuts = self.thresholds
        if cuts is not None and not (widths == {1} and len(cuts) + 1 == k and sorted(cuts) == cuts):
            raise DataError("thresholds must rise, and lie between the centres of one band")
        if self.numbers and sorted(self.numbers) != list(range(1, k + 1)):
            raise DataError("the numbers must be those of the centres, each once")

    def __reduce__(self) -> tuple[Any, ...]:
        """msgspec would send a worker only the fields."""
        return _with_code, (msgspec.structs.asdict(self), self._code)

    def __copy__(self) -> "Model":
        return _with_code(msgspec.structs.asdict(self), self._code)

    def predict(
        self,
        image: ImageLike,
        *,
        mask: LabelsLike | None = None,
        channel_axis: ChannelAxis = "auto",
        use_bands: Bands = None,
        stack: bool = False,
        resample: bool = False,
    ) -> Array | list[Array]:
        """Labels an image, with the numbers that the clusters had in the fit.

        To write the map, or for sizes and memberships, pass the model to `segment` instead.

        Parameters
        ----------
        image : array_like, path, Image, xarray or list
            A picture or a volume; a large raster is read by windows. A folder, or a list of files
            or of arrays, is many images.
        mask : array_like or path, optional
            Only the pixels where this map is not zero are labelled.
        channel_axis : int, None or "auto", optional
            As for `segment`.
        use_bands : str or sequence of int, optional
            By default, those that the fit chose.
        stack : bool, optional
            By default, as many files as the fit stacked are one image.
        resample : bool, optional
            By default, as in the fit.

        Returns
        -------
        ndarray or list of ndarray
            1..K, and 0 where masked. For many images, a map for each.
        """
        reader = Reader(channel_axis=channel_axis, stack=stack, resample=resample)
        options = SourceOptions(reader, mask, use_bands)
        read_as_fitted(self, options, image)
        many = images_of(image, stack=options.reader.stack, takes_arrays=True)
        if many is None:
            return apply_model(self, options.open(image)).labels
        return [apply_model(self, options.open(one)).labels for one in many]

    def to_json(self) -> str:
        """The text that `save` writes."""
        if self._code.why_unsavable:
            raise OptionError(f"this model cannot be saved as data: {self._code.why_unsavable}")
        return msgspec.json.format(msgspec.json.encode(self)).decode() + "\n"

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Writes it as JSON, as `--model` does.

        Parameters
        ----------
        path : path
            The file.
        force : bool, optional
            Whether to replace other files of the same names.
        """
        write_files({Path(path): model_output(self)}, force=force)

    @classmethod
    def load(cls, path: PathLike, clusterer: ClustererLike | None = None) -> Self:
        """Reads a saved model. The file names only installed plugins, and brings no code.

        Parameters
        ----------
        path : path
            A file from `save` or `--model`.
        clusterer : str, plugin or list, optional
            The method, if its clusterer or one of its steps is not an installed plugin.

        Returns
        -------
        Model
            To `predict` with, or to be passed to `segment`.
        """
        text = read_text(Path(path))
        try:
            saved = msgspec.json.decode(text, type=dict[str, Any])
            if saved.get("format", 2) in (1, 2):
                from sigt_core.clustering.old_models import in_format_3

                saved = in_format_3(saved)
            model = msgspec.convert(saved, cls)
        except (msgspec.MsgspecError, ValueError, RecursionError) as error:
            raise DataError(f"{path}: these are not centres saved by --centers ({error})") from None
        if clusterer is not None:
            steps, last = parts_of(resolve_method(clusterer))
            if model.clusterer is None and all(saved.is_installed for saved in model.steps):
                raise OptionError(f"{path}: it brings its own centres; leave the clusterer out")
            given = tuple(_given_step(saved, steps) for saved in model.steps)
            model._code = _Code(type(last) if model.clusterer else None, given)
        return model


def _given_step(saved: SavedStep, steps: Sequence[Step]) -> Step | None:
    """The user's code of that name, with the options that it was saved with."""
    step = next((step for step in steps if _step_name(step) == saved.name), None)
    if step is None or saved.is_installed:
        return None
    with about(f"the model's step, {saved.name}"), without_user_files():
        if isinstance(step, FunctionStep):
            return FunctionStep(step.function, saved.options)
        return build(type(step), saved.options)


def _step_name(step: Step) -> str:
    return label_of(step) if isinstance(step, FunctionStep) else name_of(step)


def _step_options(step: Step) -> dict[str, Any]:
    return step.options if isinstance(step, FunctionStep) else options_of(step)


def _saved_step(fitted: FittedStep) -> SavedStep:
    step = fitted.step
    options = msgspec.to_builtins(_step_options(step), enc_hook=repr, str_keys=True)
    is_installed = registry().origin(type(step)) is not None
    return SavedStep(_step_name(step), options, _as_lists(fitted.parameters), is_installed)


def _with_code(fields: dict[str, Any], code: _Code) -> Model:
    model = Model(**fields)
    model._code = code
    return model


def with_clusterer(model: Model, clusterer: Runnable | type[Runnable]) -> Model:
    """Gives it the clusterer that its file could only name."""
    model._code = replace(model._code, clusterer=clusterer)
    return model


def model_output(model: Model) -> Output:
    return text_output(model.to_json(), MODEL_MARK)


def model_of(clusters: Clusters, reading: Reading) -> Model:
    """Refuses a clusterer that applies no model, unless the nearest centres repeat its labels."""
    fit, features = clusters.fit, clusters.features
    points = (clusters if features.superpixels is None else features).reduction.points
    model = Model(
        steps=list(map(_saved_step, features.steps)),
        centers=clusters.centers.tolist(),
        bands=features.image.bands,
        range=(float(points.bounds[0].min()), float(points.bounds[1].max())),
        mean=_largest_mean(points),
        dtype=features.image.pixels.dtype.name,
        reading=reading,
    )
    model._code = code = _Code(steps=tuple(step for step, _ in features.steps))
    if features.steps:
        # An empty cluster has no colour, and JSON no NaN.
        model.colors = np.nan_to_num(clusters.colors).tolist()
    if fit.thresholds is not None:
        model.thresholds = np.array(fit.thresholds, np.float64).tolist()
        model.numbers = clusters.numbers.tolist()
    if fit.parameters is not None:
        model.clusterer = name_of(clusters.clusterer)
        model.options = _plain_options(clusters.clusterer)
        model.parameters = _as_lists(fit.parameters)
        model.numbers = clusters.numbers.tolist()
        code.clusterer = clusters.clusterer
    elif isinstance(fit, EstimatorFit):
        model.numbers = clusters.numbers.tolist()
        code.clusterer = fit.predictor
        if not fit.has_own_centers or clusters.partition.moved_by_centers(clusters.points):
            why = "the nearest centre would label pixels otherwise than the estimator does"
            code.why_unsavable = f"{why}; pickle it, or use a plugin such as gmm"
    elif fit.thresholds is None and (moved := clusters.partition.moved_by_centers(clusters.points)):
        raise OptionError(
            f"this clusterer leaves no model: its centres would label {moved:.2%} of the pixels "
            "otherwise than it did; run it on each whole image, with --sample all and without "
            "--centers or --joint; a clusterer of your own may define `apply_model`"
        )
    for step, _ in features.steps:
        try:
            msgspec.to_builtins(_step_options(step))
        except TypeError:
            code.why_unsavable = f"an option of its step {_step_name(step)} is no plain value"
    return model


def _plain_options(plugin: Plugin) -> dict[str, Any]:
    return dict(msgspec.to_builtins(options_of(plugin), enc_hook=repr, str_keys=True))


def _as_lists(parameters: Mapping[str, ArrayLike]) -> dict[str, Any]:
    return {name: to_array(value).tolist() for name, value in parameters.items()}


def _as_arrays(parameters: Mapping[str, Any]) -> dict[str, Array]:
    with suppress(ValueError):
        arrays = {name: np.array(value) for name, value in parameters.items()}
        if all(array.dtype.kind in "buif" for array in arrays.values()):
            return arrays
    raise DataError("the model's parameters are not arrays of numbers; fit it again")


def _largest_mean(points: Points) -> float:
    return float(np.abs(means(points, np.zeros(len(points), np.uint16), 1)).max())


def predictor_of(model: Model) -> Predictor:
    learnt = [_as_arrays(saved.parameters) for saved in model.steps]
    numbers = np.array(model.numbers or range(1, len(model.centers) + 1))
    return Predictor(
        list(map(FittedStep, _steps_of(model), learnt)),
        _clusterer_of(model),
        np.array(model.centers)[numbers - 1],
        numbers,
        _as_arrays(model.parameters or {}),
        model.thresholds,
    )


def _steps_of(model: Model) -> list[Step]:
    given = model._code.steps or [None] * len(model.steps)
    return [step or _installed_step(saved) for step, saved in zip(given, model.steps, strict=True)]


def _installed_step(saved: SavedStep) -> Step:
    with about(f"the model's step, {saved.name}"), without_user_files():
        if not saved.is_installed:
            remedy = "name the method that it was fitted with by -c (clusterer= of Model.load)"
            raise PluginError(f"it is your own code, which a model never holds; {remedy}")
        cls: type[Step] = _installed("step", saved.name, "install it")
        return build(cls, saved.options)


def _clusterer_of(model: Model) -> Runnable | None:
    clusterer = model._code.clusterer
    if isinstance(clusterer, Runnable):
        return clusterer
    if model.clusterer is None:
        return None
    with about(f"the model's clusterer, {model.clusterer}"):
        remedy = "install it, or name its file with -c (clusterer= of Model.load)"
        cls = clusterer or _installed("clusterer", model.clusterer, remedy)
        if cls.apply_model is SpatialClusterer.apply_model:
            raise DataError("it applies no models")
        if cls.apply_model is SpectralClusterer.apply_model:
            # It would only take the nearest centre.
            return None
        with without_user_files():
            return resolve(cls, model.options)


def _installed(kind: str, name: str, remedy: str) -> type[Any]:
    """By the registry alone: `resolve` would run a file that the name points to."""
    try:
        cls: type[Any] = registry().find(kind, name).cls
    except SigtError as error:
        raise PluginError(f"it is not installed; {remedy}") from error
    return cls


def read_as_fitted(model: Model, options: SourceOptions, images: ImageLike) -> None:
    """Sets the options to open these images for the model."""
    options.reader = model.reading.reader_for(images, options.reader)
    options.model_reading = model.reading
    options.model_bands = model.reading.bands or model.bands
    is_spatial = isinstance(_clusterer_of(model), SpatialClusterer)
    options.is_whole = is_spatial or reach_of(_steps_of(model), (1.0, 1.0)) is None


def apply_model(model: Model, source: Source, min_size: int = 1, seed: int = 0) -> Labelling:
    """Refuses an image with other bands, or on another scale. That, and the indices of quality,
    go by a sample of an image that is not held.
    """
    predictor = predictor_of(model)
    # Format 1, which has no range, did not record the choice of bands either.
    if model.range and source.reading.use_bands:
        model.reading.check_same_choice(source.reading, model.bands)
    with about(source.name):
        if (bands := source.image.bands) != model.bands:
            raise DataError(f"it has {bands} band(s), but the centres have {model.bands}")
        size = partial(sampling.sample_size, source.image)
        if source.is_held or all(is_pixelwise(step) for step, _ in predictor.steps):
            features = sampling.features_of(source, size(), seed)
        else:
            features = sampled_after(predictor.steps, source, size, (seed, 0))[0]
        if not _ignore_scale(predictor.steps):
            _check_scale(model, features)
        clusters = predictor.apply(features)
    return Labelling(source, clusters, None if source.is_held else predictor, min_size)


def _ignore_scale(steps: Sequence[FittedStep]) -> bool:
    """What a step learnt before the scale was dropped is on the scale of the fit."""
    deciding = (step for step, parameters in steps if step.ignores_scale or parameters)
    return next((step.ignores_scale for step in deciding), False)


def _check_scale(model: Model, features: Features) -> None:
    """An image on another scale would get one label everywhere."""
    points, dtype = features.reduction.points, features.image.pixels.dtype
    colors = np.array(model.colors or model.centers)
    fitted_low, fitted_high = model.range or (colors.min(), colors.max())
    low, high = points.bounds[0].min(), points.bounds[1].max()
    usual = np.abs(colors).mean() / 2 if model.mean is None else model.mean
    is_dim = 0 < max(abs(low), abs(high)) < usual / _TOO_DIM
    if dtype.kind in "ui":
        # A dark tile of the same type is on the same scale, however dark it is.
        limits = np.iinfo(dtype)
        is_dim &= dtype.name != (model.dtype or "uint8")
        is_past_type = colors.min() < limits.min - 1 or colors.max() > limits.max
        is_dim |= is_past_type and dtype.name != model.dtype
    is_bright = _largest_mean(points) > _TOO_BRIGHT * max(abs(fitted_low), abs(fitted_high))
    gap = max(fitted_low - high, low - fitted_high)
    is_far = model.range is not None and gap > _TOO_BRIGHT * (fitted_high - fitted_low) > 0
    if is_dim or is_bright or is_far:
        raise DataError(
            f"its values run from {low:g} to {high:g}, but the centres are for values "
            f"from {fitted_low:g} to {fitted_high:g}; rescale the image, or fit new centres"
        )
