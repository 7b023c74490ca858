"""Brings a store of any earlier format to the present one."""

import json
import sqlite3
from dataclasses import dataclass, field
from typing import Any

import msgspec

from sigt_core.scoring.record import MetricRecord
from sigt_core.store.database import FORMAT_VERSION, create_tables, to_json
from sigt_core.store.records import MethodRecord, Part, Plan

# The scores that format 1 held, as they were then.
_METRICS = [
    MetricRecord("accuracy", "accuracy", True, (0, 100), "%", 2),
    MetricRecord("ari", "adjusted Rand index", True, (-1, 1)),
    MetricRecord("nmi", "normalised mutual information", True, (0, 1)),
    MetricRecord("kappa", "Cohen's kappa", True, (-1, 1)),
    MetricRecord("nca", "normalised clustering accuracy", True, (-1, 1)),
    MetricRecord("rand", "Rand index", True, (0, 1)),
    MetricRecord("vi", "variation of information", False, (0, None)),
    MetricRecord("covering", "segmentation covering", True, (0, 1)),
]
_OF_SERIES = "case_key = ? AND clusterer_key = ? AND base_seed = ? AND number >= ? AND number < ?"


@dataclass
class _Experiment:
    plan: Plan
    images: dict[tuple[str, int], tuple[str, str]] = field(default_factory=dict)
    """The key and the facts of each part."""


def migrate(database: sqlite3.Connection, version: int) -> None:
    """Inside the caller's transaction. Version 0 is a blank database."""
    if version == 0:
        create_tables(database)
    elif version == 1:
        _from_format_1(database)
    elif version == 2:
        database.execute("ALTER TABLE experiments ADD COLUMN gate TEXT")
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _from_format_1(database: sqlite3.Connection) -> None:
    """It had one plan, and the trials of every earlier command."""
    database.execute("ALTER TABLE trials RENAME TO old_trials")
    create_tables(database)
    latest = _latest(database)
    latest_rows = {rowid for experiment in latest for *_, rowid in _trials(database, experiment)}
    for number, experiment in enumerate([*_earlier(database, latest_rows), *latest], 1):
        rows = _trials(database, experiment)
        is_finished = len(rows) >= experiment.plan.size
        entry = number, "format 1", to_json(experiment.plan), is_finished, number
        database.execute("INSERT INTO experiments VALUES (?, ?, ?, ?, ?, NULL, NULL)", entry)
        images = ((number, *place, *image) for place, image in experiment.images.items())
        database.executemany("INSERT INTO images VALUES (?, ?, ?, ?, ?)", images)
        columns = "?, ?, ?, number, '', json, map"
        copy = f"INSERT INTO trials SELECT {columns} FROM old_trials WHERE rowid = ?"
        database.executemany(copy, ((number, *row) for row in rows))
    database.execute("INSERT INTO pictures SELECT key, pictures FROM cases WHERE pictures NOTNULL")
    for table in ("old_trials", "plan", "slots", "cases", "clusterers", "outputs"):
        database.execute(f"DROP TABLE {table}")


def _trials(database: sqlite3.Connection, experiment: _Experiment) -> list[tuple[str, str, int]]:
    """The image, the method and the old row id of each trial."""
    rows = []
    for part in experiment.plan.parts:
        if (part.image, part.first) not in experiment.images:
            continue
        key, _ = experiment.images[part.image, part.first]
        for method in part.methods:
            series = key, method.key, str(experiment.plan.seed), part.first, part.stop
            ids = database.execute(f"SELECT rowid FROM old_trials WHERE {_OF_SERIES}", series)
            rows += [(part.image, method.text, rowid) for (rowid,) in ids]
    return rows


def _latest(database: sqlite3.Connection) -> list[_Experiment]:
    experiments = []
    for (text,) in database.execute("SELECT json FROM plan").fetchall():
        old: dict[str, Any] = json.loads(text)
        parts = [{**slot, "methods": slot["entrants"]} for slot in old["slots"]]
        new = {"parts": parts, "metrics": [], "asked": {old["metric"]: old["metric"]}}
        plan = msgspec.structs.replace(msgspec.convert(old | new, Plan), metrics=_METRICS)
        slots = database.execute("SELECT image, first, case_key, facts FROM slots")
        images = {(image, first): (key, facts) for image, first, key, facts in slots}
        places = ((part.image, part.first) for part in plan.parts)
        experiments.append(_Experiment(plan, {at: images[at] for at in places if at in images}))
    return experiments


def _earlier(database: sqlite3.Connection, latest_rows: set[int]) -> list[_Experiment]:
    """Their plans were not kept, so trials share an experiment wherever they do not clash."""
    series: dict[tuple[str, str, str, str], list[int]] = {}
    query = "SELECT rowid, case_key, clusterer_key, base_seed, number, json FROM old_trials"
    for rowid, case, clusterer, seed, number, text in database.execute(f"{query} ORDER BY rowid"):
        if rowid not in latest_rows:
            series.setdefault((seed, clusterer, case, json.loads(text)["image"]), []).append(number)
    methods = dict(database.execute("SELECT key, json FROM clusterers"))
    facts = dict(database.execute("SELECT key, facts FROM cases"))
    experiments: list[_Experiment] = []
    for (seed, clusterer, case, image), numbers in series.items():
        method = msgspec.json.decode(methods[clusterer], type=MethodRecord)
        new = Part(image, min(numbers), max(numbers) + 1, [method])
        experiment = next((e for e in experiments if _has_room(e, int(seed), new, case)), None)
        if experiment is None:
            asked = {"accuracy": "accuracy"}
            plan = Plan("earlier commands", [], _METRICS, asked, int(seed), "not recorded")
            experiments.append(experiment := _Experiment(plan))
        experiment.plan.parts.append(new)
        experiment.plan.size += len(numbers)
        experiment.images[image, new.first] = case, facts[case]
    return experiments


def _has_room(experiment: _Experiment, seed: int, new: Part, case: str) -> bool:
    def clashes(part: Part) -> bool:
        is_same_name = part.methods[0].text == new.methods[0].text
        overlaps = part.image == new.image and part.first < new.stop and new.first < part.stop
        is_other_image = experiment.images[part.image, part.first][0] != case
        return overlaps and (is_other_image or is_same_name)

    return experiment.plan.seed == seed and not any(map(clashes, experiment.plan.parts))
