"""Draws a report's figures in a process of its own.

Loading Matplotlib takes about as long as a small experiment, and drawing as long as the rest of
the report. This way the one happens beside the trials, and the other beside the tables.
"""

import gc
import pickle
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from typing import NamedTuple

from sigt_core.analysis.analysis import Analysis
from sigt_core.reports.paper_tables import has_searches
from sigt_core.reports.pending import Drawer, Pending, Rendered, draw_here
from sigt_core.trials.workers.pool import Processes, plain_routine, spare_jobs

_SLOW_TO_LOAD = (
    *("sigt_core.reports.figures", "sigt_core.experiments.results", "fontTools.subset"),
    *(f"matplotlib.backends.backend_{kind}" for kind in ("agg", "svg", "pdf")),
)


class Drawing(NamedTuple):
    draw: Drawer = draw_here
    busy_cores: Callable[[], int] = lambda: 0
    """How many it is using just now."""


@contextmanager
def start_drawer(*, is_wanted: bool) -> Iterator[Drawing]:
    """Where Matplotlib is loaded already, the user may have styled it, so it draws here."""
    if not is_wanted or "matplotlib" in sys.modules or not spare_jobs():
        yield Drawing()
        return
    with closing(Processes(1, threads=1)) as pool:
        loading = pool.submit(plain_routine(_load, is_trusted=True), _SLOW_TO_LOAD)

        def draw(analysis: Analysis) -> Pending:
            if has_searches(analysis):
                # Their figures show images, which stay in the store.
                return draw_here(analysis)
            # Pickled at once, as the tables are about to add to what it has worked out.
            drawn = pool.submit(plain_routine(_draw, is_trusted=True), pickle.dumps(analysis))

            def figures() -> Rendered:
                if drawn.exception() or drawn.result().error:
                    return draw_here(analysis)()
                result: tuple[Rendered, list[Warning]] = drawn.result().results[0]
                rendered, cautions = result
                for caution in cautions:
                    warnings.warn(caution, stacklevel=1)
                return rendered

            return figures

        yield Drawing(draw, lambda: int(not loading.done()))


def _load(modules: tuple[str, ...]) -> None:
    gc.disable()
    for module in modules:
        import_module(module)


def _draw(analysis: bytes) -> tuple[Rendered, list[Warning]]:
    with warnings.catch_warnings(record=True) as caught:
        return draw_here(pickle.loads(analysis))(), [warning.message for warning in caught]  # type: ignore[misc]
