"""One legend for maps that come batch by batch, and cannot be read again."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from sigt_core.images.roles import NO_LABEL
from sigt_core.scoring.legend import Coding, Contents, Legend, colour_text
from sigt_core.scoring.legend_rules import with_references, with_results
from sigt_core.scoring.rules import MapRules
from sigt_core.support.cached import cached_property
from sigt_core.support.errors import LegendError

_MOST_SHOWN = 10


@dataclass(eq=False)
class RunningLegend:
    rules: MapRules
    references: tuple[Contents, ...] = ()
    results: tuple[Contents, ...] = ()
    """Maps of one kind are taken together, so that these do not grow with the cases."""

    @cached_property
    def legend(self) -> Legend:
        """As far as the maps so far tell."""
        legend = self.rules.legend
        if self.references:
            legend = with_results(with_references(legend, self.references), self.results)
        return legend

    @property
    def in_use(self) -> Legend:
        """While the maps leave it unclear, the results' values stand for themselves."""
        legend = self.legend
        return replace(legend, result=Coding()) if legend.problem and not legend.remaps else legend

    def joined(
        self, references: Iterable[Contents], results: Iterable[Contents]
    ) -> "RunningLegend":
        """With these maps too. Refuses labels that the legend has no place for."""
        maps = _with_new(self.references, references), _with_new(self.results, results)
        if maps == (self.references, self.results):
            return self
        joined, stated = RunningLegend(self.rules, *maps), self.rules.legend
        listed = {*stated.names, *stated.ignore}
        if not stated.remaps and all(listed.issuperset(c.values) for c in (*maps[0], *maps[1])):
            return joined
        legend = with_references(stated, joined.references)
        if stated.names:
            joined._check_listed()
        elif self.rules.match == "none":
            joined._check_channels(legend, is_final=False)
        return joined

    def check_clear(self) -> None:
        """For the whole set, as its first batches may lack the classes that decide."""
        if self.rules.match == "none" and self.legend.problem:
            raise self.legend.refusal(self.legend.problem)
        if self.rules.match == "none" and self.results and not self.rules.legend.remaps:
            self._check_channels(self.legend, is_final=True)

    def check_reads_as(self, earlier: "RunningLegend") -> None:
        """For scores that have been taken by the earlier legend."""
        old, new = earlier.in_use, self.in_use
        sides = [(old.reference, new.reference, earlier.references)]
        if self.rules.match == "none":
            sides.append((old.result, new.result, earlier.results))
        for first, second, maps in sides if earlier is not self else ():
            if any(first.labels(contents) != second.labels(contents) for contents in maps):
                raise self.legend.refusal(
                    "these cases show that the earlier ones' labels meant other classes"
                )

    def _check_listed(self) -> None:
        legend = self.legend
        parts = (part for region in legend.regions.values() for part in region)
        known = {*legend.names, *legend.ignore, *parts, NO_LABEL}
        known |= {*legend.labels_of(*self.rules.background_values)}

        def check(role: str, coding: Coding, maps: tuple[Contents, ...], option: str) -> None:
            unlisted = {
                colour_text(value) if contents.is_colours else str(value): None
                for contents in maps
                for value, label in coding.labels(contents).items()
                if value and label not in known and (role, value) != ("results", contents.channels)
            }
            if unlisted:
                raise LegendError(
                    f"the {role} hold {' '.join([*unlisted][:_MOST_SHOWN])}, which the legend does "
                    f"not list; add each to --classes or to {option}"
                )

        check("references", legend.reference, self.references, "--ignore")
        if self.rules.match == "none":
            check(
                "results", legend.result, self.results, "--unassigned; clusters need --match joint"
            )

    def _check_channels(self, legend: Legend, *, is_final: bool) -> None:
        """Refuses a class that no channel stands for, as when `ignore` was forgotten."""
        channels = max(contents.channels for contents in self.results)
        if legend.is_colours or not channels:
            return
        classes = legend.stored_as(legend.reference, self.references).keys() - legend.ignore
        # Pixels that no channel claims are one class more, and classes may be counted from 1.
        last = channels - all(channels not in contents.values for contents in self.results)
        beyond = sorted(label for label in classes if not 0 <= label <= last)
        if is_final:
            is_refused = legend.result.is_identity
        elif any(0 < label < channels for label in classes):
            is_refused = 0 in classes or beyond != [channels]
        else:
            is_refused = len(classes) > last + 1
        if beyond and is_refused:
            raise LegendError(
                f"the results have {channels} channels, and none for the references' label "
                f"{beyond[-1]}; leave it out with --ignore, or pair them up in --classes"
            )


def _with_new(known: tuple[Contents, ...], maps: Iterable[Contents]) -> tuple[Contents, ...]:
    for contents in maps:
        kind = contents._replace(values=())
        alike = [other for other in known if other._replace(values=()) == kind]
        values = set[int]().union(*(other.values for other in alike))
        if alike and values.issuperset(contents.values):
            continue
        values.update(contents.values)
        # The legend must see if some masks are of 0 and 1, and others of 0 and 255.
        if not values <= {0, 1, 255}:
            known = tuple(other for other in known if other not in alike)
            contents = kind._replace(values=tuple(sorted(values)))
        known += (contents,)
    return known
