"""Runs SIGT beside its peers, checks that the answers agree, and prints a Markdown table.

    benchmarks/run [--threads N] [WORD ...]

Only workloads whose names hold one of the words are run. The status is 1 if answers disagree.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import warnings
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from harness import WORKLOADS, Timing, Workload, measure

MODULES = (
    "generation",
    "scoring",
    "clustering",
    "baselines",
    "optimisers",
    "files",
    "processes",
    "surfaces",
    "scenes",
)
THREAD_CAPS = (
    "SIGT_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)


def milliseconds(timing: Timing) -> str:
    value = timing.seconds * 1e3
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def race(workload: Workload) -> bool:
    warnings.simplefilter("ignore")
    prepared = workload.prepare()
    ours, *others = measure([prepared.ours, *prepared.peers.values()], prepared.seconds)
    peers = dict(zip(prepared.peers, others, strict=True))
    fastest = min(peers, key=lambda name: peers[name].seconds)
    ratio, target = peers[fastest].seconds / ours.seconds, workload.target
    differing = [
        name for name, peer in peers.items() if not prepared.agree(ours.answer, peer.answer)
    ]
    cells = [
        workload.name + "".join(f" (DISAGREES with {name})" for name in differing),
        milliseconds(ours),
        f"{fastest} {milliseconds(peers[fastest])}",
        f"**{ratio:.0f}x**"
        if ratio >= 20
        else f"**{ratio:.1f}x**"
        if ratio >= 1.5
        else f"**{ratio:.2f}x**",
        "" if target is None else f"{target:.3g}x" + " (missed)" * (ratio < target),
        " / ".join(
            "-" if t.megabytes is None else f"{t.megabytes:,.0f}" for t in (ours, peers[fastest])
        ),
        ", ".join(
            f"{name} {milliseconds(peer)}" for name, peer in peers.items() if name != fastest
        ),
    ]
    print(f"| {' | '.join(cells)} |", flush=True)
    return not differing


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--row", type=int, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if import_module("sigt_core.kernels.build").IS_DEBUG_BUILD:
        sys.exit("This is a debug build; rebuild with `maturin develop --release`.")
    for module in MODULES:
        import_module(module)
    if given.row is not None:
        if cap := os.environ.get("SIGT_THREADS"):
            with suppress(ImportError):
                import_module("daal4py").daalinit(int(cap))
        return int(not race(WORKLOADS[given.row]))
    # Settings that tie OpenBLAS to an old kernel would slow the peers down.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    environment |= dict.fromkeys(THREAD_CAPS, str(given.threads)) if given.threads else {}
    print("| Workload | SIGT, ms | Fastest peer, ms | Ratio | Target | Peak MB | Others, ms |")
    print("|:--|--:|:--|--:|--:|--:|:--|", flush=True)
    status = 0
    # A process for each row keeps one peer's threads and caches out of the next row's times.
    with tempfile.TemporaryDirectory() as scratch:
        for row, workload in enumerate(WORKLOADS):
            if not given.words or any(w.lower() in workload.name.lower() for w in given.words):
                command = [sys.executable, str(Path(__file__).resolve()), "--row", str(row)]
                status |= bool(subprocess.run(command, env=environment, cwd=scratch).returncode)
    return status


if __name__ == "__main__":
    sys.exit(main())
