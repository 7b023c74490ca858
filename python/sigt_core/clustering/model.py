"""Fitted centres, which can label another image."""

from pathlib import Path
from typing import Literal, Self

import msgspec
import numpy as np

from sigt_core.clustering.space import Space
from sigt_core.kernels import Points
from sigt_core.plugins.api import Fit, SpectralClusterer
from sigt_core.support.errors import DataError
from sigt_core.support.files import RESULT_MARK, PathLike, read_text, text_writer, write_files


class Model(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Pass one to `segment` as the clusterer. Cluster k is row k - 1 of `centers`."""

    software: str = RESULT_MARK
    format: Literal[1] = 1
    space: Space = Space()
    centers: list[list[float]]

    def __post_init__(self) -> None:
        widths = {len(row) for row in (*self.centers, self.space.mean, self.space.sd) if row}
        scales = len(self.space.mean) == len(self.space.sd) and all(self.space.sd)
        if not self.centers or not all(self.centers) or len(widths) != 1 or not scales:
            raise DataError("each centre, the mean and the SD need one value for each band")

    def to_json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self)).decode() + "\n"

    def save(self, path: PathLike, *, force: bool = False) -> None:
        write_files({Path(path): text_writer(self.to_json())}, force=force)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        try:
            return msgspec.json.decode(read_text(Path(path)), type=cls)
        except msgspec.DecodeError as error:
            raise DataError(f"{path}: these are not centres saved by --centers ({error})") from None


class Fixed(SpectralClusterer):
    model: Model

    def fit(self, points: Points, k: int, rng: np.random.Generator) -> Fit:
        return Fit(centers=self.model.centers, iterations=0)
