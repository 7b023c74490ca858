"""Plain functions `(image, k, seed) -> labels` as clusterers."""

import inspect
import sys
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from types import ModuleType
from typing import Any

from numpy.typing import ArrayLike

from sigt_core.images.image import Image
from sigt_core.plugins.api import Fit, SpatialClusterer
from sigt_core.support.errors import PluginError, unknown
from sigt_core.support.files import check_readable


class Function(SpatialClusterer):
    function: Callable[..., Any]
    options: dict[str, Any]
    """Passed on as keyword arguments."""

    def __post_init__(self) -> None:
        mask = {"mask": None} if self.takes_mask() else {}
        try:
            inspect.signature(self.function).bind(None, 2, 0, **mask, **self.options)
        except TypeError as error:
            raise PluginError(f"the function must take (image, k, seed): {error}") from error

    def takes_mask(self) -> bool:
        return "mask" in inspect.signature(self.function).parameters

    def fit_image(self, image: Image, k: int, seed: int) -> Fit | ArrayLike:
        wanted = inspect.signature(self.function).parameters.get("mask")
        gets_mask = wanted and (image.valid is not None or wanted.default is wanted.empty)
        mask = {"mask": image.mask()} if gets_mask else {}
        answer: Fit | ArrayLike = self.function(image.pixels, k, seed, **mask, **self.options)
        return answer


class FromFile:
    """A function in a user's file. It carries the source, so a worker runs the very same code."""

    def __init__(self, path: Path, name: str) -> None:
        check_readable(path)
        self.path, self.name, self.source = path.resolve(), name, path.read_bytes()

    @property
    def __wrapped__(self) -> Any:
        module = _run_file(self.path, self.source)
        if not callable(found := getattr(module, self.name, None)):
            own = [n for n, v in vars(module).items() if inspect.getmodule(v) is module]
            raise PluginError(unknown("function", self.name, own))
        return found

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.__wrapped__(*arguments, **options)


@cache
def _run_file(path: Path, source: bytes) -> ModuleType:
    module = ModuleType(f"_sigt_user_{sha256(bytes(path) + source).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    # As when Python runs a script, the file can import its neighbours.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise PluginError(f"the file failed to load ({type(error).__name__}: {error})") from error
    return module
