"""Every public name is documented, and the examples in its docstring run."""

import doctest
import re
from importlib import import_module
from pathlib import Path

import griffe
import pytest

import sigt_core as sigt
from sigt_core import kernels
from sigt_core.plugins.options import fields_of
from sigt_core.plugins.registry import KINDS, registry

ROOT = Path(__file__).parents[1]
PACKAGE = griffe.load("sigt_core", search_paths=[ROOT / "python"], docstring_parser="numpy")
PUBLIC = [
    *(name for name in sigt.__all__ if name != "kernels"),
    *(f"kernels.{name}" for name in kernels.__all__),
]
STANDARD = {
    f"{kind} {name}": entry.cls
    for kind in KINDS
    for name, entry in registry().in_group(kind).items()
}
WITH_EXAMPLES = sorted(
    ".".join(path.relative_to(ROOT / "python").with_suffix("").parts).removesuffix(".__init__")
    for path in (ROOT / "python").rglob("*.py")
    if ">>> " in path.read_text(encoding="utf-8")
)


def sections(docstring):
    return {each.kind.value: each.value for each in docstring.parse("numpy", warnings=False)}


def described(docstring, *kinds):
    own = sections(docstring)
    return {e.name.lstrip("*") for kind in kinds for e in own.get(kind, ()) if e.description}


def arguments(function):
    """With the keywords of `**options: Unpack[...]`, unless it refers to those of another."""
    names = {p.name for p in function.parameters} - {"self", "cls"}
    for each in function.parameters:
        if keywords := re.fullmatch(r"Unpack\[(\w+)\]", str(each.annotation)):
            is_referred = "The keywords of `" in function.docstring.value
            module = import_module(function.module.path)
            names |= set() if is_referred else getattr(module, keywords[1]).__optional_keys__
    return names


def faults(found, *, is_member=False):
    if not found.docstring:
        yield f"{found.path} has no docstring"
        return
    own, start = sections(found.docstring), found.members.get("__init__")
    # A record's fields are its arguments, and are documented as attributes.
    function = found if found.is_function else start if start and start.lineno else None
    if function and "not made directly" not in found.docstring.value:
        wanted = arguments(function)
        given = described(found.docstring, "parameters", "other parameters")
        yield from (f"{found.path} does not describe {name}" for name in wanted - given)
        if not any(p.kind.value == "variadic keyword" for p in function.parameters):
            yield from (f"{found.path} has no argument {name}" for name in given - wanted)
        if found.is_function and wanted and str(found.returns) != "None" and "returns" not in own:
            yield f"{found.path} does not say what it returns"
    if function and not is_member and "examples" not in own:
        yield f"{found.path} has no example"
    listed = described(found.docstring, "attributes", "parameters")
    for name, member in found.all_members.items() if found.is_class else ():
        is_handle = name == "native"
        if not (name.startswith("_") or name in listed or is_handle):
            yield from faults(member.final_target if member.is_alias else member, is_member=True)


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_is_documented(name):
    assert list(faults(PACKAGE[name].final_target)) == []


def test_the_reference_shows_every_public_name():
    pages = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md"))
    assert sorted(re.findall(r"^::: sigt_core\.(\S+)$", pages, re.MULTILINE)) == sorted(PUBLIC)


@pytest.mark.parametrize("name", STANDARD)
def test_a_standard_plugin_is_documented(name):
    docstring = griffe.Docstring(STANDARD[name].__doc__ or "")
    # `over` is every score's option, and `Metric` describes it.
    assert described(docstring, "parameters") - {"over"} == set(fields_of(STANDARD[name])) - {
        "over"
    }
    assert "examples" in sections(docstring)


def examples_in(module):
    return [test for test in doctest.DocTestFinder().find(module, globs={}) if test.examples]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_print_what_they_show(module, monkeypatch, tmp_path):
    tests, report = examples_in(import_module(module)), []
    assert tests
    for test in tests:
        (folder := tmp_path / test.name).mkdir()
        monkeypatch.chdir(folder)
        doctest.DocTestRunner(verbose=False).run(test, out=report.append)
    assert not report, "".join(report)
