"""How an image's bands were gathered and chosen, so that a model can do the same to the next."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import msgspec

from sigt_core.images.formats import are_other_bands, band_names
from sigt_core.images.opening import Reader, bands_in, is_folder
from sigt_core.images.raster import Raster
from sigt_core.support.errors import DataError, OptionError
from sigt_core.support.parse import Bands


class Reading(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    stack: tuple[str, ...] = ()
    """What told the names of its files apart."""
    resample: bool = False
    bands: int | None = None
    """How many there were to choose from."""
    use_bands: tuple[int, ...] | Literal["grey"] | None = None

    def reader_for(self, images: object, reader: Reader) -> Reader:
        """After a stack, as many files are taken for one image again."""
        if not self.stack:
            return reader
        listed: Sequence[Any] = images if isinstance(images, list | tuple) else [images]
        is_alike = len(listed) == len(self.stack)
        if len(listed) == 1 and is_folder(listed[0]):
            # A folder without images of its own may hold folders of bands.
            is_alike = len(bands_in(Path(listed[0]))) in (0, len(self.stack))
        if reader.stack or is_alike:
            return replace(reader, stack=True, resample=reader.resample or self.resample)
        return reader

    def bands_for(self, raster: Raster, use_bands: Bands) -> Bands:
        """The same bands again, of an image that has as many to choose from."""
        if self.stack and are_other_bands(names := tuple(band_names(raster.files)), self.stack):
            raise DataError(
                f"{raster.source}: its bands are {' '.join(names)}, but the centres are for "
                f"{' '.join(self.stack)}; give those, in that order, or fit new centres"
            )
        is_alike = use_bands is None and self.bands is not None and raster.bands == self.bands
        return self.use_bands if is_alike else use_bands

    def check_same_choice(self, other: "Reading", fitted_bands: int) -> None:
        """Refuses other bands than were chosen here, out of as many.

        Of an image with more or fewer, only the user knows which are the same.
        """
        if other.bands != (self.bands or fitted_bands):
            return
        chosen = self.use_bands or tuple(range(fitted_bands))
        is_grey_already = (other.use_bands, chosen, other.bands) == ("grey", (0,), 1)
        if other.use_bands != chosen and not is_grey_already:
            listed = chosen if isinstance(chosen, str) else ",".join(str(n + 1) for n in chosen)
            raise OptionError(
                f"the centres were fitted with the bands {listed}, which --apply picks again; "
                "leave --use-bands out, or fit new centres"
            )
