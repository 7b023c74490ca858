"""Varies one value of a spec, or one option of a clusterer."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from sigt_core.experiments.conduct import MOST_TRIALS_IN_ALL, RunOptions, conduct
from sigt_core.experiments.results import Results
from sigt_core.generation.generate import generate
from sigt_core.generation.spec import Spec, SpecLike, as_spec
from sigt_core.generation.vary import spec_parameters, varies_spec, with_value
from sigt_core.plugins.options import readings
from sigt_core.plugins.resolve import name_and_options, resolve
from sigt_core.runs.case import Case, Rules, Source, make_case
from sigt_core.runs.contestant import ClusterersLike, Contestant, make_contestants
from sigt_core.runs.execute import Task
from sigt_core.runs.records import Sweep
from sigt_core.scoring.judge import MATCHES
from sigt_core.support.defaults import CLUSTERERS, MARGIN, TRIALS
from sigt_core.support.errors import OptionError, about, one_of, unknown
from sigt_core.support.limits import check_seed, whole_number
from sigt_core.support.seeds import derive_seed

MOST_VALUES = 1000


def sweep(
    spec: SpecLike,
    parameter: str,
    values: Iterable[Any],
    clusterers: ClusterersLike = CLUSTERERS,
    trials: int = TRIALS,
    seed: int = 0,
    *,
    margin: float = MARGIN,
    k: int | None = None,
    match: str = "optimal",
    **options: Unpack[RunOptions],
) -> Results:
    """At each value, runs each clusterer once on each of `trials` fresh realisations.

    `parameter` is a spec's value ("separation", "imbalance", "noise", "cluster.2.width"), a
    clusterer's option ("fcm.m"), or "k".
    """
    base, contestants, parameter = as_spec(spec), make_contestants(clusterers), parameter.lower()
    named = {f"{parameter} = {v}": v for v in (readings(value)[0] for value in values)}
    if not 1 <= len(named) <= MOST_VALUES or not 0 <= margin <= 100:
        raise OptionError(f"a sweep needs 1 to {MOST_VALUES} values, and a margin from 0 to 100")
    trials = whole_number("trials", trials, 1, MOST_TRIALS_IN_ALL // 10 // len(named))
    seed, common, tasks = check_seed(seed), Rules(k, match=one_of("match", match, MATCHES)), []
    for name, value in named.items():
        varied, field, rules = base, contestants, common
        with about(name):
            if parameter == "k":
                rules = replace(common, k=value)
            elif varies_spec(base, parameter):
                varied = with_value(base, parameter, value)
            else:
                field = _with_option(base, contestants, parameter, value)
        for number in range(trials):
            # Every value sees the same realisations, so the curve shows the value's effect alone.
            load = partial(_realise, name, varied, derive_seed(seed, "realisation", number), rules)
            tasks.append(Task(Source(name, load), field, range(number, number + 1)))
    axis = {n: v if type(v) in (int, float) else str(v) for n, v in named.items()}
    title = f"{base.name}, varying {parameter}"
    return conduct(title, tasks, seed, common, options, Sweep(parameter, axis, margin))


def _realise(name: str, spec: Spec, seed: int, rules: Rules) -> Case:
    return make_case(name, generate(spec, seed), None, rules)


def _with_option(
    spec: Spec, contestants: list[Contestant], parameter: str, value: Any
) -> list[Contestant]:
    """Sets "name.option" in the clusterers of that name, and "option" in all that have it."""
    owner, _, option = parameter.rpartition(".")
    known, varied = [], []
    for each in contestants:
        name, has = name_and_options(each.clusterer)
        spelt = {key.lower(): key for key in has}.get(option)
        known += [f"{name}.{key}" for key in has]
        is_meant = spelt and owner in ("", name.lower())
        varied.append(
            Contestant(each.text, resolve(each.clusterer, {str(spelt): value}))
            if is_meant
            else each
        )
    if varied == contestants:
        raise OptionError(
            unknown(
                "value to vary", parameter, [*spec_parameters(spec), "k", *dict.fromkeys(known)]
            )
        )
    return varied
