"""Segments many images, each by itself or all by one model. A bad file spares the rest."""

import math
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from sigt_core.clustering.model import Model, Reading
from sigt_core.clustering.segmentation import Segmentation
from sigt_core.images.formats import band_in, stem_of
from sigt_core.images.windows import Progress
from sigt_core.kernels.arrays import Array
from sigt_core.kernels.threads import thread_count
from sigt_core.plugins.guard import suits_threads
from sigt_core.segmenting import files
from sigt_core.segmenting import pool as pools
from sigt_core.segmenting.large_image import LargeImage
from sigt_core.segmenting.recipe import Opened, Recipe
from sigt_core.support.errors import (
    DataError,
    OptionError,
    OutputError,
    SigtError,
    WorkerLostError,
    printable,
)
from sigt_core.support.files import Output, write_files

# In a joint sample, no image has fewer pixels than this.
_FEWEST = 100
_FITTED_APART = "each image was clustered by itself, so labels do not compare between images; "
_JOINT = "--joint gives a label one meaning in all"
_NO_JOINT = "--joint would mend that for a spectral clusterer, and --apply does with saved centres"


@dataclass
class ImageResult:
    name: str
    source: str
    failure: str | None = None
    """Why it has no result."""
    scalars: dict[str, Any] = field(default_factory=dict)
    """As `Segmentation.scalars` gives them."""
    files: list[str] = field(default_factory=list)
    labels: Array | None = field(default=None, repr=False)
    """Kept only if no folder was given to write them in."""


@dataclass
class Segmented:
    """What `segment` returns for many images. Iterate over it for each one's result, in order.

    Examples
    --------
    >>> import numpy as np
    >>> import sigt_core as sigt
    >>> files = ["a.png", "b.png"]
    >>> for name, values in zip(files, ([[0, 2, 10]], [[1, 11, 12]])):
    ...     sigt.write_image(name, np.array(values, np.uint8))
    >>> [(each.name, each.labels.tolist()) for each in sigt.segment(files, 2, joint=True)]
    [('a', [[1, 1, 2]]), ('b', [[1, 2, 2]])]
    """

    images: list[ImageResult]
    """Each has a `name`, a `source`, its `scalars` and the `files` written, or a `failure`.

    It has its `labels` too, if no folder was given to write them in.
    """
    model: Model | None = None
    """The one that labelled them all, if one did."""
    joint: dict[str, Any] | None = None
    """The scalars of a joint fit."""
    notes: list[str] = field(default_factory=list)
    """What to know before using the results together."""

    def __iter__(self) -> Iterator[ImageResult]:
        return iter(self.images)

    def __len__(self) -> int:
        return len(self.images)

    @property
    def failed(self) -> list[ImageResult]:
        """Those of `images` that have no result."""
        return [each for each in self.images if each.failure]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        facts = ("name", "source", "failure", "files")
        rows = [{name: getattr(each, name) for name in facts} | each.scalars for each in self]
        return {
            "images": rows,
            "failed": len(self.failed),
            "joint": self.joint,
            "notes": self.notes,
        }


@dataclass(frozen=True)
class _Item:
    number: int
    name: str
    source: Any
    """A path is absolute, as a worker may run somewhere else."""
    shown: str
    is_on_thread: bool = False


class _LargeError(Exception):
    """Leaves a large image to the main thread, which hears Ctrl-C, and does one at a time."""


Mapper = Callable[[Callable[[_Item], Any], Sequence[_Item]], Iterator[Any]]


