import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import numpy as np
import pytest

import sigt_core as sigt

pytestmark = pytest.mark.filterwarnings("ignore::sigt_core.SigtWarning")
posix = pytest.mark.skipif(os.name != "posix", reason="it needs fork and signals")


def everything(seed=0):
    rng, digest = np.random.default_rng(seed), sha256()
    for image in (
        rng.random((500, 600, 3), np.float32),
        rng.integers(0, 60, (700, 800, 3), np.uint8),
        rng.random((90, 100, 70)),
    ):
        for clusterer in (
            "kmeans:max_iter=5",
            "fcm:max_iter=2,m=1.2",
            "pso:particles=3,generations=1",
        ):
            found = sigt.segment(image, 5, clusterer, seed=seed, channel_axis=-1)
            ari = sigt.compare(image[..., 0] > image[..., 1], found.labels).ari
            digest.update(
                found.labels.tobytes()
                + found.centers.tobytes()
                + repr((found.objective, ari)).encode()
            )
    return digest.hexdigest()


def test_the_same_bits_on_any_number_of_threads():
    digests = set()
    for threads in (1, 2, 8):
        sigt.set_threads(threads)
        digests.add(everything())
    assert len(digests) == 1


def test_threads_calling_at_once():
    sigt.set_threads(2)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(everything, [0, 1, 0, 1])) == [everything(0), everything(1)] * 2


@posix
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_child_forked_after_a_large_call():
    sigt.set_threads(2)
    expected, context = everything(), multiprocessing.get_context("fork")
    child = context.Process(target=lambda: sys.exit(everything() != expected), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


LONG_CALL = """
import signal, numpy as np
from sigt_core import kernels
signal.signal(signal.SIGINT, signal.default_int_handler)
rng = np.random.default_rng(0)
points, swarm = kernels.Points(rng.random((4_000_000, 3))), rng.random((2000, 100, 3))
try:
    print("started", flush=True)
    kernels.swarm_fitness(points, swarm)
except KeyboardInterrupt:
    print("interrupted", kernels.nearest(points, swarm[0, :1]).max())
"""


@posix
def test_ctrl_c_ends_a_native_call_that_would_take_minutes():
    with subprocess.Popen(
        [sys.executable, "-c", LONG_CALL], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            process.stdout.readline()
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=15)[0] == "interrupted 0\n"
        finally:
            process.kill()
