"""Throughput, memory, threads and start-up."""

from functools import partial

import numpy as np
import pytest

import natstats
from benchmarks.conftest import timed
from benchmarks.worker import worker
from benchmarks.workloads import SEARCHES
from natstats.harness import runner
from natstats.images.builtin import photograph_paths


def test_images_a_second(benchmark, facts, small):
    files = runner.start(offline=small).files("van-hateren") or photograph_paths()
    natstats.summarize(files[0])
    summary = benchmark.pedantic(natstats.summarize, (files,), rounds=5)
    assert summary.patches == 1000 * len(files)
    if not small:
        reading = min(timed(lambda: [len(f.read_bytes()) for f in files])[0] for _ in range(5))
        facts["note"] = (
            f"summarize: {len(files) / benchmark.stats['median']:.0f} images a second, "
            f"where reading the bytes alone manages {len(files) / reading:.0f}."
        )


def measure(name, scale, repeats=3, **environment):
    with worker(**environment) as run:
        run(name, 1e-3)
        seconds, megabytes = np.array([run(name, scale) for _ in range(repeats)]).T
    return float(seconds.min()), float(megabytes.max())


@pytest.mark.parametrize(("name", "scales"), [("summarize", [0.1, 1, 10]), ("analysis", [0.1, 1])])
def test_ten_times_the_input(name, scales, benchmark, facts, small):
    scales = [0.002] if small else scales
    runs = benchmark.pedantic(lambda: [measure(name, scale, 1) for scale in scales])
    seconds, megabytes = zip(*runs, strict=True)
    assert max(megabytes) < min(1000, 1.5 * min(megabytes))
    facts["note"] = f"{name}: " + "; ".join(
        f"{scale:g}x {s:.2f} s, {mb:.0f} MB" for scale, (s, mb) in zip(scales, runs, strict=True)
    )
    facts["lines"] = [
        {"plot": "scaling", "axes": ["input size (x)", label], "name": name, "x": scales, "y": y}
        for label, y in (("seconds", seconds), ("peak memory (MB)", megabytes))
    ]


@pytest.mark.parametrize("name", [*SEARCHES, "summarize"])
def test_one_thread_against_two(name, benchmark, facts, small):
    scale = 0.002 if small else 0.1 if name == "summarize" else 1
    run = partial(measure, name, scale, 1 if small else 7)
    one, two = benchmark.pedantic(lambda: [run(NUMBA_NUM_THREADS=n)[0] for n in "12"])
    facts["note"] = f"{name}: {one:.3g} s on one thread, {two:.3g} s on two ({one / two:.1f}x)."


@pytest.mark.parametrize("name", SEARCHES)
def test_first_call(name, benchmark, facts, small, tmp_path):
    def first_call():
        with worker(**({} if small else {"NUMBA_CACHE_DIR": str(tmp_path)})) as run:
            return timed(partial(run, name, 1e-3))[0]

    cold, warm = benchmark.pedantic(lambda: [first_call(), first_call()])
    assert small or any(tmp_path.rglob("*.nbi"))
    facts["note"] = f"{name}: a new process answers in {cold:.1f} s cold, and {warm:.1f} s warm."
