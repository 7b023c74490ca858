"""A report's figures, which may be drawn somewhere else while the rest is written."""

from collections.abc import Callable

from sigt_core.analysis.analysis import Analysis

Rendered = dict[str, dict[str, bytes]]
"""The figures' bytes, by format and then by name."""
Pending = Callable[[], Rendered]
Drawer = Callable[[Analysis], Pending]


def draw_here(analysis: Analysis) -> Pending:
    from sigt_core.reports.figures import rendered_figures

    return lambda: rendered_figures(analysis, ("svg", "pdf"))
