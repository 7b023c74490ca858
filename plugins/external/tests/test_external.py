import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import sigt_core as sigt
from sigt_external import Executable

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the programs here are POSIX ones")
EXAMPLES = Path(__file__).parents[1] / "examples"
IMAGE = np.arange(0, 240, 10, dtype=np.uint8).reshape(4, 6)
TRUTH = IMAGE // 120


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def script(body, arguments="{image} {output}", **options):
    Path("my tool.py").write_text(f"import sys, os\n{body}\n")
    return Executable(f"{shlex.quote(sys.executable)} 'my tool.py' {arguments}", **options)


HALVE = "open(sys.argv[2], 'wb').write(bytes(v // 120 for v in open(sys.argv[1], 'rb').read()))"


@needs("cc")
def test_a_compiled_program():
    subprocess.run(["cc", EXAMPLES / "threshold.c", "-o", "threshold"], check=True)

    class Registered(Executable):
        name = "threshold"
        command: str = "./threshold {image} {output} {k}"

    sigt.assert_conforms(Registered)
    assert sigt.bench("omran2004/image-01", Registered, trials=2).mean == 100


@needs("octave-cli")
def test_an_octave_script():
    shutil.copy(EXAMPLES / "threshold.m", ".")
    command = Executable("octave-cli threshold.m {image:mat} {output:mat} {k}")
    assert sigt.verify(IMAGE, TRUTH, command, trials=1).mean == 100


@needs("octave-cli")
def test_octaves_column_order_is_recognised():
    code = "x = imread('{image:pgm}'); f = fopen('{output}', 'w'); fwrite(f, x > 125); fclose(f);"
    checks = sigt.check_clusterer(Executable(f'octave-cli --eval "{code}"'))
    assert any("column order" in check.detail for check in checks if check.status == "failed")


@needs("pngquant")
def test_a_third_party_tool():
    command = Executable("pngquant --nofs --output {output:png} {k} {image:png}")
    assert sigt.bench("omran2004/image-02", command, trials=1).mean == 100


@pytest.mark.parametrize("kind", ["raw", "pgm", "png", "tiff", "npy", "mat"])
def test_each_format_goes_there_and_back(kind):
    command = Executable(f"cp {{image:{kind}}} {{output:{kind}}}")
    assert np.array_equal(sigt.segment(IMAGE // 50, 5, command).labels, IMAGE // 50 + 1)


def test_placeholders_and_the_mask():
    names = "{k} {seed} {width} {height} {depth} {bands} {bits} {pixels} {{k}} '{print}' $HOME"
    body = "print(*sys.argv[4:], os.path.getsize(sys.argv[1]), open(sys.argv[3], 'rb').read().count(0), file=sys.stderr); sys.exit(1)"
    command = script(body, f"{{image}} {{output}} {{mask}} {names}")
    image = np.arange(120, dtype=np.uint16).reshape(2, 3, 4, 5)
    (trial,) = sigt.verify(
        image, image[..., 0] % 2, command, trials=1, k=3, mask=image[..., 0] > 20
    ).trials
    assert trial.failure.endswith(f"3 {trial.seed} 4 3 2 5 16 24 {{k}} {{print}} $HOME 240 5")


def test_a_fixed_output_name_never_touches_the_users_folder():
    Path("out.raw").write_text("mine")
    Path("settings.txt").write_text("120")
    body = "n = int(open(sys.argv[2][4:]).read()); open('out.raw', 'wb').write(bytes(v // n for v in open(sys.argv[1], 'rb').read()))"
    command = script(body, "{image} --n=settings.txt out.raw", output="out.raw")
    assert sigt.verify(IMAGE, TRUTH, command, trials=2).mean == 100
    assert Path("out.raw").read_text() == "mine"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("sys.exit('no licence')", "status 1; standard error: no licence"),
        ("os.abort()", "crashed"),
        ("pass", "wrote no output.raw"),
        ("open(sys.argv[2], 'wb').write(b'12')", "expected 24 bytes"),
    ],
)
def test_failures_are_kept_and_the_run_goes_on(body, words):
    command = script(
        f"if int(sys.argv[3]) % 2:\n    {body}\nelse:\n    {HALVE}", "{image} {output} {seed}"
    )
    results = sigt.verify(IMAGE, TRUTH, command, trials=6)
    odd = [trial for trial in results.trials if trial.seed % 2]
    assert 0 < len(odd) == results.failed < 6
    assert all(words in trial.failure for trial in odd)
    assert results.rows[0].mean_finished == 100


def has_ended(pid):
    for _ in range(300):
        state = subprocess.run(
            ["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True
        ).stdout
        if not state.strip() or state.strip().startswith("Z"):
            return True
        time.sleep(0.01)
    return False


HANG = "sh -c 'sleep 100 & echo $! > pid.new; mv pid.new pid; wait' {output}"


@needs("ps")
def test_a_timeout_ends_the_whole_group():
    (trial,) = sigt.verify(IMAGE, TRUTH, Executable(HANG, timeout=0.5), trials=1).trials
    assert "timed out after 0.5 s" in trial.failure
    assert has_ended(Path("pid").read_text().strip())


@needs("ps")
@pytest.mark.parametrize(
    ("stop", "jobs"),
    [
        *((stop, []) for stop in ("SIGINT", "SIGTERM", "SIGKILL")),
        *((stop, ["-j", "1"]) for stop in ("SIGINT", "SIGKILL")),
        ("SIGKILL", ["--no-worker"]),
    ],
)
def test_an_interrupt_ends_the_whole_group(stop, jobs):
    command = [sys.executable, "-m", "sigt_core", "bench", "--exec", HANG, *jobs]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        while not Path("pid").exists():
            assert run.poll() is None
            time.sleep(0.01)
        run.send_signal(getattr(signal, stop))
        assert has_ended(Path("pid").read_text().strip())
        assert "Traceback" not in run.communicate(timeout=20)[1]


def test_changing_the_input_is_noticed():
    checks = sigt.check_clusterer(script(f"{HALVE}; open(sys.argv[1], 'r+b').write(b'0')"))
    assert [check.status for check in checks if check.name == "input left unchanged"] == ["failed"]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("no-such-program {output}", "cannot be run"),
        ("cp {image}", "exec_output="),
        ("cp {imag} {output}", "write {image}"),
        ("cp {image:gif} {output}", "unknown format"),
        ("cat {image} > {output}", "without a shell"),
        ("cp '{image} {output}", "quotes"),
    ],
)
def test_bad_commands_are_refused_before_any_trial(command, words):
    with pytest.raises(sigt.OptionError) as caught:
        Executable(command)
    assert words in str(caught.value)