def segment_many(
    sources: Sequence[Any],
    recipe: Recipe,
    targets: Mapping[str, Path],
    *,
    joint: bool = False,
    jobs: int | None = None,
    scheduler: Any = None,
    force: bool = False,
    keeps_labels: bool = False,
    progress: Progress | None = None,
) -> Segmented:
    """`targets` are folders, but for the table of sizes and for the centres of one model."""
    items, is_applied = _items(sources), isinstance(recipe.method, Model)
    if joint and (is_applied or not recipe.is_spectral):
        cause = "--apply gives one model" if is_applied else f"{recipe.label} needs one whole image"
        raise OptionError(f"{cause}; leave --joint out, and use --centers and --apply to share one")
    single = {
        r: p
        for r, p in targets.items()
        if r == "sizes" or (r == "centers" and (joint or is_applied))
    }
    folders = {role: path for role, path in targets.items() if role not in single}
    _check_folders(folders, single, items)
    if not force:
        files.check_replaceable(single)
    if isinstance(recipe.mask, str | Path):
        recipe = replace(recipe, mask=Path(recipe.mask).absolute())
    each = partial(_mapped, recipe, jobs, scheduler, progress)
    found, failures = Segmented([], recipe.method if is_applied else None), dict[int, str]()  # type: ignore[arg-type]
    if joint:
        found.model, found.joint, failures = _joint_fit(items, recipe, each)
        recipe = replace(
            recipe, method=found.model, sample=None if recipe.sample != "all" else "all"
        )
    absolute = {role: path.absolute() for role, path in folders.items()}
    job = partial(_segment_one, recipe, absolute, force, keeps_labels)
    with closing(each(job, [item for item in items if item.number not in failures])) as done:
        for item in items:
            result = failures.get(item.number) or next(done)
            if isinstance(result, str):
                result = ImageResult(item.name, item.shown, result)
            found.images.append(result)
    if len(found.failed) == len(found):
        # Nothing is new, so an earlier run stays whole.
        return found
    if found.model is None and len(found) - len(found.failed) > 1:
        found.notes.append(_FITTED_APART + (_JOINT if recipe.is_spectral else _NO_JOINT))
    for result in found.failed:
        _set_aside_earlier(result, folders, force=force)
    found.notes += _left_over(found, folders, single)
    outputs = dict[Path, Output]()
    if found.model and (path := single.get("centers")):
        outputs[path] = found.model.output()
    if path := single.get("sizes"):
        outputs[path] = files.sizes_output({r.name: r.scalars for r in found if not r.failure})
    write_files(outputs, force=force)
    return found


def _set_aside_earlier(failed: ImageResult, folders: Mapping[str, Path], *, force: bool) -> None:
    """Among the new results, an old one would pass for new."""
    renamed = [
        str(path)
        for role, folder in folders.items()
        for path in files.set_aside_earlier(role, folder / failed.name, force=force)
    ]
    if renamed:
        failed.failure = f"{failed.failure}; what an earlier run wrote is now {', '.join(renamed)}"


def _left_over(
    found: Segmented, folders: Mapping[str, Path], single: Mapping[str, Path]
) -> Iterator[str]:
    """They may be another batch's, or the user's, so they are named but stay."""
    written = {file for result in found for file in result.files}
    written |= {str(path.absolute()) for path in single.values()}
    for folder in filter(Path.is_dir, folders.values()):
        home = folder.absolute()
        others = sorted(
            name
            for name in os.listdir(folder)
            if os.path.join(home, name) not in written and files.names_a_file(Path(name))
        )
        if others:
            listed = ", ".join(others[:3]) + ", ..." * (len(others) > 3)
            yield printable(
                f"{folder} also holds {len(others):,} file(s) not of this run: {listed}"
            )


def _items(sources: Sequence[Any]) -> list[_Item]:
    """Outputs are named after their images, and some systems take a.png for A.png."""
    paths = [each if isinstance(each, Path) else None for each in sources]
    stems = [
        f"image-{at}" if path is None else path.name if path.is_dir() else stem_of(path)
        for at, path in enumerate(paths, 1)
    ]
    counts, taken, items = Counter(map(str.casefold, stems)), set[str](), []
    for number, (source, path, stem) in enumerate(zip(sources, paths, stems, strict=True)):
        name = stem if counts[stem.casefold()] == 1 or not path else f"{stem}-{path.suffix[1:]}"
        while name.casefold() in taken or (name != stem and name.casefold() in counts):
            name += f"-{number + 1}"
        taken.add(name.casefold())
        items.append(_Item(number, name, path.absolute() if path else source, str(path or name)))
    return items


def _check_folders(
    folders: Mapping[str, Path], single: Mapping[str, Path], items: Sequence[_Item]
) -> None:
    paths = [item.source for item in items if isinstance(item.source, Path)]
    files.check_paths(single, map(str, paths))
    homes = {home.resolve() for home in {*(path.parent for path in paths), *paths}}
    for role, folder in folders.items():
        if folder.is_file() or (not folder.exists() and files.names_a_file(folder)):
            remedy = "name one or, if the files are the bands of one image, add --stack"
            raise OutputError(f"{folder}: many images need a folder for their {role}; {remedy}")
        if folder.resolve() in homes:
            raise OutputError(
                f"{folder}: it holds the images, or other outputs; choose another folder"
            )
        homes.add(folder.resolve())


