"""What `verify`, `bench`, `sweep` and `compare_pairs` return."""

from pathlib import Path
from typing import Any

from sigt_core.reports import tables
from sigt_core.runs.analysis import Analysis
from sigt_core.runs.summary import Row
from sigt_core.support.errors import OptionError, import_extra
from sigt_core.support.files import PathLike


class Results(Analysis):
    """`rows` has one entry per image and clusterer, and `overall` one per clusterer."""

    def __getitem__(self, key: tuple[str, str]) -> Row:
        """The row of (image, clusterer)."""
        return {(row.image, row.clusterer): row for row in self.rows}[key]

    def _only_row(self) -> Row:
        if len(self.rows) != 1:
            raise OptionError(f"there are {len(self.rows)} rows; use .rows or .overall")
        return self.rows[0]

    mean = property(lambda self: self._only_row().mean, doc="For one clusterer on one image.")
    sd = property(lambda self: self._only_row().sd)
    ci = property(lambda self: self._only_row().ci)
    best = property(lambda self: self._only_row().best)
    ceiling = property(lambda self: self._only_row().ceiling)

    def to_dataframe(self, *, per_trial: bool = True) -> Any:
        """A pandas DataFrame with a row per trial or, if not, per image and clusterer."""
        pandas = import_extra("pandas", "pandas", "a DataFrame")
        return pandas.DataFrame(
            self.trial_rows() if per_trial else [r.scalars() for r in self.rows]
        )

    def export(self, folder: PathLike, *, maps: bool = False, force: bool = False) -> None:
        """Writes the report, the tables and the figures and, with `maps`, the full-size maps."""
        from sigt_core.reports.export import export

        export(self, Path(folder), maps=maps, force=force)

    def __repr__(self) -> str:
        return "\n\n".join(table.markdown() for table in tables.main_tables(self))

    def _repr_html_(self) -> str:
        from sigt_core.reports.html import notebook_view

        return notebook_view(self)


def load_run(folder: PathLike, metric: str | None = None, interval: str | None = None) -> Results:
    """Opens a run folder, finished or not. It needs neither the images nor the plugins."""
    from sigt_core.runs.database import read_run

    return Results(read_run(Path(folder)), metric, interval)
