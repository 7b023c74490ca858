"""Keeps users' text plain text, wherever it is written."""

import re

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_LATEX = {
    **{symbol: f"\\{symbol}" for symbol in "&%$#_{}"},
    **{symbol: f"{{{symbol}}}" for symbol in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}


def plain(text: str) -> str:
    """One line, with nothing that a terminal or an XML parser would act on."""
    return _CONTROL.sub(" ", text)


def shorten(text: str, length: int = 40) -> str:
    text = plain(text)
    return text if len(text) <= length else f"{text[: length // 2 - 1]}…{text[-length // 2 :]}"


def latex(text: str) -> str:
    return "".join(_LATEX.get(symbol, symbol) for symbol in plain(text))


def markdown(text: str) -> str:
    text = re.sub(r"[\\`*_|$~]|\](?=[(\[:])", r"\\\g<0>", plain(text))
    return text.replace("&", "&amp;").replace("<", "&lt;")


def spreadsheet(value: object) -> object:
    """A leading apostrophe keeps a cell from being run as a formula."""
    if not isinstance(value, str):
        return value
    text = plain(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def number(value: float | None, digits: int = 2) -> str:
    return "-" if value is None or value != value else f"{round(value, digits) + 0.0:.{digits}f}"


def p_value(p: float | None) -> str:
    return "-" if p is None else f"{p:.3f}" if p >= 0.001 else "< 0.001"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:,.1f} s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def metric_name(metric: str) -> str:
    from sigt_core.scoring.score import METRICS

    name = METRICS[metric]
    return name[0].upper() + name[1:] + " (%)" * (metric == "accuracy")


def score_text(value: float | None, metric: str) -> str:
    return number(value, 2 if metric == "accuracy" else 4)
