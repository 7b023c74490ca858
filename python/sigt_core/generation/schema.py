"""The keys that a spec may hold."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from sigt_core.support.errors import SpecError
from sigt_core.support.limits import MAX_BANDS, MAX_PIXELS

Side = Annotated[int, Meta(ge=1, le=MAX_PIXELS)]
Spread = Annotated[float, Meta(ge=0, le=1e30)]
Value = Annotated[float, Meta(ge=-1e30, le=1e30)]
Percent = Annotated[float, Meta(gt=0, le=100.5)]
Table = dict[str, Any]


class Top(Struct):
    cluster: list[Table]
    size: tuple[Side, Side] | None = None
    bits: Annotated[int, Meta(ge=1, le=16)] = 8
    bands: Annotated[int, Meta(ge=1, le=MAX_BANDS)] | None = None
    dtype: Literal["integer", "float", "float32"] = "integer"
    sampling: Literal["exact", "random"] = "exact"
    layout: str | Table = "random"
    degrade: Table = {}
    name: str | None = None
    description: str = ""


class Degrade(Struct):
    bias: Annotated[float, Meta(ge=0, le=1)] = 0.0
    gaussian: Spread = 0.0
    rician: Spread = 0.0
    salt_and_pepper: Annotated[float, Meta(ge=0, le=1)] = 0.0


class Share(Struct):
    percent: Percent


class Band(Struct):
    """The keys beside a distribution's own options."""

    distribution: str
    width: Annotated[int, Meta(ge=1, le=2**17)] | None = None
    start: Annotated[int, Meta(ge=0, le=2**16)] | None = None
    separation: Annotated[int, Meta(ge=-(2**16), le=2**16)] | None = None


class Bands(Struct):
    band: Annotated[list[Table], Meta(min_length=1, max_length=MAX_BANDS)]


class Normal(Struct):
    mean: Value | list[Value]
    covariance: list[list[Value]] | None = None
    sd: Spread | list[Spread] | None = None


def lower_keys(value: Any) -> Any:
    """A copy of nested tables with all their keys in lower case."""
    if isinstance(value, Mapping):
        table = {str(key).lower().replace("-", "_"): lower_keys(v) for key, v in value.items()}
        if len(table) < len(value):
            raise SpecError("a key is given twice, in different letter case")
        return table
    if isinstance(value, list | tuple):
        return [lower_keys(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value
