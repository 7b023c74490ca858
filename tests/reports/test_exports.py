import base64
import csv
import io
import json
import re
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import sigt_core as sigt

HOSTILE = [
    "<script>alert(1)</script>",
    '=HYPERLINK("x")',
    r"\input{/etc/passwd} $x^$ 50% & _|",
    "[a](b)\x1b[2J\n../../up",
    '"><img src=x onerror=y>',
]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.pictures, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *dict(attributes)}
        self.pictures += [dict(attributes)] if tag == "img" else []

    def handle_data(self, data):
        self.text += data


def test_hostile_names_stay_text(spec):
    def failing(image, k, seed):
        raise ValueError(HOSTILE[0])

    library = [spec(name=name, description=name) for name in [*HOSTILE, "six"]]
    clusterers = {name: f"pso:generations={n}" for n, name in enumerate(HOSTILE)} | {
        "@bad": failing
    }
    sigt.bench(library, clusterers, 2, output="run").export("run", maps=True, force=True)
    page = Page(Path("run/report.html").read_text())
    assert not page.tags & {"script", "onerror", "a", "link"}
    assert HOSTILE[0] in page.text
    assert all(picture["src"].startswith("data:") for picture in page.pictures)
    with open("run/trials.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 72
    assert not any(
        row[name].startswith(("=", "@")) for row in rows for name in ("image", "clusterer")
    )
    commands = set(re.findall(r"\\([a-z]+)", Path("run/tables.tex").read_text()))
    assert commands <= {
        "begin",
        "end",
        "centering",
        "small",
        "caption",
        "toprule",
        "midrule",
        "bottomrule",
        "pm",
        "textbackslash",
        "textasciicircum",
        "textless",
        "textgreater",
        "textbar",
    }
    assert not re.search(r"<|\x1b|[^\\]\]\(", Path("run/tables.md").read_text())
    for figure in Path("run/figures").glob("*.svg"):
        assert not [node for node in ElementTree.parse(figure).iter() if "script" in node.tag]
    assert [path.name for path in Path().iterdir()] == ["run"]


def test_the_standard_report(cli):
    printed = cli("bench", "-o", "run", "--json").json
    text = Path("run/report.html").read_text()
    assert len(text) < 5e6
    assert json.loads(Path("run/results.json").read_text()) == printed
    page = Page(text)
    assert page.text.index("ranks first") < page.text.index("Image by image")
    assert len(page.pictures) == 10 * (2 + 4 * 2) + 3
    errors = [p["src"] for p in page.pictures if "errors" in p["alt"]]
    for row, source in zip(printed["results"], errors, strict=True):
        shown = np.asarray(Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2]))))
        assert 100 - 100 * shown.mean() == pytest.approx(row["best"], abs=1.5)
    assert {path.suffix for path in Path("run/figures").iterdir()} == {".svg", ".pdf"}
    assert cli("report", "run", "--metric", "ari", "--json").json["results"][0]["mean"] == 1
    assert "Adjusted Rand" in Path("run/tables.tex").read_text()


@pytest.mark.parametrize("shape", [(1, 9), (50,), (4, 5, 6)])
@pytest.mark.parametrize("bands", [(), (2,), (9,)])
def test_any_image_can_be_reported(rng, shape, bands):
    image, truth = rng.random((*shape, *bands)), rng.integers(-1, 2, shape)
    image.flat[0] = np.nan
    sigt.verify(image, truth, ["kmeans", "spatial-fcm"], 2, output="run", report=False).export(
        "out", maps=True
    )
    assert len(list(Path("out/maps").rglob("*-sample.*"))) == 2


def test_in_a_notebook(spec):
    results = sigt.bench(spec(), ["kmeans", "fcm"], 3)
    assert results.to_dataframe().groupby("clusterer").accuracy.mean()["fcm"] == pytest.approx(
        results.rows[1].mean
    )
    assert "data:image/png" in results._repr_html_()
    assert f"{results.rows[0].mean:.2f}" in repr(results)


def test_exporting_replaces_nobody_elses_file(spec):
    Path("trials.csv").write_text("mine")
    with pytest.raises(sigt.OutputError):
        sigt.bench(spec(), "kmeans", 1).export(".")
    assert [path.name for path in Path().rglob("*.*")] == ["trials.csv"]
