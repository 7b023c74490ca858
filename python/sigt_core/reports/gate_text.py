"""What a gate found, in sentences."""

from sigt_core.analysis.analysis import Analysis, stored_score
from sigt_core.analysis.gate import Change
from sigt_core.reports.text import class_text, counted, p_value, score_text, some

_MOST_CHANGES, _MOST_IMAGES = 20, 10


def gate_sentences(analysis: Analysis) -> list[str]:
    if (gate := analysis.gate) is None:
        return []
    changes = sorted(gate.changes, key=lambda change: not change.fails)
    lines = [_sentence(analysis, change) for change in changes[:_MOST_CHANGES]]
    rest = len(changes) - len(lines)
    lines += [f"The JSON results hold {rest:,} more like these."] * bool(rest)
    if gate.new_failures:
        lines.append(f"{counted(gate.new_failures, 'trial')} failed that did not fail before.")
    return [*lines, *gate.remarks, f"The gate is {'passed' if gate.passed else 'not passed'}."]


def _sentence(analysis: Analysis, change: Change) -> str:
    score, names = stored_score(analysis.plan, change.metric), analysis.plan.class_names
    before, after = (score_text(value, score) for value in (change.before, change.after))
    subject = f"{change.clusterer}: mean {score.title}"
    subject += "" if change.label is None else f" of class {class_text(change.label, names)}"
    images = some(change.images, _MOST_IMAGES)
    if change.is_limit:
        side = "under" if score.higher_is_better else "over"
        return f"{subject} is {after}, {side} the limit of {change.before:g}; worst on {images}."
    chance = "one pair cannot be tested"
    if change.p is not None:
        chance = f"p {'= ' * (change.p >= 0.001)}{p_value(change.p)}"
    if change.fails:
        return f"{subject} became worse, from {before} to {after} ({chance}), on {images}."
    return f"{subject} went from {before} to {after} on {images}; chance may explain it ({chance})."
