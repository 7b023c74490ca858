"""Varies one or two values of the images or of a clusterer."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from inspect import signature
from itertools import product
from math import prod
from operator import is_not
from typing import Any, Unpack

from sigt_core.experiments.bench import (
    ImageOptions,
    KLike,
    as_ks,
    check_draw,
    methods_of,
    rules_of,
    trials_for,
)
from sigt_core.experiments.results import Results
from sigt_core.experiments.run import MOST_TRIALS_IN_ALL, Series, check_run_size, run_experiment
from sigt_core.generation.schema import Degrade
from sigt_core.generation.spec import Spec
from sigt_core.generation.vary import degradation_of, spec_parameters, varies_spec, with_value
from sigt_core.libraries.image import LibraryImage
from sigt_core.libraries.library import LibraryLike, Source, library_title, open_library
from sigt_core.libraries.rules import degraded, realise
from sigt_core.optimising.search import Search, as_optimizer
from sigt_core.plugins.options import Typed, build, fields_of, options_of, readings
from sigt_core.plugins.pipeline import with_steps
from sigt_core.plugins.resolve import Runnable, as_step, label_of, name_and_options, resolve
from sigt_core.plugins.steps import Step
from sigt_core.store.records import Sweep
from sigt_core.support.defaults import MARGIN
from sigt_core.support.errors import OptionError, about, unknown
from sigt_core.support.limits import check_k, check_seed
from sigt_core.support.parse import parse_numbers
from sigt_core.support.seeds import derive_seed
from sigt_core.trials.method import ClusterersLike, Method

MOST_VALUES = 1000
_MOST_REALISATIONS = 1_000_000
VaryLike = str | Sequence[str] | Mapping[str, Iterable[Any]]


def sweep(
    spec: LibraryLike,
    parameter: str | None = None,
    values: Iterable[Any] = (),
    clusterers: ClusterersLike | None = None,
    trials: int | None = None,
    seed: int = 0,
    *,
    vary: VaryLike = (),
    margin: float = MARGIN,
    k: KLike = None,
    clusterer: ClusterersLike | None = None,
    **options: Unpack[ImageOptions],
) -> Results:
    """Varies one or two values of the images or of a method, to find where each method breaks.

    Each trial is on a fresh realisation of a spec, or on a real image with a fresh degradation, and
    every value sees the same ones.

    Parameters
    ----------
    spec : str, path, Spec or list
        Any library, as for `bench`.
    parameter : str, optional
        A spec's value (`"separation"`, `"cluster.2.width"`), a degradation (`"noise"`, `"bias"`), a
        method's option (`"fcm.m"`), or `"k"`.
    values : iterable, optional
        The values that it takes.
    clusterers : str, callable, plugin, list or dict, optional
        The methods, such as `"fcm:m=1.5"`, `"mine.py:f"` or a function `f(image, k, seed)`. A dict
        gives their labels. By default, K-means from two kinds of start, FCM and PSO.
    trials : int, optional
        For each image, value and method: 30 by default, but 1 in a family.
    seed : int, optional
        The same seed gives the same result.
    vary : str, list of str or dict, optional
        Instead of `parameter` and `values`, up to two, as `{"bias": [0, 0.2]}` or as
        `"rician=0..9:3"`.
    margin : float, optional
        The points below the ceiling at which a method counts as broken.
    k : int or "auto", optional
        By default, the reference's.
    clusterer : optional
        Another name for `clusterers`, as in the shell.
    **options
        The keywords of `bench`.

    Returns
    -------
    Results
        With a row for each value and method, and `breaking_points`.

    Examples
    --------
    >>> import sigt_core as sigt
    >>> results = sigt.sweep("regions/01-control", "noise", [0, 30], "kmeans", trials=2)
    >>> [(row.image, round(row.mean)) for row in results.rows]
    [('noise = 0', 100), ('noise = 30', 78)]
    """
    axes = _axes(parameter, values, vary)
    methods = methods_of(clusterers, clusterer, options)
    if not 0 <= margin <= 100:
        raise OptionError("the margin must be from 0 to 100")
    if len(ks := as_ks(k)) > 1:
        raise OptionError("a sweep has one K; to vary it, use --vary k=2..6")
    seed = check_seed(seed)
    rules = rules_of(options)
    series = []
    settings = {
        ", ".join(f"{name} = {value}" for name, value in setting): dict(setting)
        for setting in product(*([(name, v) for v in listed] for name, listed in axes.items()))
    }
    images = options.pop("images", None)
    # Each trial has an image of its own to plan for, so a sweep's limit is the lower.
    most = min(MOST_TRIALS_IN_ALL, _MOST_REALISATIONS * len(methods))
    per_trial = len(settings) * len(methods)
    check_draw(images, trials, per_trial, most)
    sources = open_library(spec, seed, rules, images)
    trials = trials_for(sources, trials)
    loaded = lru_cache(1)(Source.load)
    check_run_size(len(sources) * trials * per_trial, most)
    for (place, source), (name, setting) in product(enumerate(sources), settings.items()):
        with about(name if len(sources) == 1 else f"{source.name}, {name}"):
            varied_spec, degradation, varied_methods = _varied(source, methods, setting)
            varied_k = check_k(setting["k"]) if "k" in setting else source.k or ks[0]
        for number in range(place * trials, (place + 1) * trials):
            # Every value sees the same realisations, so the curve shows the value's effect alone.
            stream = derive_seed(seed, "realisation", number)
            load = (
                partial(realise, varied_spec, stream, rules)
                if varied_spec
                else partial(_degrade, partial(loaded, source), degradation, stream)
            )
            stand_in = Source(name, load, source.has_reference)
            series.append(Series(stand_in, varied_methods, range(number, number + 1), varied_k))
    first, second = [*axes, None][:2]
    record = Sweep(str(first), _along(settings, first), margin, second, _along(settings, second))
    record.trials_an_image = trials if len(sources) > 1 else None
    subject = sources[0].name if len(sources) == 1 else library_title(spec)
    title = f"{subject}, varying {' and '.join(axes)}"
    return run_experiment(title, series, seed, rules, options, record)


def _axes(parameter: str | None, values: Iterable[Any], vary: VaryLike) -> dict[str, list[Any]]:
    pairs = [*([(parameter, values)] if parameter else []), *_named_values(vary)]
    axes = {
        name.strip().lower(): list({str(v): v for v in (readings(e)[0] for e in listed)}.values())
        for name, listed in pairs
    }
    if not 1 <= len(axes) == len(pairs) <= 2:
        raise OptionError("a sweep varies one value, or two different ones")
    if not 1 <= prod(map(len, axes.values())) <= MOST_VALUES:
        raise OptionError(f"a sweep needs 1 to {MOST_VALUES} values")
    return axes


def _named_values(vary: VaryLike) -> Iterator[tuple[str, Iterable[Any]]]:
    if isinstance(vary, Mapping):
        yield from vary.items()
        return
    for text in [vary] if isinstance(vary, str) else vary:
        name, _, listed = text.partition("=")
        if not (values := [Typed(value) for value in parse_numbers(listed, MOST_VALUES)]):
            raise OptionError("--vary needs NAME=VALUES, such as separation=-20..40:10")
        yield name, values


def _along(settings: Mapping[str, Mapping[str, Any]], parameter: str | None) -> dict[str, Any]:
    values = {name: setting[parameter] for name, setting in settings.items()} if parameter else {}
    return {name: v if type(v) in (int, float) else str(v) for name, v in values.items()}


def _varied(
    source: Source, methods: list[Method], setting: Mapping[str, Any]
) -> tuple[Spec | None, Degrade, list[Method]]:
    spec, degradation = source.spec, {}
    for parameter, value in setting.items():
        if spec and varies_spec(spec, parameter):
            spec = with_value(spec, parameter, value)
        elif key := degradation_of(parameter):
            degradation[key] = value
        elif parameter != "k":
            others = spec_parameters(spec) if spec else [*fields_of(Degrade), "noise"]
            methods = _with_option(others, methods, parameter, value)
    return spec, build(Degrade, degradation, "key"), methods


def _degrade(load: Any, degradation: Degrade, seed: int, name: str) -> LibraryImage:
    return replace(degraded(load(), degradation, seed), name=name)


def _in_optimizer(optimizer: Any, owner: str, option: str, value: Any, known: list[str]) -> Any:
    """With that option set, if it is meant."""
    name, function = label_of(optimizer).partition(":")[0], getattr(optimizer, "function", None)
    has = list(signature(function).parameters)[2:] if function else list(options_of(optimizer))
    known += has
    spelt = {key.lower(): key for key in has}.get(option)
    is_meant = spelt and owner in ("", name.lower())
    return as_optimizer(optimizer, {str(spelt): value}) if is_meant else None


def _in_stage(stage: Step | Runnable, owner: str, option: str, value: Any, known: list[str]) -> Any:
    """With that option set if it is meant, and else as it is."""
    inner = stage.optimizer if isinstance(stage, Search) else None
    if inner and (changed := _in_optimizer(inner, owner, option, value, known)):
        return resolve(stage, {"optimizer": changed})
    name, has = ("", ["budget", "objective"]) if inner else name_and_options(stage)
    spelt = {key.lower(): key for key in has}.get(option)
    known += [f"{name}.{key}".lstrip(".") for key in has]
    if not (spelt and owner in ("", name.lower())):
        return stage
    options = {spelt: value}
    return as_step(stage, options) if isinstance(stage, Step) else resolve(stage, options)


def _with_option(
    others: list[str], methods: list[Method], parameter: str, value: Any
) -> list[Method]:
    """Sets "name.option" in the steps and clusterers of that name, and "option" in any with it."""
    owner, _, option = parameter.rpartition(".")
    known, varied = list[str](), []
    for method in methods:
        stages = [*method.steps, method.last]
        changed = [_in_stage(stage, owner, option, value, known) for stage in stages]
        is_meant = any(map(is_not, changed, stages))
        varied.append(
            Method(method.text, with_steps(changed[:-1], changed[-1])) if is_meant else method
        )
    if varied == methods:
        raise OptionError(
            unknown("value to vary", parameter, [*others, "k", *dict.fromkeys(known)])
        )
    return varied