def _mapped(
    recipe: Recipe,
    jobs: int | None,
    scheduler: Any,
    progress: Progress | None,
    function: Callable[[_Item], Any],
    items: Sequence[_Item],
) -> Any:
    """Each item's result in order, or the text of its failure."""
    from sigt_core.trials.runner import Runner

    runner, is_trusted = Runner(jobs, scheduler, progress=progress), suits_threads(recipe.clusterer)
    is_here = runner.runs_here(is_trusted=is_trusted)
    results = runner.map(
        partial(_guarded, function),
        [replace(item, is_on_thread=is_here) for item in items],
        is_trusted=is_trusted,
        threads=thread_count() if is_trusted else 1,
    )
    with closing(results):
        for item, result in zip(items, results, strict=True):
            result = _guarded(function, item) if result is _LargeError else result
            yield f"{item.shown}: {result}" if isinstance(result, WorkerLostError) else result


def _guarded(function: Callable[[_Item], Any], item: _Item) -> Any:
    try:
        return function(item)
    except _LargeError:
        return _LargeError
    except (SigtError, MemoryError) as error:
        cause = (str(error) or "it ran out of memory").replace(str(item.source), item.shown)
        return printable(cause if item.shown in cause else f"{item.shown}: {cause}")


def _opened(recipe: Recipe, item: _Item) -> Opened:
    opened = recipe.open(item.source)
    if item.is_on_thread and isinstance(opened.image, LargeImage):
        raise _LargeError
    return opened


def _segment_one(
    recipe: Recipe, folders: Mapping[str, Path], force: bool, keeps_labels: bool, item: _Item
) -> ImageResult:
    opened = _opened(recipe, item)
    paths = {r: home / (item.name + files.ending(opened.image, r)) for r, home in folders.items()}
    if not force:
        files.check_replaceable(paths)
    found = recipe.run(opened)
    written = files.write(found, paths, files.inputs_of(opened, recipe.mask), force=force)
    labels = found.labels if keeps_labels else None
    return ImageResult(item.name, item.shown, None, found.scalars(), [*map(str, written)], labels)


def _pool_of(recipe: Recipe, count: int, item: _Item) -> tuple[pools.Pool, float, Reading]:
    image, reading = _opened(replace(recipe, sample=None), item)
    head = pools.head_of(image)
    if not isinstance(recipe.sample, int) and pools.is_countable(head):
        return pools.counted(image), 0, reading
    wanted = math.prod(image.grid) * count if recipe.sample == "all" else recipe.sample
    size = max(-(-(wanted or pools.sample_size(head)) // count), _FEWEST)
    return *pools.sampled(image, size, recipe.seed, item.number), reading


def _joint_fit(
    items: Sequence[_Item], recipe: Recipe, each: Mapper
) -> tuple[Model, dict[str, Any], dict[int, str]]:
    """On the commonest kind of image. The others fail, as their values mean other things."""
    failures, kinds = dict[int, str](), dict[str, tuple[list[_Item], list[Any], Reading]]()
    for item, result in zip(items, each(partial(_pool_of, recipe, len(items)), items), strict=True):
        if isinstance(result, str):
            failures[item.number] = result
            continue
        pool, pixels, reading = result
        members, parts, _ = kinds.setdefault(_kind(pool), ([], [], reading))
        members.append(item)
        parts.append((pool, pixels))
        if pool.seed is None and sum(len(part.table.pixels) for part, _ in parts[1:]) > 2**22:
            parts[:] = [(pools.merged(part for part, _ in parts), 0)]
    if not kinds:
        raise DataError(f"no image could be read: {next(iter(failures.values()))}")
    usual = max(kinds, key=lambda kind: len(kinds[kind][0]))
    _, parts, reading = kinds.pop(usual)
    for kind, (members, _, _) in kinds.items():
        cause = f"it has {kind}, but the joint model is for {usual}; convert it, or leave it out"
        failures |= {item.number: f"{item.shown}: {cause}" for item in members}
    is_counted = parts[0][0].seed is None
    pool = (
        pools.thinned(pools.merged(part for part, _ in parts), recipe.seed)
        if is_counted
        else pools.joined(parts)
    )
    pool.table = replace(pool.table, source="the images together")
    fitted, model = recipe.modelled(pool, reading)
    return model, _joint_scalars(fitted, pool), failures


def _kind(pool: pools.Pool) -> str:
    table = pool.table
    colours = f" in {table.colours}" if table.colours else ""
    bands = [band_in(stem_of(file)) or "" for file in table.files]
    named = f" ({' '.join(bands)})" if bands and all(bands) else ""
    return f"{table.bands} band(s){named} of {table.pixels.dtype.name}{colours}"


def _joint_scalars(fitted: Segmentation, pool: pools.Pool) -> dict[str, Any]:
    scalars = {n: v for n, v in fitted.scalars().items() if n not in ("image", "sizes", "masked")}
    return scalars | {"sample": pool.scalars(), "fitted_on": str(pool)}
