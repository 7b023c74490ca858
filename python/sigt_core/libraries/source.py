"""An image of a library, before it is loaded."""

from collections.abc import Callable
from dataclasses import dataclass

from sigt_core.generation.spec import Spec
from sigt_core.libraries.image import LibraryImage


@dataclass(frozen=True, eq=False)
class Source:
    """An image that is loaded only when its turn comes, so a library need not fit in memory."""

    name: str
    loader: Callable[[str], LibraryImage]
    has_reference: bool = True
    long_name: str | None = None
    k: int | None = None
    """What its row of a list says."""
    spec: Spec | None = None

    def load(self) -> LibraryImage:
        return self.loader(self.name)
