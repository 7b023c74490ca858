"""`generate`: an image in memory, or a library of them as files."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, overload

from sigt_core.generation.generate import Scene, make_scene
from sigt_core.generation.spec import SpecLike
from sigt_core.support.errors import OptionError, check_keywords
from sigt_core.support.files import PathLike

if TYPE_CHECKING:
    from sigt_core.libraries.library import LibraryLike


class WritingOptions(TypedDict, total=False):
    format: str | None
    images: int | None
    force: bool
    progress: Callable[[int, int], object] | None


@overload
def generate(spec: SpecLike, seed: int = 0) -> Scene: ...
@overload
def generate(
    spec: "LibraryLike", seed: int = 0, *, output: PathLike, **options: Unpack[WritingOptions]
) -> list[dict[str, Any]]: ...
def generate(
    spec: Any, seed: int = 0, *, output: PathLike | None = None, **options: Unpack[WritingOptions]
) -> Scene | list[dict[str, Any]]:
    """Makes an image whose true clusters are known.

    The same spec and seed give the same bytes on any number of threads, and in every release.

    Parameters
    ----------
    spec : str, path, dict or Spec
        A built-in image such as `"regions/10-colour"`, a TOML file, or a dict of the same shape.
        With `output`, also a library of them: a built-in name, a family, a folder or a list.
    seed : int, optional
        Another seed gives another realisation.
    output : path, optional
        A folder. A spec gives `image.EXT` and `reference.EXT` in it, and a library a pair for each
        image, and a list that `bench` reads.
    **options
        Any of the following, with `output`.

    Other Parameters
    ----------------
    format : {"png", "raw", "tiff", "npy", "toml"}, optional
        By default PNG, or TIFF for what PNG cannot hold. `"toml"` saves the plain specs.
    images : int, optional
        How many to draw from a family; 100 by default.
    force : bool, optional
        Whether to replace other files of the same names.
    progress : callable, optional
        Is called as `progress(done, total)` as the images are made.

    Returns
    -------
    Scene or list of dict
        The `image` and its `labels`. With `output`, for each image the names of its files as
        `image` and `reference`, and its `k`, `size`, `bits` and `bands`.

    References
    ----------
    M. G. H. Omran, *Particle Swarm Optimization Methods for Pattern Recognition and Image
    Processing*, PhD thesis, University of Pretoria, 2004.

    Examples
    --------
    >>> import numpy as np
    >>> import sigt_core as sigt
    >>> clusters = [{"percent": 25, "mean": 60, "sd": 9}, {"percent": 75, "mean": 160, "sd": 9}]
    >>> scene = sigt.generate({"size": [20, 30], "layout": "blobs", "cluster": clusters})
    >>> scene.image.shape, np.bincount(scene.labels.ravel()).tolist()
    ((20, 30), [0, 150, 450])
    >>> [written["image"] for written in sigt.generate("regions/01-control", output="scene")]
    ['image.png']
    """
    check_keywords(options, WritingOptions)
    if output is not None:
        from sigt_core.libraries.write import write_scenes

        return write_scenes(spec, Path(output), seed, **options)
    if any(options.values()):
        raise OptionError("--format, --images and --force are for files; name a folder with -o")
    return make_scene(spec, seed)
