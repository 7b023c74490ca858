"""An error names options in the shell, and keywords in Python."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import sigt_core as sigt
from sigt_core.support.errors import about


@pytest.mark.parametrize(
    ("written", "spelt"),
    [
        (
            "--reuse is for a run folder; name one with -o",
            "reuse= is for a run folder; name one with output=",
        ),
        ("a.png: it is there; add --force", "a.png: it is there; add force=True"),
        ("--images is for a family: mixed", "images= is for a family: mixed"),
        ("add --channel-axis none, 0 or -1", "add channel_axis=None, 0 or -1"),
        (
            "add --match none if so, or --threshold 0.5.",
            'add match="none" if so, or threshold=0.5.',
        ),
        ("as in --limit dice:label=2=0.8", 'as in limit={"dice:label=2": 0.8}'),
        ("use --vary k=2..6", 'use vary="k=2..6"'),
        ("add --spacing 1,2.5 for it", "add spacing=(1,2.5) for it"),
        ("leave --pca out; use --sample always", "leave pca= out; use sample= always"),
    ],
)
def test_options_become_keywords(written, spelt):
    assert str(sigt.OptionError(written)) == str(sigt.SigtWarning(written)) == spelt


@pytest.mark.parametrize(
    "message",
    [
        "my --force runs: it holds other files",
        "--force: it holds other files",
        "a.png and b --mask c.png differ",
        "two methods have the label 'prog --seed 3 -o x'",
        "unknown method; known: prog --seed 3 {output}, ./other -k 3",
        "run `sigt compare --threshold 0.5`",
        "top-k and x--y are no options",
    ],
)
def test_users_text_stays(message):
    assert str(sigt.DataError(message)) == message


def test_what_users_code_said_stays():
    assert str(sigt.ClustererError("unknown flag --seed")) == "unknown flag --seed"


def test_a_subject_stays_whatever_it_holds_and_wherever_it_was_raised():
    with pytest.raises(sigt.DataError) as caught, about("--stack -k, b"), about("-o"):
        raise sigt.DataError("add --mask")
    assert str(pickle.loads(pickle.dumps(caught.value))) == "--stack -k, b: -o: add mask="


def test_each_caller_gets_its_own_spelling(cli):
    cli("bench", "--reuse").refuses("--reuse is for a run folder; name one with -o")
    with pytest.raises(sigt.OptionError, match=r"^reuse= is for .* with output=$"):
        sigt.bench(reuse=True)


@pytest.mark.parametrize("jobs", [None, 1])
def test_a_worker_spells_as_its_caller(cli, jobs):
    Path("a.raw").write_bytes(bytes(9))
    sigt.write_image("b.png", np.eye(3, dtype=np.uint8))
    Path("pairs.csv").write_text("reference,result\nb.png,a.raw\nb.png,b.png\n")
    words = ["--jobs", jobs] if jobs else []
    assert "--size" in cli("compare", "--pairs", "pairs.csv", *words).err
    assert "size=" in sigt.compare_pairs("pairs.csv", jobs=jobs).trials[0].failure
